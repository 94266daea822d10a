#include "proxy/admin/routes.h"

#include <microhttpd.h>
#include <string.h>

#include "proxy/http/json_text.h"

bool route_read_query(struct http_request *request, const struct route_argument *arguments,
                      size_t count)
{
    uint32_t seen = 0;
    for (size_t i = 0; i < request->query.count; i++) {
        const struct http_argument *given = &request->query.items[i];
        size_t at = 0;
        while (at < count && strcmp(arguments[at].name, given->name) != 0) {
            at++;
        }
        if (at == count || (seen >> at & 1)) {
            http_respond(request,
                         reply_error(request, MHD_HTTP_BAD_REQUEST, "\"%.100s\" is %s", given->name,
                                     at == count ? "no parameter of this route" : "given twice"));
            return false;
        }
        seen |= 1U << at;
        if (given->value[0] != '\0') {
            *arguments[at].value = given->value;
        }
    }
    return true;
}

bool route_read_application_id(struct http_request *request, struct application_id *id)
{
    if (application_id_of_any(request->parameter, id)) {
        return true;
    }
    http_respond(request, reply_error(request, MHD_HTTP_NOT_FOUND,
                                      "\"%s\" is not an id like application_1700000000000_0001, "
                                      "nor that of a job, an attempt or a container",
                                      request->parameter));
    return false;
}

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

bool route_answers_failure(struct http_request *request, const struct store_result *result)
{
    static const unsigned statuses[] = {
        [STORE_INVALID] = MHD_HTTP_BAD_REQUEST,
        [STORE_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
        [STORE_CONFLICT] = MHD_HTTP_CONFLICT,
        [STORE_FAILED] = MHD_HTTP_SERVICE_UNAVAILABLE,
    };
    if (route_came_too_late(request)) {
        return true;
    }
    if (result->status == STORE_OK) {
        return false;
    }
    json_t *failure = json_pack("{so}", "error", json_text(result->message));
    if (result->status == STORE_CONFLICT) {
        json_object_set_new(failure, "version", json_integer(route_federation(request)->version));
    }
    http_respond(request, reply_json(request, statuses[result->status], failure));
    return true;
}

static void on_stored(void *context, const struct store_result *result)
{
    const struct sequel *sequel = context;
    if (!route_answers_failure(sequel->request, result)) {
        sequel->next(sequel->request, result);
    }
}

struct store_done route_then(struct http_request *request, route_sequel *next)
{
    struct sequel *sequel = arena_alloc(&request->arena, 1, sizeof(*sequel));
    *sequel = (struct sequel){request, next};
    return (struct store_done){on_stored, sequel};
}
