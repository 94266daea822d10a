/* The node's figures in Prometheus's text format. docs/metrics.md lists them. */
#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "proxy/admin/figures.h"
#include "proxy/admin/routes.h"
#include "proxy/http/json_text.h"

enum { BYTES_IN_MB = 1 << 20 };

/* The values of the metrics that have no label. */
enum total {
    APPLICATIONS,
    MEMORY_USED,
    MEMORY_BUDGET,
    SURPLUS,
    MOVED,
    GANGS,
    GANG_HELD,
    GANG_TIMEOUTS,
    GANG_GIVEN_BACK,
    POLICY_VERSION,
    STORE_HEALTHY,
    JOURNAL_HEALTHY,
    TOTALS
};

/* The values of those that have one for each sub-cluster, beyond the figures. */
enum { RM_FAILURES = FIGURE_COUNT, GRANTED, LOST_UAMS, ACTIVE, DRAINED, COLUMNS };

struct scrape {
    FILE *out;
    const struct counters *counters;
    const char *store_kind;
    struct bypass_status bypass;
    subcluster_set members;
    const char *labels[MAX_SUBCLUSTERS];
    double columns[MAX_SUBCLUSTERS][COLUMNS]; /* negative if not known */
    int64_t totals[TOTALS];
    queue_figures_array queues;
    string_array queue_labels;
};

struct metric {
    const char *name;
    const char *type;
    void (*write)(const struct scrape *scrape, const struct metric *metric);
    int value; /* which total, column or figure */
    const char *help;
};

static void write_total(const struct scrape *scrape, const struct metric *metric)
{
    fprintf(scrape->out, "%s %" PRId64 "\n", metric->name, scrape->totals[metric->value]);
}

static void write_column(const struct scrape *scrape, const struct metric *metric)
{
    FOR_EACH_SUBCLUSTER (s, scrape->members) {
        double value = scrape->columns[s][metric->value];
        if (value >= 0) {
            fprintf(scrape->out, "%s{%s} %.0f\n", metric->name, scrape->labels[s], value);
        }
    }
}

static void write_queue_applications(const struct scrape *scrape, const struct metric *metric)
{
    for (size_t i = 0; i < scrape->queues.count; i++) {
        fprintf(scrape->out, "%s{%s} %" PRId64 "\n", metric->name, scrape->queue_labels.items[i],
                scrape->queues.items[i].applications);
    }
}

static void write_queue_wanted(const struct scrape *scrape, const struct metric *metric)
{
    for (size_t i = 0; i < scrape->queues.count; i++) {
        fprintf(scrape->out, "%s{%s} %" PRId64 "\n", metric->name, scrape->queue_labels.items[i],
                scrape->queues.items[i].wanted);
    }
}

/* A queue has no series for a sub-cluster that it does not use. */
static void write_queue_column(const struct scrape *scrape, const struct metric *metric)
{
    for (size_t i = 0; i < scrape->queues.count; i++) {
        FOR_EACH_SUBCLUSTER (s, scrape->members) {
            const int64_t *sums = scrape->queues.items[i].of[s];
            if (sums[FIGURE_APPLICATIONS] + sums[FIGURE_PENDING] + sums[FIGURE_CONTAINERS] > 0) {
                fprintf(scrape->out, "%s{%s,%s} %" PRId64 "\n", metric->name,
                        scrape->queue_labels.items[i], scrape->labels[s], sums[metric->value]);
            }
        }
    }
}

static void write_refused(const struct scrape *scrape, const struct metric *metric)
{
    /* Each is the name of the event in the log. */
    static const char *const reasons[REFUSAL_KIND_COUNT] = {
        [REFUSAL_OF_ASK] = "ask_refused",
        [REFUSAL_OF_REQUEST] = "request_rejected",
        [REFUSAL_OF_CALL] = "allocate_refused",
    };
    for (int kind = 0; kind < REFUSAL_KIND_COUNT; kind++) {
        fprintf(scrape->out, "%s{reason=\"%s\"} %" PRId64 "\n", metric->name, reasons[kind],
                scrape->counters->refused[kind]);
    }
}

static void write_build(const struct scrape *scrape, const struct metric *metric)
{
    fprintf(scrape->out, "%s{version=\"%s\"} 1\n", metric->name, PACKAGE_VERSION);
}

static void write_store(const struct scrape *scrape, const struct metric *metric)
{
    fprintf(scrape->out, "%s{kind=\"%s\"} 1\n", metric->name, scrape->store_kind);
}

static void write_bypassing(const struct scrape *scrape, const struct metric *metric)
{
    fprintf(scrape->out, "%s{state=\"running\"} %" PRId64 "\n", metric->name,
            scrape->bypass.running);
    fprintf(scrape->out, "%s{state=\"ended\"} %" PRId64 "\n", metric->name, scrape->bypass.ended);
}

