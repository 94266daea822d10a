#include "proxy/admin/caller.h"

#include <limits.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/pointers.h"
#include "proxy/admin/routes.h"
#include "proxy/config/text_file.h"
#include "proxy/store/common/operators.h"

/* Anybody can send a token. So wrong ones cause one reading in this time, and only a few may wait
 * for it, which leaves the other places to the operators. */
enum { PAUSE_MS = 5000, MAX_STRANGERS = 16 };

struct callers {
    json_t *operators; /* as last read, or NULL */
    char *key;         /* of their digests */
    bool failed;       /* the last reading has */

    struct pointers reading; /* the requests that the reading under way is for */
    struct pointers waiting; /* those that came since, and need the next */
    size_t strangers;        /* how many of both have a token that was not known */
    uint64_t paused_until;   /* the loop's time until which such a token causes no reading */
};

struct check {
    struct http_request *request;
    route_handler *next;
    bool is_stranger;
};

struct callers *callers_create(void)
{
    return alloc_zeroed(1, sizeof(struct callers));
}

const char *caller_operator(struct http_request *request)
{
    const struct admin *admin = request->context;
    return bearer_matches(&admin->admin_token, request->bearer) ||
                   bearer_matches(&admin->read_token, request->bearer)
               ? NULL
               : operators_name_in(&request->arena, request->bearer);
}

bool caller_is_known(const struct http_request *request)
{
    const struct callers *callers = ((const struct admin *)request->context)->callers;
    return operators_have_token(callers->operators, callers->key, request->bearer);
}

struct http_reply caller_refusal(struct http_request *request)
{
    struct http_reply reply = reply_error(request, MHD_HTTP_UNAUTHORIZED, "the bearer token is %s",
                                          request->bearer == NULL ? "missing" : "wrong");
    reply.header.name = MHD_HTTP_HEADER_WWW_AUTHENTICATE;
    reply.header.value = "Bearer realm=\"amrmproxy\"";
    return reply;
}

/* It does not say what is wrong with the store, since the caller may be anybody. */
static void refuse(struct http_request *request, bool is_wrong)
{
    http_respond(request, is_wrong ? caller_refusal(request)
                                   : reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                                                 "an operator's token cannot be looked up in the "
                                                 "store now; try again, or use the admin token"));
}

static void conclude(struct admin *admin, const struct check *check)
{
    struct callers *callers = admin->callers;
    callers->strangers -= check->is_stranger;
    if (route_came_too_late(check->request)) {
        return;
    }
    bool known = caller_is_known(check->request);
    if (!known) {
        callers->paused_until = uv_now(admin->node.transport->loop) + PAUSE_MS;
    }
    if (known && !callers->failed) {
        check->next(check->request);
    } else {
        refuse(check->request, !callers->failed);
    }
}

static void read_operators(struct admin *admin);

static void on_operators(void *context, const struct store_result *result)
{
    struct admin *admin = context;
    struct callers *callers = admin->callers;
    /* STORE_INVALID says that the store can keep no tokens, so all are wrong. */
    callers->failed = result->status == STORE_FAILED;
    if (!callers->failed) {
        callers_update(callers, result);
    }
    for (size_t i = 0; i < callers->reading.count; i++) {
        conclude(admin, callers->reading.items[i]);
    }
    pointers_free(&callers->reading);
    callers->reading = (struct pointers){0};
    read_operators(admin);
}

/* A reading that is under way may be older than a revocation, so a request waits for the next. */
static void read_operators(struct admin *admin)
{
    struct callers *callers = admin->callers;
    if (callers->reading.count > 0 || callers->waiting.count == 0) {
        return;
    }
    callers->reading = callers->waiting;
    callers->waiting = (struct pointers){0};
    struct store_done done = {on_operators, admin};
    struct store *store = admin->stopped ? NULL : admin->node.federation->store;
    if (store != NULL) {
        store->operations->operators(store, NULL, done);
    } else {
        store_fail(done, STORE_FAILED, "the daemon is stopping");
    }
}

void caller_check(struct http_request *request, void (*next)(struct http_request *request))
{
    struct admin *admin = request->context;
    struct callers *callers = admin->callers;
    bool is_stranger = !caller_is_known(request);
    if (is_stranger && uv_now(admin->node.transport->loop) < callers->paused_until) {
        refuse(request, !callers->failed);
    } else if (is_stranger && callers->strangers == MAX_STRANGERS) {
        refuse(request, false);
    } else {
        struct check *check = arena_alloc(&request->arena, 1, sizeof(*check));
        *check = (struct check){request, next, is_stranger};
        callers->strangers += is_stranger;
        pointers_push(&callers->waiting, check);
        read_operators(admin);
    }
}

/* An operator's name has no blank, so none can pass for the admin token, or the reverse. */
const char *caller_author(struct http_request *request)
{
    const char *name = caller_operator(request);
    if (name != NULL) {
        return name;
    }
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    const char *author =
        arena_format(&request->arena, "admin token on %s", text_file_is_visible(host) ? host : "?");
    return request->login != NULL && operators_check_name(request->login, &(struct error){0})
               ? arena_format(&request->arena, "%s (unverified login %s)", author, request->login)
               : author;
}

void caller_log_change(struct http_request *request)
{
    log_event(route_federation(request)->log, LOG_LEVEL_INFO, "change_made", "%s %s, by %s",
              request->method, request->path, caller_author(request));
}

void callers_update(struct callers *callers, const struct store_result *result)
{
    json_decref(callers->operators);
    callers->operators = json_incref(result->operators);
    alloc_set_string(&callers->key, result->secret);
}

void callers_destroy(struct callers *callers)
{
    if (callers != NULL) {
        json_decref(callers->operators);
        free(callers->key);
        free(callers);
    }
}
