/* The routes that read and change the policies. */
#include <inttypes.h>
#include <microhttpd.h>

#include "proxy/admin/caller.h"
#include "proxy/admin/proposal.h"
#include "proxy/admin/routes.h"
#include "proxy/config/json_loops.h"

void route_get_policies(struct http_request *request)
{
    const struct federation *federation = route_federation(request);
    route_reply_large(request,
                      json_pack("{so sO sO* sO*}", "version", json_integer(federation->version),
                                "queues", federation->queues_json, "tiers", federation->tiers_json,
                                "router", federation->router_json));
}

static void show_policies(struct http_request *request, const struct store_result *result)
{
    (void)result;
    caller_log_change(request);
    route_get_policies(request);
}

static void store_proposal(struct proposal *proposal)
{
    proposal->edit.author = caller_author(proposal->request);
    federation_put_policies(route_federation(proposal->request), &proposal->edit,
                            route_then(proposal->request, show_policies));
}

static const struct body_field edit_fields[] = {{"version", JSON_INTEGER, true},
                                                {"queues", JSON_OBJECT, true},
                                                {"tiers", JSON_ARRAY, false},
                                                {"comment", JSON_STRING, false},
                                                {"router", JSON_OBJECT, false},
                                                {"router_version", JSON_STRING, false},
                                                {0}};

static const struct proposal_use edit = {.fields = edit_fields, .take = store_proposal};

void route_put_policies(struct http_request *request)
{
    proposal_check(request, NULL, &edit, NULL);
}

static json_t *find_version(json_t *history, int64_t version)
{
    FOR_EACH_ITEM (i, entry, history) {
        if (json_integer_value(json_object_get(entry, "version")) == version) {
            return entry;
        }
    }
    return NULL;
}

static json_t *read_rollback(struct http_request *request)
{
    static const struct body_field fields[] = {{"version", JSON_INTEGER, true},
                                               {"to", JSON_INTEGER, true},
                                               {"router_version", JSON_STRING, false},
                                               {0}};
    return body_read(request, fields);
}

static void roll_back(struct http_request *request, const struct store_result *result)
{
    json_t *body = read_rollback(request);
    int64_t to = json_integer_value(json_object_get(body, "to"));
    json_t *entry = find_version(result->history, to);
    if (entry == NULL) {
        http_respond(request, reply_error(request, MHD_HTTP_NOT_FOUND,
                                          "the history has no version %" PRId64, to));
    } else {
        json_t *old =
            json_pack("{sO sO so so sO* ss}", "version", json_object_get(body, "version"), "queues",
                      json_object_get(entry, "queues"), "tiers",
                      json_incref(json_object_get(entry, "tiers")) ?: json_array(), "router",
                      hadoop_weights_way_back(route_federation(request)->router_json,
                                              json_object_get(entry, "router")),
                      "router_version", json_object_get(body, "router_version"), "comment",
                      arena_format(&request->arena, "rollback to version %" PRId64, to));
        proposal_check(request, old, &edit, NULL);
    }
    json_decref(body);
}

void route_post_rollback(struct http_request *request)
{
    json_t *body = read_rollback(request);
    if (body != NULL) {
        json_decref(body);
        struct store *store = route_federation(request)->store;
        store->operations->history(store, route_then(request, roll_back));
    }
}

static void show_history(struct http_request *request, const struct store_result *result)
{
    json_t *history = json_array();
    FOR_EACH_ITEM (i, entry, result->history) {
        json_t *shown = json_copy(entry);
        json_object_update_missing_new(shown, json_pack("{sn}", "author"));
        json_array_append_new(history, shown);
    }
    route_reply_large(request, json_pack("{so}", "history", history));
}

void route_get_history(struct http_request *request)
{
    struct store *store = route_federation(request)->store;
    store->operations->history(store, route_then(request, show_history));
}
