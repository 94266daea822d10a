/* What the files that serve the admin API's routes share. A request's context is the admin. */
#ifndef PROXY_ADMIN_ROUTES_H
#define PROXY_ADMIN_ROUTES_H

#include <time.h>

#include "common/net/worker.h"
#include "proxy/admin/activity.h"
#include "proxy/admin/bearer.h"
#include "proxy/admin/inquiry.h"
#include "proxy/admin/peers.h"
#include "proxy/http/http.h"

struct admin {
    struct node node;
    struct bearer admin_token;
    struct bearer read_token;
    struct callers *callers;
    time_t started_at;
    struct activity *activity;
    struct inquiries *inquiries;
    struct peers *peers;
    struct worker *worker; /* for large bodies and replies */
    bool stopped;
};

typedef void route_handler(struct http_request *request);
typedef void route_sequel(struct http_request *request, const struct store_result *result);

static inline const struct node *route_node(const struct http_request *request)
{
    return &((const struct admin *)request->context)->node;
}

static inline struct federation *route_federation(const struct http_request *request)
{
    return route_node(request)->federation;
}

static inline struct worker *route_worker(const struct http_request *request)
{
    return ((const struct admin *)request->context)->worker;
}

static inline struct inquiries *route_inquiries(const struct http_request *request)
{
    return ((const struct admin *)request->context)->inquiries;
}

struct route_argument {
    const char *name;
    const char **value; /* left alone if the query lacks it, or has it empty */
};

/* Each of these two answers the request if it fails. */
bool route_read_query(struct http_request *request, const struct route_argument *arguments,
                      size_t count);
bool route_read_application_id(struct http_request *request, struct application_id *id);

/* Answers the request if the node is gone. */
bool route_came_too_late(struct http_request *request);

/* As reply_ok, for JSON that may be large and that nobody changes. The worker writes it out. */
void route_reply_large(struct http_request *request, json_t *json);

/* The same for JSON that takes long to build. The worker calls `build`, which gives a new
 * reference. */
void route_reply_built(struct http_request *request, json_t *(*build)(void *context),
                       void *context);

/* Answers the request if the node is gone or the operation has failed. */
bool route_answers_failure(struct http_request *request, const struct store_result *result);

/* The end of an operation of the store: a failure is answered, and a success goes on to `next`. */
struct store_done route_then(struct http_request *request, route_sequel *next);

/* routes/node.c */
route_handler route_get_health, route_get_readiness, route_get_status, route_get_activity;

/* routes/metrics.c */
route_handler route_get_metrics;

/* routes/subclusters.c */
route_handler route_get_subclusters, route_put_drain, route_delete_drain;

/* routes/hosts.c */
route_handler route_get_hosts, route_get_capacity;

/* routes/applications.c */
route_handler route_get_applications, route_get_application;

/* routes/explanation.c */
route_handler route_get_explanation, route_get_reports;

/* routes/jobs.c */
route_handler route_get_jobs, route_get_drain;

/* routes/queues.c */
route_handler route_get_queues;

/* routes/operators.c */
route_handler route_get_operators, route_put_operator, route_delete_operator;

/* routes/policies.c */
route_handler route_get_policies, route_put_policies, route_get_history, route_post_rollback;

/* routes/preview.c */
route_handler route_post_preview;

#endif
