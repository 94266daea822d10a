#include "proxy/sim/demo/flow.h"

#define LABEL "batch"

enum { NODE_MB = 16 * 1024, NODE_VCORES = 16, CONTAINER_MB = 1024, TIMEOUT_MS = 600000 };

static const struct kind {
    const char *name;
    const char *user;
    const char *queue;
    const char *label;
    enum am_style style;
    int32_t containers;
    int32_t task_heartbeats;
    int64_t heartbeat_ms;
} kinds[FLOW_KINDS] = {
    {"nightly-backfill", "etl", "root.batch", LABEL, AM_PLAIN, 150, 9, 1000},
    {"search-index", "search", "root.batch", LABEL, AM_PLAIN, 60, 7, 1300},
    {"clickstream-rollup", "etl", "root.etl", NULL, AM_MAPREDUCE, 20, 8, 2300},
    {"churn-model", "science", "root.adhoc", NULL, AM_SPARK, 18, 0, 2900},
    {"log-compaction", "ops", "root.etl", NULL, AM_ONE_AT_A_TIME, 12, 9, 1700},
};

void flow_add_nodes(struct cluster_spec *spec, struct arena *arena)
{
    for (size_t i = 0; i < spec->subclusters.count; i++) {
        struct subcluster_spec *subcluster = &spec->subclusters.items[i];
        *ARRAY_PUSH(arena, subcluster->nodes) = (struct rm_node_spec){
            .host = arena_format(arena, "%s-" LABEL, subcluster->id),
            .rack = arena_format(arena, "/%s-" LABEL, subcluster->id),
            .label = LABEL,
            .memory_mb = NODE_MB,
            .vcores = NODE_VCORES,
        };
    }
}

void flow_start(struct flow *flow, struct cluster *cluster, const struct cluster_spec *spec,
                const struct address *address)
{
    *flow = (struct flow){0};
    for (size_t i = 0; i < FLOW_KINDS; i++) {
        const struct kind *kind = &kinds[i];
        struct jobs_plan plan = {
            .address = *address,
            .count = INT64_MAX,
            .at_once = 1,
            .submission = {.name = kind->name, .queue = kind->queue, .label = kind->label},
            .user = kind->user,
            .job = {.style = kind->style,
                    .containers = kind->containers,
                    .memory_mb = CONTAINER_MB,
                    .task_heartbeats = kind->task_heartbeats},
            .heartbeat_ms = kind->heartbeat_ms,
            .timeout_ms = TIMEOUT_MS,
        };
        jobs_use_hosts(&plan.job, spec, &flow->arena);
        flow->jobs[i] = jobs_start(cluster, &plan);
    }
}

void flow_advance(struct flow *flow)
{
    for (size_t i = 0; i < FLOW_KINDS; i++) {
        jobs_advance(flow->jobs[i]);
    }
}

void flow_stop(struct flow *flow)
{
    for (size_t i = 0; i < FLOW_KINDS; i++) {
        jobs_stop(flow->jobs[i]);
    }
    arena_free(&flow->arena);
}
