/* The routes about the node as a whole. */
#include <microhttpd.h>

#include "proxy/admin/caller.h"
#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

#define JOURNAL_FAILING "the journal cannot be written, or its files were lost; the log says why"

/* It runs on the loop that serves the AMs, so an answer shows that the loop turns. */
void route_get_health(struct http_request *request)
{
    http_respond(request, http_text(MHD_HTTP_OK, "ok\n"));
}

/* A store that is away does not count: the last good view serves as well. */
void route_get_readiness(struct http_request *request)
{
    const struct node *node = route_node(request);
    const struct view *view = node->transport->view;
    struct http_reply reply = http_text(MHD_HTTP_OK, "ok\n");
    if (!subcluster_in(view->home, view->members)) {
        reply = http_text(MHD_HTTP_SERVICE_UNAVAILABLE, "the home RM's address is not known\n");
    } else if (!table_journal_is_healthy(node->table)) {
        reply = http_text(MHD_HTTP_SERVICE_UNAVAILABLE, JOURNAL_FAILING "\n");
    }
    http_respond(request, reply);
}

static json_t *silent_am_json(const struct running_am *am)
{
    return json_pack("{ss ss so}", "application",
                     application_id_text(am->container.attempt.application).text, "container",
                     container_id_text(am->container).text, "launched_at",
                     json_text_of_time(am->launched_at));
}

void route_get_status(struct http_request *request)
{
    const struct admin *admin = request->context;
    const struct view *view = admin->node.transport->view;
    const struct federation *federation = admin->node.federation;
    struct sealing_key_status sealing = sealing_key_status(federation->sealing);
    bool journal_healthy = table_journal_is_healthy(admin->node.table);
    const char *list_fault = federation->machine_list_fault.message;
    struct store_health health = federation->store->operations->health(federation->store);
    json_t *store = json_pack("{ss sb so}", "kind", federation->store->operations->kind, "healthy",
                              health.healthy, "message", json_text(health.message));
    json_t *journal = json_pack("{sb ss}", "healthy", journal_healthy, "message",
                                journal_healthy ? "" : JOURNAL_FAILING);
    json_t *machine_list =
        json_pack("{sb so}", "healthy", list_fault[0] == '\0', "message", json_text(list_fault));
    json_t *secret =
        json_pack("{ss so}", "source", sealing.source, "message", json_text(sealing.message));
    running_am_array silent = bypass_status(admin->node.bypass).silent;
    const char *access = bearer_matches(&admin->read_token, request->bearer) ? "read" : "admin";
    reply_ok(request,
             json_pack("{ss so so ss ss? si so so so so so si so}", "version", PACKAGE_VERSION,
                       "home", json_text(view->subclusters->names[view->home]), "started_at",
                       json_text_of_time(admin->started_at), "access", access, "operator",
                       caller_operator(request), "applications",
                       (int)table_count(admin->node.table), "policy_version",
                       json_integer(federation->version), "store", store, "journal", journal,
                       "machine_list", machine_list, "secret", secret, "hosts",
                       (int)topology_host_count(view->topology), "silent_ams",
                       JSON_ARRAY_OF(am, silent, silent_am_json(am))));
}

void route_get_activity(struct http_request *request)
{
    const struct admin *admin = request->context;
    reply_ok(request, activity_json(admin->activity));
}
