#include "proxy/admin/routes.h"

#include <microhttpd.h>

#include "proxy/http/json_text.h"

bool route_came_too_late(struct http_request *request)
{
    bool stopped = ((const struct admin *)request->context)->stopped;
    if (stopped) {
        http_respond(request,
                     reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is stopping"));
    }
    return stopped;
}

struct large_reply {
    struct http_request *request;
    json_t *(*build)(void *context);
    void *context;
    struct http_reply reply;
};

static void write_reply(void *context)
{
    struct large_reply *large = context;
    large->reply = reply_json(large->request, MHD_HTTP_OK, large->build(large->context));
}

static void send_reply(void *context)
{
    const struct large_reply *large = context;
    http_respond(large->request, large->reply);
}

void route_reply_built(struct http_request *request, json_t *(*build)(void *context), void *context)
{
    struct large_reply *large = arena_alloc(&request->arena, 1, sizeof(*large));
    *large = (struct large_reply){.request = request, .build = build, .context = context};
    worker_add(route_worker(request), write_reply, send_reply, large);
}

static json_t *as_it_is(void *json)
{
    return json;
}

void route_reply_large(struct http_request *request, json_t *json)
{
    route_reply_built(request, as_it_is, json);
}

struct sequel {
    struct http_request *request;
    route_sequel *next;
};

static void on_stored(void *context, const struct store_result *result)
{
    static const unsigned statuses[] = {
        [STORE_INVALID] = MHD_HTTP_BAD_REQUEST,
        [STORE_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
        [STORE_CONFLICT] = MHD_HTTP_CONFLICT,
        [STORE_FAILED] = MHD_HTTP_SERVICE_UNAVAILABLE,
    };
    const struct sequel *sequel = context;
    struct http_request *request = sequel->request;
    if (route_came_too_late(request)) {
        return;
    }
    if (result->status == STORE_OK) {
        sequel->next(request, result);
        return;
    }
    json_t *failure = json_pack("{so}", "error", json_text(result->message));
    if (result->status == STORE_CONFLICT) {
        json_object_set_new(failure, "version", json_integer(route_federation(request)->version));
    }
    http_respond(request, reply_json(request, statuses[result->status], failure));
}

struct store_done route_then(struct http_request *request, route_sequel *next)
{
    struct sequel *sequel = arena_alloc(&request->arena, 1, sizeof(*sequel));
    *sequel = (struct sequel){request, next};
    return (struct store_done){on_stored, sequel};
}
