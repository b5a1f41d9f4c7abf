/* Takes each HTTP request through the steps of its route. */
#include "orchestrator.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

static const route *const routes[] = {&put_task,    &delete_task, &put_agent,
                                      &patch_agent, &get_agent,   &delete_agent};

static void refuse(exchange *x, int code, const char *status, const char *message) {
    x->code = code;
    x->status = status;
    evbuffer_drain(x->reply, evbuffer_get_length(x->reply));
    add_message(x, message);
}

void fail(exchange *x, trivet_status status, const char *message) {
    int code = HTTP_SERVUNAVAIL; /* a full queue, or no memory or device: worth another try */
    if (trivet_json_reader_fault(x->reader)) status = TRIVET_ERROR_ARGUMENT;
    if (status == TRIVET_ERROR_ARGUMENT || status == TRIVET_ERROR_LIMIT) code = HTTP_BADREQUEST;
    if (status == TRIVET_ERROR_NOT_FOUND) code = HTTP_NOTFOUND;
    refuse(x, code, trivet_status_name(status), message);
}

/* If the client has gone, libevent drops the reply. What the request did stays done. */
static void finish(exchange *x) {
    evbuffer_add_printf(evhttp_request_get_output_buffer(x->http), "{\"status\":\"%s\"", x->status);
    evbuffer_add_printf(x->reply, "}\n");
    evhttp_add_header(evhttp_request_get_output_headers(x->http), "Content-Type",
                      "application/json");
    evhttp_send_reply(x->http, x->code, NULL, x->reply);
    x->service->replies[x->code]++;

    LIST_REMOVE(x, link);
    json_decref(x->id_json);
    trivet_json_reader_destroy(x->reader);
    trivet_agent_copy_destroy(x->agent);
    trivet_identities_destroy(x->found);
    evbuffer_free(x->reply);
    free(x);
}

/* Submits the exchange's step, or replies if it has none left. */
static void advance(exchange *x) {
    if (!x->code && !x->step->submit && !x->step->call) x->code = HTTP_OK;
    if (!x->code) {
        const service *s = x->service;
        const void *object = x->route->is_for_tasks ? (void *)s->running : (void *)s->agents;
        trivet_request request;
        trivet_request_init(&request, sizeof request);
        request.user_data = x;
        request.borrow_inputs = true;
        request.identities = x->found;
        request.function_kind = TRIVET_FUNCTION_WRITES; /* so it need not wait for a search */
        trivet_error error;
        const trivet_status status = x->step->submit ? x->step->submit(x, &request, &error)
                                                     : trivet_queue_call(s->queue, &request, object,
                                                                         x->step->call, x, &error);
        if (status == TRIVET_OK) return;
        fail(x, status, error.message);
    }
    finish(x);
}

void on_completions(evutil_socket_t descriptor, short what, void *argument) {
    (void)descriptor, (void)what;
    service *s = argument;
    const trivet_completion *done[256];
    const size_t count = trivet_queue_fetch(s->queue, done, sizeof done / sizeof done[0], 0);
    for (size_t i = 0; i < count; i++) {
        exchange *x = done[i]->user_data;
        if (done[i]->status != TRIVET_OK)
            fail(x, done[i]->status, done[i]->message);
        else if (x->step->collect)
            x->step->collect(x, done[i]);
        /* This makes room for the next step, so only a first step ever finds the queue full. */
        trivet_queue_recycle(s->queue, &done[i], 1);
        x->step++;
        advance(x);
    }
    stop_if_idle(s);
}

void stop_if_idle(service *s) {
    static const struct timeval time_to_send_replies = {.tv_usec = 100000};
    if (s->stopping && LIST_EMPTY(&s->exchanges))
        event_base_loopexit(s->events, &time_to_send_replies);
}

/* Whether the path is the prefix and then an id: a number if it is all digits, or else a string. */
static bool match(exchange *x, const char *path, const char *prefix) {
    if (!path || strncmp(path, prefix, strlen(prefix)) != 0) return false;
    size_t length = 0;
    char *text = evhttp_uridecode(path + strlen(prefix), false, &length);
    if (text && length && length <= MOST_ID_BYTES && !strchr(path + strlen(prefix), '/')) {
        errno = 0;
        const json_int_t number = strtoll(text, NULL, 10);
        if (strspn(text, "0123456789") < length) {
            x->id_json = json_stringn(text, length); /* NULL unless it is UTF-8 */
            x->id = (trivet_given_id){TRIVET_ID_STRING, 0, json_string_value(x->id_json), length};
        } else if (!errno) {
            x->id_json = json_integer(number);
            x->id = trivet_id_of_number((trivet_id)number);
        }
    }
    free(text);
    return x->id_json;
}

static void find_route(exchange *x) {
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(x->http);
    const char *path = evhttp_uri_get_path(uri), *query = evhttp_uri_get_query(uri);
    const bool is_task = match(x, path, "/tasks/");
    if (!is_task && !match(x, path, "/agents/")) {
        fail(x, TRIVET_ERROR_NOT_FOUND,
             "the paths are /tasks/ID, /agents/ID, /healthz and /metrics; an ID is 0 to 2^63 - 1, "
             "or other UTF-8 of up to 1024 bytes");
        return;
    }
    x->is_forced = query && strcmp(query, "force") == 0;
    if (query && strncmp(query, "token=", strlen("token=")) == 0)
        x->token = query + strlen("token=");
    for (size_t i = 0; i < sizeof routes / sizeof routes[0]; i++)
        if (routes[i]->is_for_tasks == is_task &&
            routes[i]->method == evhttp_request_get_command(x->http))
            x->route = routes[i];
    if (x->route) return;
    evhttp_add_header(evhttp_request_get_output_headers(x->http), "Allow",
                      is_task ? "PUT, DELETE" : "PUT, PATCH, GET, DELETE");
    refuse(x, HTTP_BADMETHOD, "method", "this path does not take that method");
}

/* The steps of two requests for one task must not interleave, or its hold and its row could part.
 */
static bool has_rival(const exchange *x) {
    for (const exchange *other = LIST_NEXT(x, link); other; other = LIST_NEXT(other, link))
        if (trivet_id_equals(other->id, x->id) && other->route->is_for_tasks) return true;
    return false;
}

static void begin(exchange *x) {
    struct evbuffer *input = evhttp_request_get_input_buffer(x->http);
    x->body = (const char *)evbuffer_pullup(input, -1);
    x->body_bytes = x->body ? evbuffer_get_length(input) : 0;
    x->step = x->route->steps;
    if (x->service->stopping)
        fail(x, TRIVET_ERROR_CLOSED, "the orchestrator is stopping");
    else if (x->route->is_for_tasks && has_rival(x))
        refuse(x, HTTP_CONFLICT, "in_progress", "an earlier request for this task is under way");
    advance(x);
}

void on_request(struct evhttp_request *http, void *argument) {
    service *s = argument;
    exchange *x = malloc(sizeof *x);
    if (x) *x = (exchange){.service = s, .http = http, .status = "ok", .reply = evbuffer_new()};
    if (!x || !x->reply || trivet_identities_create(&x->found, NULL)) {
        if (x && x->reply) evbuffer_free(x->reply);
        free(x);
        evhttp_send_error(http, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    LIST_INSERT_HEAD(&s->exchanges, x, link);
    find_route(x);
    if (x->route)
        begin(x);
    else
        finish(x);
}
