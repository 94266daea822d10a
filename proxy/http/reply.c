#include "proxy/http/reply.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "proxy/http/json_text.h"

void http_respond(struct http_request *request, struct http_reply reply)
{
    request->respond(request, reply);
}

struct http_reply http_text(unsigned status, const char *text)
{
    return (struct http_reply){.status = status,
                               .content_type = "text/plain; charset=utf-8",
                               .body = bytes_of_string(text)};
}

struct http_reply reply_json(struct http_request *request, unsigned status, json_t *json)
{
    /* With more digits, a weight of 0.3 would come back as 0.29999999999999999. */
    char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(json);
    if (text == NULL) {
        return http_text(MHD_HTTP_INTERNAL_SERVER_ERROR, "the reply cannot be written as JSON\n");
    }
    struct bytes body = arena_join(&request->arena, bytes_of_string(text), bytes_of_string("\n"));
    free(text);
    return (struct http_reply){.status = status, .content_type = "application/json", .body = body};
}

struct http_reply reply_error(struct http_request *request, unsigned status, const char *format,
                              ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(&request->arena, format, arguments);
    va_end(arguments);
    return reply_json(request, status, json_pack("{so}", "error", json_text(message)));
}

void reply_ok(struct http_request *request, json_t *json)
{
    http_respond(request, reply_json(request, MHD_HTTP_OK, json));
}
