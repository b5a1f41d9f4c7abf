/* One thread runs the event loop, and never computes or takes one of Trivet's locks. An HTTP
 * request is a list of steps: each submits one request to the queue, and its completion starts the
 * next. */
#ifndef ORCHESTRATOR_H
#define ORCHESTRATOR_H

#include <event2/http.h>
#include <jansson.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <trivet/trivet.h>

enum { LOAD, SUCCESS, ATTRIBUTES };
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

/* A request, from its arrival to its reply. It owns all that it points to but the service. */
typedef struct exchange {
    LIST_ENTRY(exchange) link;
    service *service;
    struct evhttp_request *http;
    const struct route *route;
    const struct step *step;
    trivet_id id; /* from the path */

    json_t *body;
    trivet_matrix embedding, features;
    trivet_names tags;
    trivet_attribute attributes[ATTRIBUTES];
    const char *omitted[ATTRIBUTES];
    size_t omitted_count;
    size_t capacity;
    trivet_agent_change change;

    json_t *reply;
    int code; /* once it is set, no further step runs */
} exchange;

/* A step has `submit`, or else `call`, which gets the exchange on one of the queue's threads. */
typedef struct step {
    trivet_status (*submit)(exchange *x, const trivet_request *request, trivet_error *error);
    trivet_queue_function *call;
    void (*collect)(exchange *x, const trivet_completion *done); /* may be NULL */
} step;

typedef struct route {
    enum evhttp_cmd_type method;
    bool is_for_tasks;                                       /* or else for agents */
    trivet_status (*read)(exchange *x, trivet_error *error); /* NULL if it has no body */
    step steps[5];                                           /* up to an empty one */
} route;

/* agents.c and tasks.c */
extern const char *const attribute_names[ATTRIBUTES];
extern const route put_agent, patch_agent, get_agent, delete_agent, put_task, delete_task;

/* models.c. A NULL path means the built-in model. */
trivet_status load_models(service *s, const char *fit_path, const char *forecast_path,
                          trivet_error *error);

/* fields.c. Each leaves memory for the exchange to free, even if it fails. */
trivet_status unpack_body(exchange *x, trivet_error *error, const char *format, ...);
trivet_status read_rows(const json_t *value, const char *key, size_t columns, trivet_matrix *out,
                        trivet_error *error);
trivet_status read_names(const json_t *value, const char *key, trivet_names *out,
                         trivet_error *error);

/* exchange.c */
void on_request(struct evhttp_request *http, void *argument);
void on_completions(evutil_socket_t descriptor, short what, void *argument);
void stop_if_idle(service *s);

/* monitor.c */
void on_health(struct evhttp_request *http, void *argument);
void on_metrics(struct evhttp_request *http, void *argument);

#endif
