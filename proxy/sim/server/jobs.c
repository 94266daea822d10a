#include "proxy/sim/server/jobs.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/net/client.h"

/* A place for one running job. It is free while `am` is NULL. */
struct slot {
    struct application_id id;
    struct model_am *am;
    struct client *client; /* NULL until home has launched the AM */
    bool calling;
    int64_t next_call;
    int64_t deadline;
};

struct jobs {
    struct cluster *cluster;
    struct jobs_plan plan;
    struct slot *slots;
    size_t slot_count;
    int64_t start_time;
    int64_t started;
    struct jobs_result result;
};

static void begin(struct jobs *jobs, struct slot *slot)
{
    struct am_job job = jobs->plan.job;
    job.seed = (uint64_t)++jobs->started;
    struct submission submission = jobs->plan.submission;
    submission.max_attempts = 1;
    *slot = (struct slot){
        .id = cluster_submit(jobs->cluster, submission, jobs->plan.user),
        .am = model_am_create(&job),
        .deadline = cluster_now(jobs->cluster) + jobs->plan.timeout_ms,
    };
}

static void end(struct jobs *jobs, struct slot *slot, const char *failure)
{
    struct am_status status = model_am_status(slot->am);
    for (size_t i = 0; i < status.grant_count; i++) {
        jobs->result.containers += status.grants[i].used;
        jobs->result.surplus += !status.grants[i].used;
    }
    if (failure == NULL) {
        jobs->result.finished++;
    } else {
        if (jobs->result.failed++ == 0) {
            error_set(&jobs->result.first_failure, "%s: %s", application_id_text(slot->id).text,
                      failure);
        }
        rm_kill(jobs->cluster->rm_servers[0].rm, slot->id);
    }
    client_destroy(slot->client);
    model_am_destroy(slot->am);
    *slot = (struct slot){0};
}

static void connect_if_launched(struct jobs *jobs, struct slot *slot)
{
    struct arena arena = {0};
    struct client_options options = client_default_options();
    options.address = jobs->plan.address;
    options.token = rm_am_token(jobs->cluster->rm_servers[0].rm, slot->id, &arena);
    if (options.token.identifier.size > 0) {
        slot->client = client_create(&jobs->cluster->loop, &options);
    }
    arena_free(&arena);
}

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct slot *slot = context;
    slot->calling = false;
    model_am_take(slot->am, outcome);
    if (model_am_status(slot->am).state == AM_SATISFIED) {
        model_am_finish(slot->am);
    }
}

static void advance(struct jobs *jobs, struct slot *slot)
{
    int64_t now = cluster_now(jobs->cluster);
    if (now >= slot->deadline) {
        end(jobs, slot, "it ran out of time");
        return;
    }
    if (slot->client == NULL) {
        connect_if_launched(jobs, slot);
    }
    if (slot->client == NULL || slot->calling || now < slot->next_call) {
        return;
    }
    struct am_call call;
    if (model_am_next(slot->am, &call)) {
        slot->calling = true;
        slot->next_call = now + jobs->plan.heartbeat_ms;
        jobs->result.calls++;
        client_call(slot->client, call.method, call.argument, on_outcome, slot);
    } else {
        struct am_status status = model_am_status(slot->am);
        end(jobs, slot, status.state == AM_FAILED ? status.failure : NULL);
    }
}

void jobs_use_hosts(struct am_job *job, const struct cluster_spec *spec, struct arena *arena)
{
    ARRAY(struct am_host) hosts = {0};
    for (size_t i = 0; i < spec->subclusters.count; i++) {
        const struct subcluster_spec *subcluster = &spec->subclusters.items[i];
        for (size_t n = 0; n < subcluster->nodes.count; n++) {
            const struct rm_node_spec *node = &subcluster->nodes.items[n];
            if (node->label == NULL || *node->label == '\0') {
                *ARRAY_PUSH(arena, hosts) = (struct am_host){node->host, node->rack};
            }
        }
    }
    job->hosts = hosts.items;
    job->host_count = hosts.count;
}

struct jobs *jobs_start(struct cluster *cluster, const struct jobs_plan *plan)
{
    struct jobs *jobs = alloc_zeroed(1, sizeof(*jobs));
    *jobs = (struct jobs){.cluster = cluster, .plan = *plan, .start_time = cluster_now(cluster)};
    jobs->slot_count = (size_t)(plan->at_once < plan->count ? plan->at_once : plan->count);
    jobs->slots = alloc_zeroed(jobs->slot_count, sizeof(*jobs->slots));
    return jobs;
}

bool jobs_advance(struct jobs *jobs)
{
    for (size_t i = 0; i < jobs->slot_count; i++) {
        struct slot *slot = &jobs->slots[i];
        if (slot->am == NULL && jobs->started < jobs->plan.count) {
            begin(jobs, slot);
        }
        if (slot->am != NULL) {
            advance(jobs, slot);
        }
    }
    return jobs->result.finished + jobs->result.failed < jobs->plan.count;
}

struct jobs_result jobs_stop(struct jobs *jobs)
{
    for (size_t i = 0; i < jobs->slot_count; i++) {
        if (jobs->slots[i].am != NULL) {
            end(jobs, &jobs->slots[i], "it was interrupted");
        }
    }
    struct jobs_result result = jobs->result;
    result.elapsed_ms = cluster_now(jobs->cluster) - jobs->start_time;
    free(jobs->slots);
    free(jobs);
    return result;
}
