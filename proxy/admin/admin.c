#include "proxy/admin/admin.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/admin/caller.h"
#include "proxy/admin/routes.h"
#include "proxy/admin/web/assets.h"

/* A route's flags. Without any, it takes any token. */
enum {
    OPEN = 1,       /* takes no token */
    WRITES = 2,     /* does not take the read-only token */
    FRESH = 4,      /* reads the store first, which an idle node does not follow */
    ADMIN_ONLY = 8, /* does not take an operator's token either */
};

enum { NO_BODY = 0, SMALL_BODY = 16 << 10, LARGE_BODY = 4 << 20 };

static const struct http_route routes[] = {
    {"GET", "/healthz", OPEN, NO_BODY, route_get_health},
    {"GET", "/readyz", OPEN, NO_BODY, route_get_readiness},
    {"GET", "/metrics", OPEN, NO_BODY, route_get_metrics},
    {"GET", "/v1/status", FRESH, NO_BODY, route_get_status},
    {"GET", "/v1/activity", 0, NO_BODY, route_get_activity},
    {"GET", "/v1/subclusters", FRESH, NO_BODY, route_get_subclusters},
    {"GET", "/v1/subclusters/{id}/drain", FRESH, NO_BODY, route_get_drain},
    {"PUT", "/v1/subclusters/{id}/drain", WRITES | FRESH, SMALL_BODY, route_put_drain},
    {"DELETE", "/v1/subclusters/{id}/drain", WRITES | FRESH, SMALL_BODY, route_delete_drain},
    {"GET", "/v1/capacity", FRESH, NO_BODY, route_get_capacity},
    {"GET", "/v1/nodes", FRESH, NO_BODY, route_get_hosts},
    {"PUT", "/v1/nodes/{host}/drain", WRITES | FRESH, SMALL_BODY, route_put_drain},
    {"DELETE", "/v1/nodes/{host}/drain", WRITES | FRESH, SMALL_BODY, route_delete_drain},
    {"GET", "/v1/applications", 0, NO_BODY, route_get_applications},
    {"GET", "/v1/applications/{id}", 0, NO_BODY, route_get_application},
    {"GET", "/v1/applications/{id}/reports", FRESH, NO_BODY, route_get_reports},
    {"GET", "/v1/federation/applications", FRESH, NO_BODY, route_get_jobs},
    {"GET", "/v1/federation/applications/{id}", FRESH, NO_BODY, route_get_explanation},
    {"GET", "/v1/federation/queues", FRESH, NO_BODY, route_get_queues},
    {"GET", "/v1/policies", FRESH, NO_BODY, route_get_policies},
    {"PUT", "/v1/policies", WRITES | FRESH, LARGE_BODY, route_put_policies},
    {"POST", "/v1/policies/preview", FRESH, LARGE_BODY, route_post_preview},
    {"GET", "/v1/policies/history", FRESH, NO_BODY, route_get_history},
    {"POST", "/v1/policies/rollback", WRITES | FRESH, SMALL_BODY, route_post_rollback},
    {"GET", "/v1/operators", 0, NO_BODY, route_get_operators},
    {"PUT", "/v1/operators/{name}", WRITES | ADMIN_ONLY, NO_BODY, route_put_operator},
    {"DELETE", "/v1/operators/{name}", WRITES | ADMIN_ONLY, NO_BODY, route_delete_operator},
};

static struct http_reply screen(struct http_request *request)
{
    const struct admin *admin = request->context;
    struct http_reply asset = web_asset_reply(request->path);
    if (asset.status != 0 && strcmp(request->method, MHD_HTTP_METHOD_GET) == 0) {
        return asset;
    }
    unsigned flags = request->route != NULL ? request->route->flags : 0;
    struct http_reply verdict = {0};
    if ((flags & OPEN) || bearer_matches(&admin->admin_token, request->bearer)) {
        return verdict;
    }
    /* An operator's token is looked up when the request is served. */
    if (caller_operator(request) != NULL && (request->route != NULL || caller_is_known(request))) {
        return verdict;
    }
    if (!bearer_matches(&admin->read_token, request->bearer)) {
        verdict = caller_refusal(request);
    } else if (flags & WRITES) {
        verdict = reply_error(request, MHD_HTTP_FORBIDDEN,
                              "this token is read-only; a change takes the admin token");
    }
    return verdict;
}

