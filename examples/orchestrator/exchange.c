/* Takes each HTTP request through the steps of its route. */
#include "orchestrator.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

static const route *const routes[] = {&put_task,    &delete_task, &put_agent,
                                      &patch_agent, &get_agent,   &delete_agent};

/* A message may quote a part of a character from the request, which JSON cannot hold. */
static json_t *text_of(const char *message) {
    json_t *text = json_string(message);
    if (text) return text;
    char ascii[TRIVET_MESSAGE_BYTES] = "";
    for (size_t i = 0; message[i] && i + 1 < sizeof ascii; i++)
        ascii[i] = (char)(message[i] & 0x80 ? '?' : message[i]);
    return json_string(ascii);
}

static void refuse(exchange *x, int code, const char *status, const char *message) {
    x->code = code;
    json_object_clear(x->reply);
    json_object_set_new(x->reply, "status", json_string(status));
    json_object_set_new(x->reply, "message", text_of(message));
}

static void fail(exchange *x, trivet_status status, const char *message) {
    int code = HTTP_SERVUNAVAIL; /* a full queue, or no memory or device: worth another try */
    if (status == TRIVET_ERROR_ARGUMENT || status == TRIVET_ERROR_LIMIT) code = HTTP_BADREQUEST;
    if (status == TRIVET_ERROR_NOT_FOUND) code = HTTP_NOTFOUND;
    refuse(x, code, trivet_status_name(status), message);
}

static int append(const char *text, size_t bytes, void *buffer) {
    return evbuffer_add(buffer, text, bytes);
}

/* If the client has gone, libevent drops the reply. What the request did stays done. */
static void finish(exchange *x) {
    struct evbuffer *output = evhttp_request_get_output_buffer(x->http);
    /* Nine digits bring a float32 back exactly. */
    json_dump_callback(x->reply, append, output, JSON_COMPACT | JSON_REAL_PRECISION(9));
    evbuffer_add(output, "\n", 1);
    evhttp_add_header(evhttp_request_get_output_headers(x->http), "Content-Type",
                      "application/json");
    evhttp_send_reply(x->http, x->code, NULL, NULL);
    x->service->replies[x->code]++;

    LIST_REMOVE(x, link);
    free((void *)x->embedding.data);
    free((void *)x->features.data);
    free((void *)x->tags.items);
    json_decref(x->body);
    json_decref(x->reply);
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

/* Whether the path is the prefix and then an id. */
static bool match(const char *path, const char *prefix, trivet_id *out_id) {
    if (!path || strncmp(path, prefix, strlen(prefix)) != 0) return false;
    const char *digits = path + strlen(prefix);
    errno = 0;
    *out_id = (trivet_id)strtoll(digits, NULL, 10);
    return *digits && !digits[strspn(digits, "0123456789")] && errno == 0;
}

static void find_route(exchange *x) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(x->http));
    const bool is_task = match(path, "/tasks/", &x->id);
    if (!is_task && !match(path, "/agents/", &x->id)) {
        fail(x, TRIVET_ERROR_NOT_FOUND,
             "the paths are /tasks/ID, /agents/ID, /healthz and /metrics; an ID is 0 to 2^63 - 1");
        return;
    }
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
        if (other->id == x->id && other->route->is_for_tasks) return true;
    return false;
}

static void begin(exchange *x) {
    trivet_error error;
    x->step = x->route->steps;
    if (x->service->stopping)
        fail(x, TRIVET_ERROR_CLOSED, "the orchestrator is stopping");
    else if (x->route->is_for_tasks && has_rival(x))
        refuse(x, HTTP_CONFLICT, "in_progress", "an earlier request for this task is under way");
    else if (x->route->read && x->route->read(x, &error) != TRIVET_OK)
        fail(x, error.status, error.message);
    advance(x);
}

void on_request(struct evhttp_request *http, void *argument) {
    service *s = argument;
    exchange *x = malloc(sizeof *x);
    if (!x) {
        evhttp_send_error(http, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    *x = (exchange){.service = s, .http = http, .reply = json_pack("{s:s}", "status", "ok")};
    LIST_INSERT_HEAD(&s->exchanges, x, link);
    find_route(x);
    if (x->route)
        begin(x);
    else
        finish(x);
}
