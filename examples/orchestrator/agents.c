/* /agents/ID. Each request is one call, which the queue puts in order with the assignments. */
#include "orchestrator.h"

const char *const attribute_names[ATTRIBUTES] = {[LOAD] = "load", [SUCCESS] = "success"};

static trivet_status read_attribute(exchange *x, const json_t *value, const char *name,
                                    trivet_error *error) {
    if (!value) {
        x->omitted[x->omitted_count++] = name;
        return TRIVET_OK;
    }
    const double share = json_number_value(value);
    if (!json_is_number(value) || share < 0 || share > 1)
        return trivet_error_set(error, TRIVET_ERROR_ARGUMENT, "'%s' must be a number from 0 to 1",
                                name);
    x->attributes[x->change.attribute_count++] = (trivet_attribute){name, (float)share};
    return TRIVET_OK;
}

static trivet_status read_change(exchange *x, trivet_error *error) {
    json_t *embedding = NULL, *tags = NULL, *capacity = NULL, *load = NULL, *success = NULL;
    trivet_agent_change_init(&x->change, sizeof x->change);
    if (unpack_body(x, error, "{s?o s?o s?o s?o s?o}", "embedding", &embedding, "tags", &tags,
                    "capacity", &capacity, "load", &load, "success", &success) ||
        (embedding &&
         read_rows(embedding, "embedding", x->service->dimension, &x->embedding, error)) ||
        read_names(tags, "tags", &x->tags, error) ||
        read_attribute(x, load, attribute_names[LOAD], error) ||
        read_attribute(x, success, attribute_names[SUCCESS], error))
        return error->status;
    if (capacity && (!json_is_integer(capacity) || json_integer_value(capacity) < 0))
        return trivet_error_set(error, TRIVET_ERROR_ARGUMENT,
                                "'capacity' must be a whole number, and not negative");
    x->capacity = (size_t)json_integer_value(capacity);
    x->change.id = x->id;
    x->change.vectors = embedding ? &x->embedding : NULL;
    x->change.tags = tags ? &x->tags : NULL;
    x->change.capacity = capacity ? &x->capacity : NULL;
    x->change.attributes = x->attributes;
    return TRIVET_OK;
}

static trivet_status read_registration(exchange *x, trivet_error *error) {
    if (read_change(x, error)) return error->status;
    if (!x->change.vectors || !x->change.capacity)
        return trivet_error_set(error, TRIVET_ERROR_ARGUMENT,
                                "an agent registers with an 'embedding' and a 'capacity'");
    /* An agent that has restarted must not be judged by the load that it had before. */
    x->change.tags = &x->tags;
    x->change.unset = (trivet_names){x->omitted, x->omitted_count};
    return TRIVET_OK;
}

/* What follows runs on the queue's threads, alone on the roster, and so may wait. */

static trivet_status describe(void *argument, trivet_error *error) {
    exchange *x = argument;
    trivet_agent_info info;
    trivet_agent_info_init(&info, sizeof info);
    if (trivet_roster_agent(x->service->agents, x->id, &info, error)) return error->status;
    json_object_set_new(x->reply, "capacity", json_integer((json_int_t)info.capacity));
    json_object_set_new(x->reply, "held", json_integer((json_int_t)info.held));
    return TRIVET_OK;
}

static trivet_status update(void *argument, trivet_error *error) {
    exchange *x = argument;
    if (trivet_roster_update(x->service->agents, &x->change, 1, error)) return error->status;
    return describe(x, error);
}

/* An agent that registers again keeps its tasks. */
static trivet_status enrol(void *argument, trivet_error *error) {
    exchange *x = argument;
    const trivet_status status = update(x, error);
    if (status != TRIVET_ERROR_NOT_FOUND) return status;
    trivet_agent agent;
    trivet_agent_init(&agent, sizeof agent);
    agent.id = x->id;
    agent.vectors = x->embedding;
    agent.tags = x->tags;
    agent.attributes = x->attributes;
    agent.attribute_count = x->change.attribute_count;
    agent.capacity = x->capacity;
    if (trivet_roster_insert(x->service->agents, &agent, 1, error)) return error->status;
    x->service->agent_count++;
    return describe(x, error);
}

/* To remove an agent that holds tasks would lose them. It is drained instead: it gets no more. */
static trivet_status retire(void *argument, trivet_error *error) {
    exchange *x = argument;
    trivet_agent_change_init(&x->change, sizeof x->change);
    x->change.id = x->id;
    x->change.capacity = &x->capacity;
    if (update(x, error)) return error->status;
    if (json_integer_value(json_object_get(x->reply, "held")) > 0) {
        json_object_set_new(x->reply, "status", json_string("draining"));
        x->code = HTTP_CONFLICT;
        return TRIVET_OK;
    }
    if (trivet_roster_remove(x->service->agents, &x->id, 1, NULL, error)) return error->status;
    x->service->agent_count--;
    return TRIVET_OK;
}

const route put_agent = {
    .method = EVHTTP_REQ_PUT, .read = read_registration, .steps = {{.call = enrol}}};
const route patch_agent = {
    .method = EVHTTP_REQ_PATCH, .read = read_change, .steps = {{.call = update}}};
const route get_agent = {.method = EVHTTP_REQ_GET, .steps = {{.call = describe}}};
const route delete_agent = {.method = EVHTTP_REQ_DELETE, .steps = {{.call = retire}}};