/* If the store is away, the last good view serves. */
static void on_refreshed(void *context, const struct store_result *result)
{
    (void)result;
    struct http_request *request = context;
    if (!route_came_too_late(request)) {
        request->route->handle(request);
    }
}

/* A node with applications follows the store. If it does so by polling, an operator would see an
 * edit late, and have the next one refused as stale. */
static bool may_be_behind(struct http_request *request, const struct store *store)
{
    return table_count(route_node(request)->table) == 0 ||
           (store->operations->polls && !store->operations->health(store).unreachable);
}

static void serve_caller(struct http_request *request)
{
    struct store *store = route_federation(request)->store;
    if ((request->route->flags & ADMIN_ONLY) && caller_operator(request) != NULL) {
        http_respond(request, reply_error(request, MHD_HTTP_FORBIDDEN,
                                          "only the admin token can add or revoke operators"));
    } else if ((request->route->flags & FRESH) && may_be_behind(request, store)) {
        store->operations->refresh(store, (struct store_done){on_refreshed, request});
    } else {
        request->route->handle(request);
    }
}

static void serve(struct http_request *request)
{
    bool is_open = request->route->flags & OPEN;
    if (!is_open && request->others_waiting >= ADMIN_MAX_WAITING) {
        http_respond(request,
                     reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                                 "%d requests wait for an answer already", ADMIN_MAX_WAITING));
    } else if (!is_open && caller_operator(request) != NULL) {
        caller_check(request, serve_caller);
    } else {
        serve_caller(request);
    }
}

static bool load_tokens(struct admin *admin, const struct settings *settings, struct error *error)
{
    if (!bearer_load(&admin->admin_token, settings->admin_token_file, error)) {
        return error_prefix(error, "admin_token_file");
    }
    if (!bearer_load(&admin->read_token, settings->read_token_file, error)) {
        return error_prefix(error, "read_token_file");
    }
    return !bearer_equal(&admin->admin_token, &admin->read_token) ||
           error_set(error, "read_token_file: %s holds the admin token; it needs one of its own",
                     settings->read_token_file);
}

struct admin *admin_create(const struct node *node, const struct settings *settings,
                           struct error *error)
{
    struct admin *admin = alloc_zeroed(1, sizeof(*admin));
    if (!load_tokens(admin, settings, error)) {
        admin_destroy(admin);
        return NULL;
    }
    admin->node = *node;
    admin->worker = worker_create(node->transport->loop);
    admin->callers = callers_create();
    admin->started_at = time(NULL);
    admin->activity = activity_create(&admin->node);
    admin->inquiries = inquiries_create(node->transport, admin->worker);
    admin->peers = peers_create(node, &settings->peer_listen, admin->worker);
    return admin;
}

struct http_site admin_site(struct admin *admin)
{
    return (struct http_site){
        .prefix = "",
        .routes = routes,
        .route_count = COUNT_OF(routes),
        .context = admin,
        .screen = screen,
        .serve = serve,
    };
}

static void restore_tokens(void *context)
{
    const struct admin *admin = context;
    bearer_restore(&admin->admin_token);
    bearer_restore(&admin->read_token);
}

void admin_restore_files(struct admin *admin)
{
    worker_add(admin->worker, restore_tokens, NULL, admin);
}

void admin_wake(struct admin *admin)
{
    activity_wake(admin->activity);
    peers_listen(admin->peers);
}

void admin_stop(struct admin *admin)
{
    if (admin != NULL) {
        admin->stopped = true;
        inquiries_destroy(admin->inquiries);
        peers_stop(admin->peers);
        activity_destroy(admin->activity);
        worker_destroy(admin->worker);
    }
}

void admin_destroy(struct admin *admin)
{
    if (admin != NULL) {
        free(admin->admin_token.text);
        free(admin->read_token.text);
        free(admin->peers);
        callers_destroy(admin->callers);
        free(admin);
    }
}
