/* One thread runs the event loop, and never computes or takes one of Trivet's locks. An HTTP
 * request is a list of steps: each submits one request to the queue, and its completion starts the
 * next. */
#ifndef ORCHESTRATOR_H
#define ORCHESTRATOR_H

#include <event2/buffer.h>
#include <event2/http.h>
#include <jansson.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <trivet/trivet.h>

#define REFUSE(error, ...) trivet_error_set(error, TRIVET_ERROR_ARGUMENT, __VA_ARGS__)

enum { MOST_ID_BYTES = TRIVET_MESSAGE_BYTES }; /* a message is quoted as an id is */
enum { HTTP_CONFLICT = 409, HTTP_UNPROCESSABLE = 422, HTTP_TOO_MANY = 429, HTTP_CODES = 600 };

typedef struct service {
    trivet_runtime *runtime;
    trivet_queue *queue;
    trivet_roster *agents;
    trivet_table *running; /* the embeddings of tasks that are assigned and not yet released */
    trivet_model *fit, *forecast;
    trivet_policy policy;
    size_t dimension;
    float duplicate_cosine;

    struct event_base *events;
    LIST_HEAD(, exchange) exchanges;
    bool stopping;

    atomic_size_t agent_count, running_count; /* written by the queue's threads */
    size_t assigned, unassigned, duplicates, released, replies[HTTP_CODES];
} service;

/* A request, from its arrival to its reply. The service, route and body are borrowed. */
typedef struct exchange {
    LIST_ENTRY(exchange) link;
    service *service;
    struct evhttp_request *http;
    const struct route *route;
    const struct step *step;

    json_t *id_json;    /* from the path */
    trivet_given_id id; /* the same */
    bool is_forced;
    const char *token; /* as the query has it, or NULL */
    const char *body;
    size_t body_bytes;

    trivet_json_reader *reader;
    trivet_tasks task; /* points into the reader */
    bool is_replayed;
    trivet_agent_copy *agent;
    trivet_identities *found; /* by the last step */

    const char *status;
    struct evbuffer *reply; /* the members that follow the status, each after a comma */
    int code;               /* once it is set, no further step runs */
} exchange;

/* A step has `submit`, or else `call`, which gets the exchange on one of the queue's threads. */
typedef struct step {
    trivet_status (*submit)(exchange *x, const trivet_request *request, trivet_error *error);
    trivet_queue_function *call;
    void (*collect)(exchange *x, const trivet_completion *done); /* may be NULL */
} step;

typedef struct route {
    enum evhttp_cmd_type method;
    bool is_for_tasks; /* or else for agents */
    step steps[6];     /* up to an empty one */
} route;

/* agents.c and tasks.c */
extern const trivet_names attribute_names;
extern const route put_agent, patch_agent, get_agent, delete_agent, put_task, delete_task;

/* models.c. A NULL path means the built-in model. */
trivet_status load_models(service *s, const char *fit_path, const char *forecast_path,
                          trivet_error *error);

/* json.c. After a read, a `code` means that a warning has refused the request. */
trivet_status open_reader(exchange *x, const char *text, size_t bytes, trivet_error *error);
void add_id(exchange *x, const char *before, trivet_given_id id);
void add_float(exchange *x, const char *before, float value);
void add_message(exchange *x, const char *message);

/* exchange.c */
void fail(exchange *x, trivet_status status, const char *message);
void on_request(struct evhttp_request *http, void *argument);
void on_completions(evutil_socket_t descriptor, short what, void *argument);
void stop_if_idle(service *s);

/* monitor.c */
void on_health(struct evhttp_request *http, void *argument);
void on_metrics(struct evhttp_request *http, void *argument);

#endif
