/* The bodies of HTTP requests, with a line "--" between requests. Each starts with a line that
 * holds the path of a route that takes a body, and after a blank what stands for the braces in it.
 * The JSON server's calls go on into a running core, and the admin API's edits up to the store. The
 * replies come here, so no server is needed. */
#include <string.h>

#include "proxy/admin/admin.h"
#include "proxy/admin/caller.h"
#include "proxy/admin/routes.h"
#include "proxy/am/json_records.h"
#include "proxy/am/json_server.h"
#include "proxy/federation/federation.h"
#include "proxy/store/common/operators.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/harness.h"

enum { MAX_REQUESTS = 16, HEARTBEAT = 1000 };

static const char node_settings[] =
    "home = \"sc0\"; local_dirs = [\"/nm\"]; subclusters = ("
    "{id = \"sc0\"; scheduler_address = \"rm0:1\"; client_address = \"rm0:2\";},"
    "{id = \"sc1\"; scheduler_address = \"rm1:1\"; client_address = \"rm1:2\";});";

struct visit {
    struct http_request request; /* first, so that one converts to the other */
    int replies;
};

static void take_reply(struct http_request *request, struct http_reply reply)
{
    ((struct visit *)request)->replies++;
    json_t *body = json_loadb((const char *)reply.body.data, reply.body.size, 0, NULL);
    FUZZ_ASSERT(json_is_object(body) && reply.status < 500);
    json_decref(body);
}

/* ---- A store that takes every change and forgets it ---- */

static void forget_policies(struct store *store, const struct store_edit *edit,
                            struct store_done done)
{
    (void)store;
    FUZZ_ASSERT(json_is_object(edit->queues));
    store_finish(done, &(struct store_result){0});
}

static void forget_drain(struct store *store, const struct store_drain *change,
                         struct store_done done)
{
    (void)store;
    FUZZ_ASSERT(change->key[0] != '\0');
    store_finish(done, &(struct store_result){0});
}

static void tell_history(struct store *store, struct store_done done)
{
    (void)store;
    json_t *history = json_pack("[{si s{}}]", "version", 1, "queues");
    store_finish(done, &(struct store_result){.history = history});
    json_decref(history);
}

static void forget_operator(struct store *store, const struct store_operator *change,
                            struct store_done done)
{
    (void)store;
    struct arena arena = {0};
    FUZZ_ASSERT(strcmp(operators_name_in(&arena, change->token), change->name) == 0);
    arena_free(&arena);
    store_finish(done, &(struct store_result){0});
}

static const struct store_operations forgetful = {.put_policies = forget_policies,
                                                  .set_drain = forget_drain,
                                                  .operators = forget_operator,
                                                  .history = tell_history};

/* ---- A node that has no applications, and lists no hosts ---- */

application_array no_applications(struct table *table,
                                  struct arena *arena) __asm__("__wrap_table_applications");
void list_no_hosts(struct node_list_refresh *lists, bool paced,
                   struct store_done done) __asm__("__wrap_node_list_refresh_now");

application_array no_applications(struct table *table, struct arena *arena)
{
    (void)table;
    (void)arena;
    return (application_array){0};
}

void list_no_hosts(struct node_list_refresh *lists, bool paced, struct store_done done)
{
    (void)lists;
    (void)paced;
    store_finish(done, &(struct store_result){0});
}

/* ---- Requests ---- */

static const struct http_route *find_route(struct http_site site, const char *path)
{
    for (size_t i = 0; i < site.route_count; i++) {
        const struct http_route *route = &site.routes[i];
        if (route->method[0] == 'P' && strcmp(route->path, path) == 0) {
            return route;
        }
    }
    return NULL;
}

static void call_admin(struct visit *visit)
{
    struct error error;
    struct settings *settings = settings_load("/amrmproxy.conf", &error);
    struct federation *federation = settings ? federation_load(settings, &error) : NULL;
    FUZZ_ASSERT(federation != NULL);
    struct store store = {&forgetful};
    federation->store = &store;
    federation->log = &(struct log){stderr, LOG_LEVEL_ERROR};
    struct transport transport = {.directory = &federation->directory, .view = &federation->view};
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct admin admin = {.node = {.transport = &transport, .federation = federation},
                          .callers = callers_create(),
                          .worker = worker_create(&loop)};
    visit->request.context = &admin;
    visit->request.route->handle(&visit->request);
    uv_run(&loop, UV_RUN_DEFAULT);
    worker_destroy(admin.worker);
    callers_destroy(admin.callers);
    uv_loop_close(&loop);
    FUZZ_ASSERT(visit->replies == 1);
    federation_destroy(federation);
    settings_destroy(settings);
}

static void call_server(struct visit *visit, struct harness *harness)
{
    enum method method = visit->request.route->flags;
    struct bytes argument;
    bool accepted = json_calls_read(&visit->request, method, &argument);
    FUZZ_ASSERT(visit->replies == !accepted);
    if (accepted) {
        harness_am_calls(harness, method, argument);
        harness_settle(harness);
        harness_wait(harness, HEARTBEAT);
    }
}

void fuzz_http(struct arena *arena, struct bytes input)
{
    files_add("amrmproxy.conf", bytes_of_string(node_settings));
    struct harness *harness = NULL;
    for (int count = 0; count < MAX_REQUESTS && input.size > 0; count++) {
        struct bytes body = fuzz_take(&input, "\n--\n");
        struct bytes line = fuzz_take(&body, "\n");
        const char *path = fuzz_text(arena, fuzz_take(&line, " "));
        const struct http_route *am_route = find_route(json_server_site(NULL), path);
        const struct http_route *route = am_route ?: find_route(admin_site(NULL), path);
        if (route == NULL || body.size > route->max_body) {
            continue;
        }
        struct visit visit = {.request = {.method = route->method,
                                          .path = path,
                                          .parameter = fuzz_text(arena, line),
                                          .body = arena_bytes(arena, body),
                                          .route = route,
                                          .respond = take_reply}};
        if (am_route == NULL) {
            call_admin(&visit);
        } else if (route->flags < METHOD_COUNT) {
            harness = harness ?: harness_open(arena);
            call_server(&visit, harness);
        }
        arena_free(&visit.request.arena);
    }
    if (harness != NULL) {
        harness_close(harness);
    }
}
