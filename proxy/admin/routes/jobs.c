/* The routes that list the jobs of the whole federation, or what remains in one sub-cluster. */
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "policies/queues.h"
#include "proxy/admin/job_list.h"
#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

struct search {
    struct http_request *request;
    struct inquiry *inquiry;
    struct job_list list;
    const char *queue; /* each filter may be NULL */
    const char *user;
    const char *name;
    int subcluster; /* or NO_SUBCLUSTER */
    size_t limit;
    struct rm_answer nodes; /* of a drain's sub-cluster */
    json_t *drain;
};

static bool matches(const struct search *search, const struct job *job)
{
    bool is_there = search->subcluster == NO_SUBCLUSTER;
    bool is_in_queue = search->queue == NULL;
    for (size_t i = 0; i < job->part_count; i++) {
        is_there |= job->parts[i].subcluster == search->subcluster;
        is_in_queue = is_in_queue || queues_covers(search->queue, job->parts[i].queue);
    }
    return is_there && is_in_queue &&
           (search->user == NULL || strcmp(search->user, job->parts->report->user) == 0) &&
           (search->name == NULL || strcasestr(job->name, search->name) != NULL);
}

/* The jobs lie in the order of their ids, which settles a tie. */
static int orphans_then_largest(const void *first, const void *second)
{
    const struct job *a = first;
    const struct job *b = second;
    if (a->orphaned != b->orphaned) {
        return b->orphaned - a->orphaned;
    }
    if (a->memory_mb != b->memory_mb) {
        return a->memory_mb > b->memory_mb ? -1 : 1;
    }
    return (a->parts > b->parts) - (a->parts < b->parts);
}

static json_t *usage_figure(const struct report *report, int64_t value)
{
    return job_list_is_hidden(report) ? json_null() : json_integer(MAX(value, 0));
}

static json_t *part_json(const struct job_list *list, const struct job_part *part)
{
    const struct report *report = part->report;
    return json_pack("{so sb ss? so so so}", "id", json_text(list->names.names[part->subcluster]),
                     "unmanaged", report->unmanaged, "state", yarn_state_name(report->state),
                     "containers", usage_figure(report, report->usage.containers), "used_memory_mb",
                     usage_figure(report, report->usage.memory_mb), "used_vcores",
                     usage_figure(report, report->usage.vcores));
}

/* Hadoop may write "name/address", or "/address". */
static const char *am_host_of(struct arena *arena, const struct report *report)
{
    const char *text = report->host + (report->host[0] == '/');
    int size = (int)strcspn(text, "/");
    return size == 0 || strcmp(text, "N/A") == 0 ? NULL : arena_format(arena, "%.*s", size, text);
}

static json_t *job_json(const struct job_list *list, const struct job *job)
{
    const struct report *report = job->parts->report;
    json_t *parts = json_array();
    for (size_t i = 0; i < job->part_count; i++) {
        json_array_append_new(parts, part_json(list, &job->parts[i]));
    }
    const char *home = job->home != NO_SUBCLUSTER ? list->names.names[job->home] : NULL;
    return json_pack("{ss so so so so ss? so so sb sI sI so}", "id",
                     application_id_text(report->id).text, "name", json_text(job->name), "user",
                     json_text(report->user), "queue", json_text(report->queue), "type",
                     json_text(report->type), "state", yarn_state_name(report->state), "home",
                     json_text(home), "am_host", json_text(am_host_of(list->arena, report)),
                     "orphaned", job->orphaned, "containers", (json_int_t)job->containers,
                     "used_memory_mb", (json_int_t)job->memory_mb, "subclusters", parts);
}

/* Leaves only the matches in the list. */
static json_t *matches_json(struct search *search)
{
    struct job_list *list = &search->list;
    job_list_join(list);
    size_t total = 0;
    for (size_t i = 0; i < list->jobs.count; i++) {
        if (matches(search, &list->jobs.items[i])) {
            list->jobs.items[total++] = list->jobs.items[i];
        }
    }
    list->jobs.count = total;
    if (total > 1) {
        qsort(list->jobs.items, total, sizeof(*list->jobs.items), orphans_then_largest);
    }
    json_t *shown = json_array();
    for (size_t i = 0; i < MIN(total, search->limit); i++) {
        json_array_append_new(shown, job_json(list, &list->jobs.items[i]));
    }
    return json_pack("{so sI}", "applications", shown, "total", (json_int_t)total);
}

static void add_faults(json_t *json, const struct job_list *list)
{
    json_object_set_new(json, "unanswered",
                        job_list_faults_json(&list->names, list->asked, list->faults));
}

static json_t *build_jobs(void *context)
{
    struct search *search = context;
    json_t *json = matches_json(search);
    json_int_t orphaned = 0;
    for (size_t i = 0; i < search->list.jobs.count; i++) {
        orphaned += search->list.jobs.items[i].orphaned;
    }
    json_object_set_new(json, "orphaned", json_integer(orphaned));
    add_faults(json, &search->list);
    return json;
}