static void write_am_calls(const struct scrape *scrape, const struct metric *metric)
{
    static const char *const results[CALL_RESULT_COUNT] = {
        [CALL_OK] = "ok", [CALL_EXCEPTION] = "exception", [CALL_ABANDONED] = "abandoned"};
    for (enum method method = 0; method < METHOD_COUNT; method++) {
        for (int result = 0; method_is_master(method) && result < CALL_RESULT_COUNT; result++) {
            fprintf(scrape->out, "%s{method=\"%s\",result=\"%s\"} %" PRId64 "\n", metric->name,
                    method_name(method), results[result],
                    scrape->counters->am_calls[method][result]);
        }
    }
}

static void write_latency(const struct scrape *scrape, const struct metric *metric)
{
    const struct counters *counters = scrape->counters;
    int64_t count = 0;
    for (size_t i = 0; i < LATENCY_BOUND_COUNT; i++) {
        count += counters->latencies[i];
        fprintf(scrape->out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", metric->name,
                counters_latency_bounds[i], count);
    }
    count += counters->latencies[LATENCY_BOUND_COUNT];
    fprintf(scrape->out, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n", metric->name, count);
    fprintf(scrape->out, "%s_sum %.6f\n", metric->name, counters->latency_seconds);
    fprintf(scrape->out, "%s_count %" PRId64 "\n", metric->name, count);
}

static void write_rm_calls(const struct scrape *scrape, const struct metric *metric)
{
    FOR_EACH_SUBCLUSTER (s, scrape->members) {
        for (enum method method = 0; method < METHOD_COUNT; method++) {
            int64_t count = scrape->counters->rm_calls[s][method];
            if (count > 0 || method == METHOD_ALLOCATE) {
                fprintf(scrape->out, "%s{%s,method=\"%s\"} %" PRId64 "\n", metric->name,
                        scrape->labels[s], method_name(method), count);
            }
        }
    }
}

static const struct metric metrics[] = {
    {"amrmproxy_build_info", "gauge", write_build, 0, "The daemon's version, as a label."},
    {"amrmproxy_am_calls_total", "counter", write_am_calls, 0, "Calls of AMs, by how they ended."},
    {"amrmproxy_allocate_duration_seconds", "histogram", write_latency, 0,
     "How long AMs waited for the answer to allocate."},
    {"amrmproxy_rm_calls_total", "counter", write_rm_calls, 0, "Calls to RMs for applications."},
    {"amrmproxy_rm_failures_total", "counter", write_column, RM_FAILURES,
     "Calls to RMs that ended in an exception or without a reply."},
    {"amrmproxy_granted_containers_total", "counter", write_column, GRANTED,
     "Containers that RMs granted, surplus included."},
    {"amrmproxy_surplus_containers_total", "counter", write_total, SURPLUS,
     "Granted containers that were released as the AM no longer asked for them."},
    {"amrmproxy_refused_asks_total", "counter", write_refused, 0,
     "Asks that no RM takes, rejected SchedulingRequests, and refused allocate calls."},
    {"amrmproxy_lost_unmanaged_ams_total", "counter", write_column, LOST_UAMS,
     "Unmanaged AMs that were ended, rejected or forgotten while their application ran."},
    {"amrmproxy_moved_containers_total", "counter", write_total, MOVED,
     "Pending containers that left a sub-cluster that granted none in time."},
    {"amrmproxy_gang_timeouts_total", "counter", write_total, GANG_TIMEOUTS,
     "Times that a gang was not whole within its timeout."},
    {"amrmproxy_gang_given_back_containers_total", "counter", write_total, GANG_GIVEN_BACK,
     "Containers that were held for a gang, and then released."},
    {"amrmproxy_waiting_gangs", "gauge", write_total, GANGS,
     "Applications on this node that wait for a gang."},
    {"amrmproxy_gang_held_containers", "gauge", write_total, GANG_HELD,
     "Containers that are held for gangs which are not whole yet."},
    {"amrmproxy_bypassing_ams_total", "counter", write_bypassing, 0,
     "AMs on this node that have never called the daemon, by their state when that was noticed."},
    {"amrmproxy_applications", "gauge", write_total, APPLICATIONS, "Applications on this node."},
    {"amrmproxy_memory_used_bytes", "gauge", write_total, MEMORY_USED,
     "The memory that this node's applications count against the budget."},
    {"amrmproxy_memory_budget_bytes", "gauge", write_total, MEMORY_BUDGET,
     "The memory that they may take together."},
    {"amrmproxy_subcluster_applications", "gauge", write_column, FIGURE_APPLICATIONS,
     "Applications on this node that use the sub-cluster."},
    {"amrmproxy_pending_containers", "gauge", write_column, FIGURE_PENDING,
     "Containers that are asked of the sub-cluster and not yet granted."},
    {"amrmproxy_containers", "gauge", write_column, FIGURE_CONTAINERS,
     "Containers that this node's applications hold in the sub-cluster."},
    {"amrmproxy_queue_applications", "gauge", write_queue_applications, 0,
     "The queue's applications on this node."},
    {"amrmproxy_queue_wanted_containers", "gauge", write_queue_wanted, 0,
     "Containers that the AMs of the queue on this node wait for."},
    {"amrmproxy_queue_subcluster_applications", "gauge", write_queue_column, FIGURE_APPLICATIONS,
     "The queue's applications on this node that use the sub-cluster."},
    {"amrmproxy_queue_pending_containers", "gauge", write_queue_column, FIGURE_PENDING,
     "Containers that are asked of the sub-cluster for the queue, and not yet granted."},
    {"amrmproxy_queue_containers", "gauge", write_queue_column, FIGURE_CONTAINERS,
     "Containers that the queue's applications on this node hold in the sub-cluster."},
    {"amrmproxy_headroom_bytes", "gauge", write_column, FIGURE_HEADROOM_MB,
     "The most memory that the sub-cluster offers any application on this node."},
    {"amrmproxy_subcluster_up", "gauge", write_column, FIGURE_UP,
     "Whether the sub-cluster's RM answers this node's applications."},
    {"amrmproxy_subcluster_active", "gauge", write_column, ACTIVE,
     "Whether the sub-cluster takes new asks."},
    {"amrmproxy_subcluster_drained", "gauge", write_column, DRAINED,
     "Whether a drain is in force."},
    {"amrmproxy_policy_version", "gauge", write_total, POLICY_VERSION,
     "The version of the policies that this node follows."},
    {"amrmproxy_store_info", "gauge", write_store, 0, "Where the policies are kept."},
    {"amrmproxy_store_healthy", "gauge", write_total, STORE_HEALTHY,
     "Whether the store can be read, and is valid."},
    {"amrmproxy_journal_healthy", "gauge", write_total, JOURNAL_HEALTHY,
     "Whether the journal can be written."},
};

static const char *format_label(const char *name, const char *value, struct arena *arena)
{
    json_t *utf8 = json_text(value);
    char *escaped = arena_alloc(arena, json_string_length(utf8) + 1, 2);
    char *to = escaped;
    for (const char *from = json_string_value(utf8); *from != '\0'; from++) {
        if (*from == '\\' || *from == '"' || *from == '\n') {
            *to++ = '\\';
        }
        *to++ = (char)(*from == '\n' ? 'n' : *from);
    }
    json_decref(utf8);
    return arena_format(arena, "%s=\"%s\"", name, escaped);
}

static void gather(struct scrape *scrape, const struct node *node, struct arena *arena)
{
    const struct view *view = node->transport->view;
    struct figures figures;
    figures_take(node, &figures);
    const struct federation *federation = node->federation;
    const struct counters *counters = scrape->counters = table_counters(node->table);
    scrape->store_kind = federation->store->operations->kind;
    scrape->bypass = bypass_status(node->bypass);
    scrape->members = view->members;
    scrape->totals[APPLICATIONS] = (int64_t)figures.applications;
    scrape->totals[MEMORY_USED] = (int64_t)counters->memory_used;
    scrape->totals[MEMORY_BUDGET] = (int64_t)counters->memory_budget;
    scrape->totals[SURPLUS] = counters->surplus;
    scrape->totals[MOVED] = counters->moved;
    scrape->totals[GANGS] = figures.gangs;
    scrape->totals[GANG_HELD] = figures.held_for_gangs;
    scrape->totals[GANG_TIMEOUTS] = counters->gang_timeouts;
    scrape->totals[GANG_GIVEN_BACK] = counters->given_back;
    scrape->totals[POLICY_VERSION] = federation->version;
    scrape->totals[STORE_HEALTHY] =
        federation->store->operations->health(federation->store).healthy;
    scrape->totals[JOURNAL_HEALTHY] = table_journal_is_healthy(node->table);
    FOR_EACH_SUBCLUSTER (s, view->members) {
        double *columns = scrape->columns[s];
        scrape->labels[s] = format_label("subcluster", view->subclusters->names[s], arena);
        for (int figure = 0; figure < FIGURE_COUNT; figure++) {
            columns[figure] = (double)figures.of[s][figure];
        }
        columns[FIGURE_HEADROOM_MB] *= BYTES_IN_MB;
        columns[RM_FAILURES] = (double)counters->rm_failures[s];
        columns[GRANTED] = (double)counters->granted[s];
        columns[LOST_UAMS] = (double)counters->lost_uams[s];
        columns[ACTIVE] = subcluster_in(s, view->active);
        columns[DRAINED] = federation->drains[s] != NULL;
    }
    scrape->queues = figures_take_queues(node, arena);
    for (size_t i = 0; i < scrape->queues.count; i++) {
        const char *label = format_label("queue", scrape->queues.items[i].name, arena);
        *ARRAY_PUSH(arena, scrape->queue_labels) = label;
    }
}

void route_get_metrics(struct http_request *request)
{
    char *text;
    size_t size;
    struct scrape scrape = {.out = open_memstream(&text, &size)};
    if (scrape.out == NULL) {
        abort(); /* out of memory, as in alloc.h */
    }
    gather(&scrape, route_node(request), &request->arena);
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        fprintf(scrape.out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
                metric->name, metric->type);
        metric->write(&scrape, metric);
    }
    fclose(scrape.out);
    http_respond(request,
                 (struct http_reply){.status = MHD_HTTP_OK,
                                     .content_type = "text/plain; version=0.0.4; charset=utf-8",
                                     .body = {(const uint8_t *)text, size}});
    free(text);
}
