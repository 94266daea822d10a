#include "proxy/am/json_server.h"

#include <microhttpd.h>
#include <sodium/utils.h>

#include "common/base/alloc.h"
#include "proxy/am/json_records.h"
#include "proxy/http/body.h"
#include "proxy/http/json_text.h"
#include "proxy/http/reply.h"

/* A body is read before its sender is known, so these are as small as real use allows. */
enum { SMALL_BODY = 128 << 10, LARGE_BODY = 1 << 20 };

enum { MAX_BODY_ON_THE_LOOP = 32 << 10 };

/* A route's flags are its method. The one that calls none takes the tokens file as its body. */
enum { NO_METHOD = METHOD_COUNT };

/* A request, and who it says that it comes from. It lives in the request's arena. */
struct visit {
    struct http_request *request;
    struct json_server *server;
    struct event event;
    struct error fault; /* why the worker could not parse the body */
};

static const struct {
    const char *exception;
    unsigned status;
} statuses[] = {
    {EXCEPTION_INVALID_RESOURCE, MHD_HTTP_BAD_REQUEST},
    {EXCEPTION_INVALID_LABEL, MHD_HTTP_BAD_REQUEST},
    {EXCEPTION_INVALID_BLACKLIST, MHD_HTTP_BAD_REQUEST},
    {EXCEPTION_INVALID_RELEASE, MHD_HTTP_BAD_REQUEST},
    {EXCEPTION_YARN, MHD_HTTP_BAD_REQUEST},
    {EXCEPTION_INVALID_TOKEN, MHD_HTTP_UNAUTHORIZED},
    {EXCEPTION_SASL, MHD_HTTP_UNAUTHORIZED},
    {EXCEPTION_ACCESS_CONTROL, MHD_HTTP_FORBIDDEN},
    {EXCEPTION_NOT_REGISTERED, MHD_HTTP_CONFLICT},
    {EXCEPTION_INVALID_MASTER_REQUEST, MHD_HTTP_CONFLICT},
    {EXCEPTION_ATTEMPT_NOT_FOUND, MHD_HTTP_GONE},
    {EXCEPTION_APPLICATION_NOT_FOUND, MHD_HTTP_GONE},
};

static const struct outcome hung_up = {
    .exception = EXCEPTION_RETRIABLE,
    .message =
        "a later call has taken this one's place, or the application or the daemon is ending",
};

static unsigned status_of(const struct outcome *failure)
{
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        if (outcome_is(failure, statuses[i].exception)) {
            return statuses[i].status;
        }
    }
    return outcome_is_transient(failure) ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_BAD_GATEWAY;
}

static struct http_reply failure_reply(struct http_request *request, const struct outcome *failure)
{
    struct http_reply reply = reply_json(request, status_of(failure),
                                         json_pack("{so so}", "error", json_text(failure->message),
                                                   "exception", json_text(failure->exception)));
    if (reply.status == MHD_HTTP_UNAUTHORIZED) {
        reply.header.name = MHD_HTTP_HEADER_WWW_AUTHENTICATE;
        reply.header.value = "Bearer realm=\"amrmproxy AM\"";
    }
    return reply;
}

static struct http_reply unauthorized(struct http_request *request, const char *message)
{
    return failure_reply(
        request, &(struct outcome){.exception = EXCEPTION_INVALID_TOKEN, .message = message});
}

static void on_answer(void *handle, const struct outcome *outcome)
{
    const struct visit *visit = handle;
    struct http_request *request = visit->request;
    if (outcome == NULL || outcome->exception != NULL) {
        http_respond(request, failure_reply(request, outcome != NULL ? outcome : &hung_up));
        return;
    }
    json_t *result = json_results_write(&request->arena, &visit->server->service, &visit->event,
                                        outcome->result);
    if (result == NULL) {
        http_respond(request,
                     reply_error(request, MHD_HTTP_BAD_GATEWAY, "the RM's answer is malformed"));
    } else {
        reply_ok(request, result);
    }
}

static void call_service(struct visit *visit)
{
    struct event *event = &visit->event;
    if (json_calls_read(visit->request, event->method, &event->argument)) {
        const struct am_service *service = &visit->server->service;
        http_release_body(visit->request);
        service->call(service->context, event, (struct am_caller){on_answer, visit});
    }
}

static void parse_body(void *context)
{
    struct visit *visit = context;
    visit->request->parsed = body_parse(visit->request, &visit->fault);
}