/* An RM's ACLs can hide applications, and its nodes do not count opportunistic containers. So both
 * are asked, and the larger count holds. It is -1 unless both have answered. */
static int64_t count_remaining(struct search *search)
{
    struct job_list *list = &search->list;
    const char **fault = &list->faults[search->subcluster];
    struct node_listing listing;
    if (search->nodes.error != NULL ||
        !codec_decode_node_listing(list->arena, search->nodes.result, &listing)) {
        *fault = *fault ?: search->nodes.error ?: "its list of nodes is malformed or too large";
        return -1;
    }
    int64_t on_nodes = 0;
    int64_t of_jobs = 0;
    for (size_t i = 0; i < listing.nodes.count; i++) {
        on_nodes += listing.nodes.items[i].containers;
    }
    for (size_t i = 0; i < list->jobs.count; i++) {
        of_jobs += list->jobs.items[i].containers;
    }
    return list->listed == 0 ? -1 : MAX(on_nodes, of_jobs);
}

static json_t *build_remaining(void *context)
{
    struct search *search = context;
    json_t *json = matches_json(search);
    json_object_set_new(json, "id", json_text(search->list.names.names[search->subcluster]));
    json_object_set_new(json, "containers", json_figure(count_remaining(search)));
    int64_t asked_at_ms =
        MIN(search->nodes.asked_at_ms, search->list.answers[search->subcluster].asked_at_ms);
    json_object_set_new(json, "asked_at_ms", json_figure(asked_at_ms ?: -1));
    json_object_set_new(json, "drain", search->drain);
    add_faults(json, &search->list);
    return json;
}

static void show_jobs(void *context)
{
    const struct search *search = context;
    inquiry_finish(search->inquiry, build_jobs, NULL);
}

static void show_remaining(void *context)
{
    struct search *search = context;
    json_t *drain = route_federation(search->request)->drains[search->subcluster];
    search->drain = json_deep_copy(drain) ?: json_null();
    inquiry_finish(search->inquiry, build_remaining, NULL);
}

static bool read_limit(const char *text, size_t *limit)
{
    enum { MOST_DIGITS = 9 };
    size_t digits = strspn(text, "0123456789");
    *limit = strtoul(text, NULL, 10);
    return digits > 0 && digits <= MOST_DIGITS && text[digits] == '\0';
}

static bool find_member(const struct view *view, const char *id, int *subcluster)
{
    *subcluster = subcluster_find(view->subclusters, id);
    return *subcluster != NO_SUBCLUSTER && subcluster_in(*subcluster, view->members);
}

/* A drain's route has its sub-cluster in the path, and takes no filter. Answers the request, and
 * gives NULL, if it fails. */
static struct search *start_search(struct http_request *request)
{
    struct search *search = arena_alloc(&request->arena, 1, sizeof(*search));
    *search = (struct search){.request = request, .subcluster = NO_SUBCLUSTER, .limit = SIZE_MAX};
    const char *limit = NULL;
    const char *subcluster = request->parameter;
    const struct route_argument arguments[] = {
        {"limit", &limit},       {"queue", &search->queue},   {"user", &search->user},
        {"name", &search->name}, {"subcluster", &subcluster},
    };
    if (!route_read_query(request, arguments, subcluster != NULL ? 1 : COUNT_OF(arguments))) {
        return NULL;
    }
    if (limit != NULL && !read_limit(limit, &search->limit)) {
        http_respond(request, reply_error(request, MHD_HTTP_BAD_REQUEST,
                                          "\"limit\" must be a whole number, such as 100"));
        return NULL;
    }
    const struct view *view = route_node(request)->transport->view;
    if (subcluster != NULL && !find_member(view, subcluster, &search->subcluster)) {
        http_respond(request, reply_error(request, MHD_HTTP_NOT_FOUND,
                                          "there is no sub-cluster \"%s\"", subcluster));
        return NULL;
    }
    search->inquiry = inquiry_start(route_inquiries(request), request, search);
    return search->inquiry != NULL ? search : NULL;
}

void route_get_jobs(struct http_request *request)
{
    const struct view *view = route_node(request)->transport->view;
    struct search *search = start_search(request);
    if (search != NULL) {
        search->list.with_queues = search->queue != NULL;
        job_list_ask(&search->list, search->inquiry, view, view->members, &request->arena);
        inquiry_await(search->inquiry, show_jobs);
    }
}

void route_get_drain(struct http_request *request)
{
    struct search *search = start_search(request);
    if (search != NULL) {
        job_list_ask(&search->list, search->inquiry, route_node(request)->transport->view,
                     subcluster_bit(search->subcluster), &request->arena);
        inquiry_list(search->inquiry, RM_LISTING_NODES, search->subcluster, &search->nodes);
        inquiry_await(search->inquiry, show_remaining);
    }
}
