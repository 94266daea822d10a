/* The routes about one application of any node: what each RM has of it, and what the daemon on its
 * AM's node says. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/codec/codec.h"
#include "common/yarn/uam_name.h"
#include "proxy/admin/job_list.h"
#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

enum { MAX_CONTAINERS_SHOWN = 10 * 1000 };

/* The application at one RM. */
struct place {
    struct rm_answer report_answer;
    struct rm_answer containers_answer;
    struct report report; /* its state is 0 if the RM gave none */
    const char *user;     /* in whose name the RM is asked, or NULL for the daemon's */
    bool listed;          /* its containers have been asked for */
    const char *am_node;
};

struct explanation {
    struct http_request *request;
    struct inquiry *inquiry;
    struct application_id id;
    bool only_reports;
    struct subcluster_names names; /* borrowed */
    subcluster_set members;
    struct place places[MAX_SUBCLUSTERS];
    const char *faults[MAX_SUBCLUSTERS];
    int home; /* or NO_SUBCLUSTER */
    json_t *json;
};

static void ask_for_report(struct explanation *job, int subcluster)
{
    struct place *place = &job->places[subcluster];
    struct application_request question = {.id = job->id};
    struct rm_call call = {
        .subcluster = subcluster,
        .method = METHOD_REPORT,
        .argument = codec_encode_application_request(&job->request->arena, &question),
        .user = place->user,
    };
    inquiry_ask(job->inquiry, &call, &place->report_answer);
}

/* A failure leaves an earlier report as it is. */
static void read_report(struct explanation *job, int subcluster)
{
    struct place *place = &job->places[subcluster];
    const struct rm_answer *answer = &place->report_answer;
    struct report report;
    if (answer->error != NULL) {
        job->faults[subcluster] = answer->no_such_application ? NULL : answer->error;
    } else if (codec_decode_report(&job->request->arena, answer->result, &report)) {
        place->report = report;
    } else {
        job->faults[subcluster] = "the RM's answer is not a report";
    }
}

static json_t *container_json(const struct container_report *report, const char *subcluster)
{
    const struct container *container = &report->container;
    return json_pack("{ss so so si sI si so}", "container", container_id_text(container->id).text,
                     "subcluster", json_text(subcluster), "host", json_text(container->host),
                     "priority", container->priority, "memory_mb",
                     (json_int_t)container->resource.memory_mb, "vcores",
                     container->resource.vcores, "log_url", json_text(report->log_url));
}

static int by_id(const void *first, const void *second)
{
    const struct container_id *a = &((const struct container_report *)first)->container.id;
    const struct container_id *b = &((const struct container_report *)second)->container.id;
    return b->attempt.number - a->attempt.number
               ?: (a->number > b->number) - (a->number < b->number);
}

/* A report has only the host that the AM claims. Its node is that of its attempt's first container.
 */
static void add_containers(struct explanation *job, int subcluster, json_t *all)
{
    struct place *place = &job->places[subcluster];
    const struct rm_answer *answer = &place->containers_answer;
    struct container_reports listing;
    if (answer->error != NULL ||
        !codec_decode_container_reports(&job->request->arena, answer->result, &listing)) {
        job->faults[subcluster] = answer->error ?: "its containers are malformed or too many";
        return;
    }
    if (listing.reports.count == 0) {
        return;
    }
    struct container_report *reports = listing.reports.items;
    qsort(reports, listing.reports.count, sizeof(*reports), by_id);
    if (!place->report.unmanaged && reports->container.id.attempt.number == place->report.attempt) {
        place->am_node = arena_string(&job->request->arena, reports->container.host);
    }
    for (size_t i = 0;
         all != NULL && i < listing.reports.count && json_array_size(all) < MAX_CONTAINERS_SHOWN;
         i++) {
        json_array_append_new(all, container_json(&reports[i], job->names.names[subcluster]));
    }
}

static json_t *usage_figure(const struct report *report, int64_t value)
{
    bool is_known = report->attempt > 0;
    return is_known ? json_integer(MAX(value, 0)) : json_null();
}

