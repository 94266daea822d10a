/* The route that tries policies out, and changes nothing. */
#include "policies/split.h"
#include "proxy/admin/applications.h"
#include "proxy/admin/figures.h"
#include "proxy/admin/proposal.h"
#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

enum { PREVIEW_CONTAINERS = 100 };

/* What the worker needs of the view. */
struct outset {
    struct split_view how;
    subcluster_set members;
};

/* Where a new application's plain containers would be asked for. */
static json_t *plain_split(const struct outset *outset, const struct subcluster_names *names)
{
    static const struct resource size = {.memory_mb = 1024, .vcores = 1};
    static const struct ask ask = {
        .execution_type = EXECUTION_GUARANTEED,
        .resource_name = "*",
        .capability = &size,
        .containers = PREVIEW_CONTAINERS,
        .relax_locality = true,
    };
    struct arena arena = {0};
    struct error none_usable;
    const struct split_row *row = split_asks(&arena, &outset->how, &ask, 1, &none_usable);
    json_t *counts = json_object();
    FOR_EACH_SUBCLUSTER (s, outset->members) {
        json_text_set(counts, names->names[s],
                      json_integer(row != NULL ? split_count(row, &ask, s) : 0));
    }
    arena_free(&arena);
    return counts;
}

static struct outset *take_outset(const struct node *node, struct arena *arena)
{
    const struct view *view = node->transport->view;
    struct outset *outset = arena_alloc(arena, 1, sizeof(*outset));
    struct split_view *how = &outset->how;
    *how =
        (struct split_view){.home = view->home, .active = view->active, .hash_key = view->hash_key};
    outset->members = view->members;
    struct figures figures;
    figures_take(node, &figures);
    FOR_EACH_SUBCLUSTER (s, view->members) {
        how->headroom_mb[s] = figures.of[s][FIGURE_HEADROOM_MB];
        how->heard |= how->headroom_mb[s] >= 0 ? subcluster_bit(s) : 0;
    }
    return outset;
}

/* Plain containers name no host, so an empty topology serves. */
static void preview_queues(struct proposal *proposal)
{
    struct outset *outset = proposal->context;
    struct split_view *how = &outset->how;
    struct topology *topology = topology_create(&how->hash_key);
    how->topology = topology;
    json_t *named = json_object_get(proposal->body, "queues");
    proposal->findings = json_object();
    for (void *at = json_object_iter(named); at != NULL; at = json_object_iter_next(named, at)) {
        how->queue = json_object_iter_key(at);
        how->policy = queues_find(proposal->checked.queues, how->queue);
        json_object_set_new(proposal->findings, how->queue,
                            plain_split(outset, &proposal->basis.names));
    }
    topology_destroy(topology);
}

static json_t *preview_applications(const struct node *node, const struct queues *queues,
                                    struct arena *arena)
{
    application_array applications = node->operations->applications(node->context, arena);
    json_t *previews = json_array();
    for (size_t i = 0; i < applications.count; i++) {
        json_array_append_new(previews, applications_preview(applications.items[i],
                                                             node->transport->view, queues, arena));
    }
    return previews;
}

static void show_preview(struct proposal *proposal)
{
    struct http_request *request = proposal->request;
    json_t *applications =
        preview_applications(route_node(request), proposal->checked.queues, &request->arena);
    route_reply_large(
        request, json_pack("{so sO}", "applications", applications, "queues", proposal->findings));
}

void route_post_preview(struct http_request *request)
{
    /* The body of an edit will do. */
    static const struct body_field fields[] = {{"queues", JSON_OBJECT, true},
                                               {"tiers", JSON_ARRAY, false},
                                               {"version", JSON_INTEGER, false},
                                               {"comment", JSON_STRING, false},
                                               {0}};
    static const struct proposal_use preview = {fields, preview_queues, show_preview};
    proposal_check(request, NULL, &preview, take_outset(route_node(request), &request->arena));
}
