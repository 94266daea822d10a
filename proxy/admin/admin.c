#include "proxy/admin/admin.h"

#include <microhttpd.h>

#include "common/base/alloc.h"

/* It runs on the loop that serves the AMs, so an answer shows that the loop turns. */
static struct http_reply get_health(void *context, struct arena *arena)
{
    (void)context;
    (void)arena;
    return http_text(MHD_HTTP_OK, "ok\n");
}

static const struct http_route routes[] = {
    {MHD_HTTP_METHOD_GET, "/healthz", get_health},
};

struct http *admin_start(uv_loop_t *loop, int descriptor, struct error *error)
{
    struct http_options options = {
        .descriptor = descriptor, .routes = routes, .route_count = COUNT_OF(routes)};
    return http_start(loop, &options, error);
}
