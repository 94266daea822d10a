/* The routes about sub-clusters, and the drains of those and of hosts. */
#include <microhttpd.h>
#include <string.h>

#include "proxy/admin/caller.h"
#include "proxy/admin/figures.h"
#include "proxy/admin/routes.h"
#include "proxy/http/body.h"
#include "proxy/http/json_text.h"

static const char *health_name(int64_t up)
{
    if (up < 0) {
        return "unknown";
    }
    return up ? "up" : "down";
}

static const char *calculator_name(int64_t counts_cores)
{
    if (counts_cores < 0) {
        return NULL;
    }
    return counts_cores ? "memory and cores" : "memory";
}

static json_t *subcluster_json(const struct node *node, const struct figures *figures, int s)
{
    const struct view *view = node->transport->view;
    const struct rm_group *group = &node->transport->directory->groups[s];
    const struct rm_address *rm = group->count > 0 ? &group->rms[group->active] : NULL;
    const int64_t *own = figures->of[s];
    const struct federation *federation = node->federation;
    return json_pack(
        "{so sb so sb ss sO? so so so so so so so so ss?}", "id",
        json_text(view->subclusters->names[s]), "home", s == view->home, "state",
        json_text(federation->states[s]), "active", subcluster_in(s, view->active), "health",
        health_name(own[FIGURE_UP]), "drain", federation->drains[s], "scheduler_address",
        json_text(rm != NULL ? address_format(&rm->scheduler).text : NULL), "client_address",
        json_text(rm != NULL ? address_format(&rm->client).text : NULL), "headroom_mb",
        json_figure(own[FIGURE_HEADROOM_MB]), "nodes", json_figure(own[FIGURE_NODES]), "epoch",
        json_figure(own[FIGURE_EPOCH]), "applications", json_integer(own[FIGURE_APPLICATIONS]),
        "pending", json_integer(own[FIGURE_PENDING]), "containers",
        json_integer(own[FIGURE_CONTAINERS]), "schedules_by",
        calculator_name(own[FIGURE_COUNTS_CORES]));
}

void route_get_subclusters(struct http_request *request)
{
    const struct node *node = route_node(request);
    struct figures figures;
    figures_take(node, &figures);
    json_t *subclusters = json_array();
    FOR_EACH_SUBCLUSTER (s, node->transport->view->members) {
        json_array_append_new(subclusters, subcluster_json(node, &figures, s));
    }
    reply_ok(request, json_pack("{so}", "subclusters", subclusters));
}

static struct drain_target target_of(const struct http_request *request)
{
    bool of_hosts = strstr(request->route->path, "{host}") != NULL;
    return (struct drain_target){of_hosts ? DRAIN_HOSTS : DRAIN_SUBCLUSTER, request->parameter};
}

static void show_target(struct http_request *request, const struct store_result *result)
{
    (void)result;
    caller_log_change(request);
    if (target_of(request).kind == DRAIN_HOSTS) {
        route_get_hosts(request);
        return;
    }
    const struct node *node = route_node(request);
    int s = subcluster_find(node->transport->view->subclusters, request->parameter);
    if (s == NO_SUBCLUSTER) {
        http_respond(request, reply_error(request, MHD_HTTP_NOT_FOUND,
                                          "no sub-cluster has the id \"%s\"", request->parameter));
        return;
    }
    struct figures figures;
    figures_take(node, &figures);
    reply_ok(request, subcluster_json(node, &figures, s));
}

void route_put_drain(struct http_request *request)
{
    static const struct body_field fields[] = {{"reason", JSON_STRING, true},
                                               {"duration_seconds", JSON_INTEGER, false},
                                               {"router", JSON_TRUE, false},
                                               {"router_version", JSON_STRING, false},
                                               {0}};
    json_t *body = body_read(request, fields);
    if (body == NULL) {
        return;
    }
    const struct node *node = route_node(request);
    const json_t *duration = json_object_get(body, "duration_seconds");
    struct drain_request drain = {
        .target = target_of(request),
        .reason = json_string_value(json_object_get(body, "reason")),
        .duration_seconds = json_integer_value(duration),
        .author = caller_author(request),
        .router = json_is_true(json_object_get(body, "router")),
    };
    struct error error;
    if (json_is_integer(duration) && json_integer_value(duration) <= 0) {
        http_respond(request, reply_error(request, MHD_HTTP_BAD_REQUEST,
                                          "\"duration_seconds\" must be 1 or more; "
                                          "leave it out for a drain without an end"));
    } else if (!hadoop_weights_form_of_version(
                   json_string_value(json_object_get(body, "router_version")), &drain.router_form,
                   &error)) {
        http_respond(request, reply_error(request, MHD_HTTP_BAD_REQUEST, "%s", error.message));
    } else {
        federation_drain(node->federation, &drain, route_then(request, show_target));
    }
    json_decref(body);
}

void route_delete_drain(struct http_request *request)
{
    federation_undrain(route_federation(request), target_of(request), caller_author(request),
                       route_then(request, show_target));
}
