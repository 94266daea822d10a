/* The routes about this node's applications. */
#include "proxy/admin/applications.h"

#include <microhttpd.h>

#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

void route_get_applications(struct http_request *request)
{
    const struct node *node = route_node(request);
    application_array applications = table_applications(node->table, &request->arena);
    json_t *summaries = JSON_ARRAY_OF(
        each, applications, applications_summary(*each, node->transport->view, &request->arena));
    route_reply_large(request, json_pack("{so}", "applications", summaries));
}

void route_get_application(struct http_request *request)
{
    const struct node *node = route_node(request);
    struct application_id id;
    if (!route_read_application_id(request, &id)) {
        return;
    }
    const struct application *application = table_find(node->table, id);
    if (application == NULL) {
        http_respond(request, reply_error(request, MHD_HTTP_NOT_FOUND, "%s is not on this node",
                                          application_id_text(id).text));
        return;
    }
    reply_ok(request, applications_detail(application, node->transport->view,
                                          (int64_t)uv_now(node->transport->loop), &request->arena));
}
