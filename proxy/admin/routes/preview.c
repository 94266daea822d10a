/* The route that tries policies out, and changes nothing. */
#include "policies/placement/picker.h"
#include "policies/split/split.h"
#include "proxy/admin/applications.h"
#include "proxy/admin/figures.h"
#include "proxy/admin/proposal.h"
#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

/* Hosts are picked on the loop, so only for a few queues. */
enum { PREVIEW_CONTAINERS = 100, MOST_PICKED_QUEUES = 8 };

static const struct resource plain_size = {.memory_mb = 1024, .vcores = 1};

/* What the worker needs of the view. */
struct outset {
    struct split_view how;
    subcluster_set members;
    bool listed;                            /* the RMs have been asked for their hosts */
    const char *picked[MOST_PICKED_QUEUES]; /* the queues that the worker leaves to the loop */
    size_t picked_count;
};

/* Where a new application's plain containers would be asked for. */
static json_t *plain_split(const struct outset *outset, const struct subcluster_names *names)
{
    static const struct ask ask = {
        .execution_type = EXECUTION_GUARANTEED,
        .resource_name = "*",
        .capability = &plain_size,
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

static bool is_draining(const void *view, const struct machine *machine)
{
    return view_host_is_draining(view, machine->host);
}

/* The same for a queue with tiers or a packing, by the room that the hosts have now. */
static json_t *picked_split(const struct view *view, const struct split_view *how,
                            const struct queues *queues, const char *queue)
{
    struct arena arena = {0};
    const struct policy *policy = queues_find(queues, queue);
    struct placement placement = *policy->placement;
    placement.rule_count = 0;
    struct blend blend;
    struct picker_setting setting = {
        .hash_key = &view->hash_key,
        .inventory = view->inventory,
        .topology = view->topology,
        .tiers = queues_tiers(queues),
        .container_counts = container_counts_create(&arena, &view->hash_key),
        .excludes = is_draining,
        .context = view,
    };
    struct picker_question question = {
        .containers = PREVIEW_CONTAINERS,
        .size = &plain_size,
        .label = "",
        .placement = &placement,
        .blend = &blend,
        .reach = SCOPE_ANYWHERE,
    };
    pick_array picks = {0};
    subcluster_set over = policy_usable(policy, view->active, view->home);
    if (over != 0) {
        policy_blend(policy, over, over & how->heard, how->headroom_mb, &blend);
        picks = picker_pick(picker_create(&arena, &setting), &question).picks;
    }
    int counts[MAX_SUBCLUSTERS] = {0};
    for (size_t i = 0; i < picks.count; i++) {
        counts[picks.items[i].machine->subcluster] += picks.items[i].containers;
    }
    json_t *split = json_object();
    FOR_EACH_SUBCLUSTER (s, view->members) {
        json_text_set(split, view->subclusters->names[s], json_integer(counts[s]));
    }
    arena_free(&arena);
    return split;
}

static struct outset *take_outset(const struct node *node, bool listed, struct arena *arena)
{
    const struct view *view = node->transport->view;
    struct outset *outset = arena_alloc(arena, 1, sizeof(*outset));
    struct split_view *how = &outset->how;
    *how =
        (struct split_view){.home = view->home, .active = view->active, .hash_key = view->hash_key};
    outset->members = view->members;
    outset->listed = listed;
    struct figures figures;
    figures_take(node, &figures);
    FOR_EACH_SUBCLUSTER (s, view->members) {
        how->headroom_mb[s] = figures.of[s][FIGURE_HEADROOM_MB];
        how->heard |= how->headroom_mb[s] >= 0 ? subcluster_bit(s) : 0;
    }
    return outset;
}

static void preview_queue(struct proposal *proposal, const char *queue)
{
    struct outset *outset = proposal->context;
    outset->how.queue = queue;
    outset->how.policy = queues_find(proposal->checked.queues, queue);
    const struct placement *placement = outset->how.policy->placement;
    if (placement == NULL || (placement->tier_count == 0 && placement->packing == PACKING_NONE)) {
        json_object_set_new(proposal->findings, queue, plain_split(outset, &proposal->basis.names));
    } else if (outset->picked_count < MOST_PICKED_QUEUES) {
        outset->picked[outset->picked_count++] = queue;
    }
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
        preview_queue(proposal, json_object_iter_key(at));
    }
    if (json_object_size(named) == 0) {
        preview_queue(proposal, "*");
    }
    topology_destroy(topology);
}

static json_t *preview_applications(const struct node *node, const struct queues *queues,
                                    struct arena *arena)
{
    application_array applications = table_applications(node->table, arena);
    return JSON_ARRAY_OF(each, applications,
                         applications_preview(*each, node->transport->view, queues, arena));
}

static route_sequel start_preview;

static void show_preview(struct proposal *proposal)
{
    struct http_request *request = proposal->request;
    const struct node *node = route_node(request);
    const struct outset *outset = proposal->context;
    const struct queues *queues = proposal->checked.queues;
    if (outset->picked_count > 0 && !outset->listed) {
        node_list_refresh_now(node->node_lists, true, route_then(request, start_preview));
        return;
    }
    for (size_t i = 0; i < outset->picked_count; i++) {
        json_object_set_new(
            proposal->findings, outset->picked[i],
            picked_split(node->transport->view, &outset->how, queues, outset->picked[i]));
    }
    json_t *applications = preview_applications(node, queues, &request->arena);
    route_reply_large(
        request, json_pack("{so sO}", "applications", applications, "queues", proposal->findings));
}

/* `listing` is NULL until the policies have shown that the hosts are needed. */
static void start_preview(struct http_request *request, const struct store_result *listing)
{
    /* The body of an edit will do. */
    static const struct body_field fields[] = {
        {"queues", JSON_OBJECT, true},    {"tiers", JSON_ARRAY, false},
        {"version", JSON_INTEGER, false}, {"comment", JSON_STRING, false},
        {"router", JSON_OBJECT, false},   {0}};
    static const struct proposal_use preview = {fields, preview_queues, show_preview};
    proposal_check(request, NULL, &preview,
                   take_outset(route_node(request), listing != NULL, &request->arena));
}

void route_post_preview(struct http_request *request)
{
    start_preview(request, NULL);
}
