/* The routes about applications. */
#include "proxy/admin/applications.h"

#include <microhttpd.h>

#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

/* Answers the request if it fails. */
static bool read_id(struct http_request *request, struct application_id *id)
{
    if (application_id_parse(request->parameter, id)) {
        return true;
    }
    http_respond(request, reply_error(request, MHD_HTTP_NOT_FOUND,
                                      "\"%s\" is not an id like application_1700000000000_0001",
                                      request->parameter));
    return false;
}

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
    if (!read_id(request, &id)) {
        return;
    }
    const struct application *application = table_find(node->table, id);
    if (application == NULL) {
        http_respond(request, reply_error(request, MHD_HTTP_NOT_FOUND, "%s is not on this node",
                                          request->parameter));
        return;
    }
    reply_ok(request, applications_detail(application, node->transport->view,
                                          (int64_t)uv_now(node->transport->loop), &request->arena));
}

void route_get_reports(struct http_request *request)
{
    struct admin *admin = request->context;
    struct application_id id;
    if (!read_id(request, &id)) {
        return;
    }
    /* An RM with ACLs shows the diagnostics only to some users, the owner among them. */
    struct application_status status = {.user = ""};
    const struct application *application = table_find(admin->node.table, id);
    if (application != NULL) {
        status_of_application(application, &request->arena, &status);
    }
    reports_ask(&admin->reports, request, id, status.user[0] != '\0' ? status.user : NULL);
}