static json_t *report_json(const struct explanation *job, int subcluster)
{
    const struct report *report = &job->places[subcluster].report;
    return json_pack(
        "{so ss? sb so so so so so so so so}", "subcluster",
        json_text(job->names.names[subcluster]), "state", yarn_state_name(report->state),
        "unmanaged", report->unmanaged, "host", json_text(report->host ?: ""), "am_node",
        json_text(job->places[subcluster].am_node), "diagnostics",
        json_text(report->diagnostics ?: ""), "error", json_text(job->faults[subcluster]),
        "containers", usage_figure(report, report->usage.containers), "used_memory_mb",
        usage_figure(report, report->usage.memory_mb), "memory_seconds",
        usage_figure(report, report->usage.memory_seconds), "vcore_seconds",
        usage_figure(report, report->usage.vcore_seconds));
}

/* What home says of the job, or failing that an unmanaged AM's RM; and the sums. */
static json_t *summary_json(struct explanation *job)
{
    const struct report *best = &(struct report){0};
    json_int_t memory_seconds = 0;
    json_int_t vcore_seconds = 0;
    FOR_EACH_SUBCLUSTER (s, job->members) {
        const struct report *report = &job->places[s].report;
        /* The RM's stand-in for hidden figures can hold those of another application. */
        if (report->attempt > 0) {
            memory_seconds += MAX(report->usage.memory_seconds, 0);
            vcore_seconds += MAX(report->usage.vcore_seconds, 0);
        }
        if (report->state != 0 && job->home == NO_SUBCLUSTER) {
            best = report;
            job->home = uam_name_is_a_proxys(report) ? NO_SUBCLUSTER : s;
        }
    }
    bool has_home = job->home != NO_SUBCLUSTER;
    const char *name = best->name;
    if (!has_home && name != NULL) {
        name = uam_name_parse(&job->request->arena, name).job ?: name;
    }
    return json_pack("{ss so so so ss? so so sI sI}", "id", application_id_text(job->id).text,
                     "name", json_text(name), "user", json_text(best->user), "queue",
                     json_text(best->queue), "state",
                     has_home ? yarn_state_name(best->state) : NULL, "home",
                     json_text(has_home ? job->names.names[job->home] : NULL), "am_node",
                     json_text(has_home ? job->places[job->home].am_node : NULL), "memory_seconds",
                     memory_seconds, "vcore_seconds", vcore_seconds);
}

static json_t *build(void *context)
{
    struct explanation *job = context;
    json_t *containers = job->only_reports ? NULL : json_array();
    json_t *reports = json_array();
    FOR_EACH_SUBCLUSTER (s, job->members) {
        if (job->places[s].listed) {
            add_containers(job, s, containers);
        }
        json_array_append_new(reports, report_json(job, s));
    }
    json_t *json = json_pack("{so}", "reports", reports);
    if (!job->only_reports) {
        json_object_update_new(json, summary_json(job));
        json_object_set_new(json, "containers", containers);
        json_object_set_new(json, "unanswered",
                            job_list_faults_json(&job->names, job->members, job->faults));
    }
    return json;
}

static void reply(struct explanation *job, json_t *application, const char *daemon,
                  const char *why_not, bool unreachable)
{
    json_object_update_new(job->json,
                           json_pack("{sO? so so sb}", "application", application, "daemon",
                                     json_text(daemon), "node_error", json_text(why_not),
                                     "node_unreachable", unreachable));
    route_reply_large(job->request, job->json);
}