static void free_body(void *body)
{
    json_decref(body);
}

static void on_parsed(void *context)
{
    struct visit *visit = context;
    struct http_request *request = visit->request;
    /* The worker goes on only once this has returned. */
    worker_discard(visit->server->worker, free_body, request->parsed);
    if (visit->server->closed) {
        on_answer(visit, NULL);
    } else if (request->parsed == NULL) {
        http_respond(request,
                     reply_error(request, MHD_HTTP_BAD_REQUEST, "%s", visit->fault.message));
    } else {
        call_service(visit);
    }
}

static void enter(struct visit *visit)
{
    struct http_request *request = visit->request;
    struct event *event = &visit->event;
    if (request->route->flags == NO_METHOD) {
        reply_ok(request,
                 json_pack("{so}", "token", json_token_as_bearer(&request->arena, &event->token)));
        return;
    }
    event->method = request->route->flags;
    if (request->body.size > MAX_BODY_ON_THE_LOOP) {
        worker_add(visit->server->worker, parse_body, on_parsed, visit);
    } else {
        call_service(visit);
    }
}

static void on_password(void *context, const struct outcome *outcome, struct bytes real_password)
{
    struct visit *visit = context;
    struct http_request *request = visit->request;
    if (outcome->exception != NULL) {
        http_respond(request, failure_reply(request, outcome));
        return;
    }
    /* It cannot fail: the token lookup has let this identifier in. */
    token_lookup_attempt_of(visit->event.token.identifier, &visit->event.attempt);
    visit->event.real_password = arena_bytes(&request->arena, real_password);
    struct bytes offered = visit->event.token.password;
    if (offered.size == outcome->result.size &&
        sodium_memcmp(offered.data, outcome->result.data, offered.size) == 0) {
        enter(visit);
        return;
    }
    static const char cause[] = "the token's password is wrong";
    log_throttle_warn(&visit->server->refusals, uv_now(visit->server->loop),
                      attempt_id_text(visit->event.attempt).text, cause);
    http_respond(request, unauthorized(request, cause));
}

/* While home is away, registers and finishes pile up. Running AMs keep a quarter of the room. */
static bool has_room(const struct http_request *request)
{
    size_t room = ((const struct json_server *)request->context)->max_waiting;
    return request->others_waiting <
           (request->route->flags == METHOD_ALLOCATE ? room : room - room / 4);
}

static void serve(struct http_request *request)
{
    if (!has_room(request)) {
        static const struct outcome crowded = {
            .exception = EXCEPTION_RETRIABLE,
            .message = "too many JSON calls on this node wait for an answer",
        };
        http_respond(request, failure_reply(request, &crowded));
        return;
    }
    struct error error;
    const struct token *token =
        request->route->flags == NO_METHOD
            ? json_token_of_file(&request->arena, request->body, &error)
            : json_token_of_bearer(&request->arena, request->bearer, &error);
    if (token == NULL) {
        http_respond(request, unauthorized(request, error.message));
        return;
    }
    struct visit *visit = arena_alloc(&request->arena, 1, sizeof(*visit));
    visit->request = request;
    visit->server = request->context;
    visit->event = (struct event){
        .kind = EVENT_AM_CALL,
        .token = {token->identifier, token->password, AMRM_TOKEN_KIND, ""},
    };
    token_lookup_find_password(visit->server->lookup, token->identifier, on_password, visit);
}

static struct http_reply screen(struct http_request *request)
{
    if (request->bearer == NULL && request->route != NULL && request->route->flags != NO_METHOD) {
        return unauthorized(request, "the bearer token is missing");
    }
    return (struct http_reply){0};
}

static const struct http_route routes[] = {
    {"POST", "/v1/am/token", NO_METHOD, LARGE_BODY, serve},
    {"POST", "/v1/am/register", METHOD_REGISTER, SMALL_BODY, serve},
    {"POST", "/v1/am/allocate", METHOD_ALLOCATE, LARGE_BODY, serve},
    {"POST", "/v1/am/finish", METHOD_FINISH, SMALL_BODY, serve},
};

struct http_site json_server_site(struct json_server *server)
{
    return (struct http_site){
        .prefix = "/v1/am/",
        .routes = routes,
        .route_count = COUNT_OF(routes),
        .context = server,
        .screen = screen,
        .serve = serve,
    };
}
