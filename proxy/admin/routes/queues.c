/* The route that shows each queue's use and pending demand in every sub-cluster. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "policies/queues.h"
#include "proxy/admin/job_list.h"
#include "proxy/admin/routes.h"
#include "proxy/config/json_loops.h"
#include "proxy/http/json_text.h"

/* One queue in one sub-cluster. */
struct cell {
    const struct leaf_queue *leaf;
    int subcluster;
    struct queue_load of_jobs; /* a queue's own figures leave out the nodes that have a label */
};

struct queue_list {
    struct http_request *request;
    struct inquiry *inquiry;
    struct job_list jobs;
    ARRAY(struct cell) cells;
};

static void add_cells(struct queue_list *list, int subcluster)
{
    const struct queue_tree *tree = &list->jobs.queues[subcluster];
    for (size_t i = 0; i < tree->leaves.count; i++) {
        *ARRAY_PUSH(&list->request->arena, list->cells) =
            (struct cell){&tree->leaves.items[i], subcluster, {0}};
    }
}

static int by_queue(const void *first, const void *second)
{
    const struct cell *a = first;
    const struct cell *b = second;
    return strcmp(queues_below_root(a->leaf->path), queues_below_root(b->leaf->path))
               ?: a->subcluster - b->subcluster;
}

static struct cell *cell_of(const struct queue_list *list, const struct job_part *part)
{
    struct cell wanted = {&(struct leaf_queue){.path = part->queue}, part->subcluster, {0}};
    return bsearch(&wanted, list->cells.items, list->cells.count, sizeof(wanted), by_queue);
}

static void count_jobs(struct queue_list *list)
{
    for (size_t j = 0; j < list->jobs.jobs.count; j++) {
        const struct job *job = &list->jobs.jobs.items[j];
        for (const struct job_part *part = job->parts; part < job->parts + job->part_count;
             part++) {
            const struct usage *usage = &part->report->usage;
            struct cell *cell = usage->containers > 0 ? cell_of(list, part) : NULL;
            if (cell != NULL) {
                cell->of_jobs.containers += usage->containers;
                cell->of_jobs.memory_mb += usage->memory_mb;
                cell->of_jobs.vcores += usage->vcores;
            }
        }
    }
}

/* NULL if the queue has nothing there. */
static json_t *cell_json(const struct queue_list *list, const struct cell *cell)
{
    const struct leaf_queue *leaf = cell->leaf;
    const struct queue_load *used =
        cell->of_jobs.containers > leaf->used.containers ? &cell->of_jobs : &leaf->used;
    if (leaf->applications <= 0 && used->containers <= 0 && leaf->pending.containers <= 0) {
        return NULL;
    }
    return json_pack(
        "{so sI sI sI sI sI sI sI}", "id", json_text(list->jobs.names.names[cell->subcluster]),
        "applications", (json_int_t)leaf->applications, "containers", (json_int_t)used->containers,
        "used_memory_mb", (json_int_t)used->memory_mb, "used_vcores", (json_int_t)used->vcores,
        "pending_containers", (json_int_t)leaf->pending.containers, "pending_memory_mb",
        (json_int_t)leaf->pending.memory_mb, "pending_vcores", (json_int_t)leaf->pending.vcores);
}

static json_t *build_queues(void *context)
{
    struct queue_list *list = context;
    job_list_join(&list->jobs);
    FOR_EACH_SUBCLUSTER (s, list->jobs.asked) {
        add_cells(list, s);
    }
    if (list->cells.count > 0) {
        qsort(list->cells.items, list->cells.count, sizeof(*list->cells.items), by_queue);
        count_jobs(list);
    }
    json_t *queues = json_array();
    json_t *cells = NULL;
    for (size_t i = 0; i < list->cells.count; i++) {
        const struct cell *cell = &list->cells.items[i];
        const char *path = cell->leaf->path;
        if (i == 0 ||
            strcmp(queues_below_root(path), queues_below_root(cell[-1].leaf->path)) != 0) {
            cells = json_array();
            json_array_append_new(
                queues, json_pack("{so so}", "queue", json_text(path), "subclusters", cells));
        }
        json_array_append_new(cells, cell_json(list, cell));
    }
    return json_pack("{so so}", "queues", queues, "unanswered",
                     job_list_faults_json(&list->jobs.names, list->jobs.asked, list->jobs.faults));
}

/* The members' shares of the weights, or null under a policy that has none. */
static json_t *shares_json(const struct policy *policy, const struct view *view)
{
    double total = 0;
    FOR_EACH_SUBCLUSTER (s, view->members) {
        total += policy->weights[s];
    }
    if (policy->kind != POLICY_LOCALITY_MULTICAST || total <= 0) {
        return json_null();
    }
    json_t *shares = json_object();
    FOR_EACH_SUBCLUSTER (s, view->members) {
        json_text_set(shares, view->subclusters->names[s], json_real(policy->weights[s] / total));
    }
    return shares;
}

/* Neighbours mostly follow one policy, and then share its JSON. */
static void add_policies(void *context, json_t *built)
{
    const struct queue_list *list = context;
    const struct view *view = route_node(list->request)->transport->view;
    const struct policy *last = NULL;
    json_t *shares = NULL;
    FOR_EACH_ITEM (i, queue, json_object_get(built, "queues")) {
        const struct policy *policy =
            queues_find(view->queues, json_string_value(json_object_get(queue, "queue")));
        shares = policy == last ? json_incref(shares) : shares_json(policy, view);
        last = policy;
        json_object_set_new(queue, "policy", json_string(policy_name(policy->kind)));
        json_object_set_new(queue, "weights", shares);
    }
    route_reply_large(list->request, built);
}

static void show_queues(void *context)
{
    const struct queue_list *list = context;
    inquiry_finish(list->inquiry, build_queues, add_policies);
}

void route_get_queues(struct http_request *request)
{
    const struct view *view = route_node(request)->transport->view;
    struct arena *arena = &request->arena;
    struct queue_list *list = arena_alloc(arena, 1, sizeof(*list));
    list->request = request;
    if (!route_read_query(request, NULL, 0)) {
        return;
    }
    struct inquiry *inquiry = inquiry_start(route_inquiries(request), request, list);
    if (inquiry == NULL) {
        return;
    }
    list->inquiry = inquiry;
    list->jobs.with_queues = true;
    job_list_ask(&list->jobs, list->inquiry, view, view->members, arena);
    inquiry_await(list->inquiry, show_queues);
}