static void take_nodes_word(void *context, const struct peer_answer *answer)
{
    struct explanation *job = context;
    struct arena *arena = &job->request->arena;
    const struct place *home = job->home != NO_SUBCLUSTER ? &job->places[job->home] : NULL;
    const char *node = home != NULL && home->am_node != NULL ? home->am_node : "this node";
    const char *why_not = NULL;
    if (answer->error != NULL) {
        why_not = arena_format(arena, "the daemon on the AM's node, %s, cannot be asked: %s", node,
                               answer->error);
    } else if (answer->silent_since != NULL) {
        why_not = arena_format(arena,
                               "the AM has run on %s since %s, and has never called the daemon "
                               "there; run amrmproxyctl doctor on that node",
                               node, answer->silent_since);
    } else if (answer->application == NULL) {
        why_not = arena_format(arena, "the AM on %s has not called the daemon there; it %s", node,
                               home != NULL && home->report.state == YARN_RUNNING
                                   ? "may be calling the RM directly"
                                   : "may still be starting");
    }
    reply(job, answer->application, answer->address, why_not, answer->error != NULL);
}

/* An application whose AM does not run has no daemon: its RMs' word is the whole answer. */
static void ask_its_node(void *context, json_t *built)
{
    struct explanation *job = context;
    struct peers *peers = ((struct admin *)job->request->context)->peers;
    job->json = built;
    struct peer_answer own = peers_answer_here(peers, job->id, &job->request->arena);
    const struct place *home = job->home != NO_SUBCLUSTER ? &job->places[job->home] : NULL;
    if (own.application != NULL || own.silent_since != NULL) {
        take_nodes_word(job, &own);
        json_decref(own.application);
    } else if (home == NULL) {
        reply(job, NULL, NULL, "it is not on this node, and no RM says that it is its home", false);
    } else if (home->am_node != NULL) {
        peers_ask(peers, home->am_node, job->id, take_nodes_word, job);
    } else if (home->report.state == YARN_RUNNING && !home->report.unmanaged) {
        reply(job, NULL, NULL, "its RM has not told which node the AM is on", false);
    } else {
        reply(job, NULL, NULL, NULL, false);
    }
}

static void finish(void *context)
{
    const struct explanation *job = context;
    inquiry_finish(job->inquiry, build, job->only_reports ? NULL : ask_its_node);
}

static void ask_for_containers(void *context)
{
    struct explanation *job = context;
    FOR_EACH_SUBCLUSTER (s, job->members) {
        struct place *place = &job->places[s];
        if (place->user != NULL) {
            read_report(job, s);
        }
        const struct report *report = &place->report;
        place->listed = report->usage.containers > 0 && !(job->only_reports && report->unmanaged);
        if (place->listed) {
            struct attempt_id attempt = {job->id, report->attempt};
            struct rm_call call = {
                .subcluster = s,
                .method = METHOD_CONTAINERS,
                .argument = codec_encode_attempt_request(&job->request->arena, attempt),
                .user = place->user,
            };
            inquiry_ask(job->inquiry, &call, &place->containers_answer);
        }
    }
    inquiry_await(job->inquiry, finish);
}

/* An RM with ACLs shows the details only to some users, the owner among them. */
static void ask_as_owner_where_hidden(void *context)
{
    struct explanation *job = context;
    FOR_EACH_SUBCLUSTER (s, job->members) {
        struct place *place = &job->places[s];
        read_report(job, s);
        if (job_list_is_hidden(&place->report)) {
            place->user = place->report.user;
            ask_for_report(job, s);
        }
    }
    inquiry_await(job->inquiry, ask_for_containers);
}

static void start(struct http_request *request, bool only_reports)
{
    const struct view *view = route_node(request)->transport->view;
    struct explanation *job = arena_alloc(&request->arena, 1, sizeof(*job));
    if (!route_read_application_id(request, &job->id)) {
        return;
    }
    struct inquiry *inquiry = inquiry_start(route_inquiries(request), request, job);
    if (inquiry == NULL) {
        return;
    }
    job->request = request;
    job->inquiry = inquiry;
    job->only_reports = only_reports;
    job->names = *view->subclusters;
    job->members = view->members;
    job->home = NO_SUBCLUSTER;
    FOR_EACH_SUBCLUSTER (s, job->members) {
        ask_for_report(job, s);
    }
    inquiry_await(inquiry, ask_as_owner_where_hidden);
}

void route_get_explanation(struct http_request *request)
{
    start(request, false);
}

void route_get_reports(struct http_request *request)
{
    start(request, true);
}
