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

struct run {
    struct cluster *cluster;
    const struct jobs_plan *plan;
    int64_t started;
    struct jobs_result result;
};

static void begin(struct run *run, struct slot *slot)
{
    struct am_job job = run->plan->job;
    job.seed = (uint64_t)++run->started;
    struct submission submission = {.name = "job", .queue = run->plan->queue, .max_attempts = 1};
    *slot = (struct slot){
        .id = cluster_submit(run->cluster, submission, "amrmsim"),
        .am = model_am_create(&job),
        .deadline = cluster_now(run->cluster) + run->plan->timeout_ms,
    };
}

static void end(struct run *run, struct slot *slot, const char *failure)
{
    struct am_status status = model_am_status(slot->am);
    for (size_t i = 0; i < status.grant_count; i++) {
        run->result.containers += status.grants[i].used;
        run->result.surplus += !status.grants[i].used;
    }
    if (failure == NULL) {
        run->result.finished++;
    } else {
        if (run->result.failed++ == 0) {
            error_set(&run->result.first_failure, "%s: %s", application_id_text(slot->id).text,
                      failure);
        }
        rm_kill(run->cluster->stations[0].rm, slot->id);
    }
    client_destroy(slot->client);
    model_am_destroy(slot->am);
    *slot = (struct slot){0};
}

static void connect_if_launched(struct run *run, struct slot *slot)
{
    struct arena arena = {0};
    struct client_options options = client_default_options();
    options.address = run->plan->address;
    options.token = rm_am_token(run->cluster->stations[0].rm, slot->id, &arena);
    if (options.token.identifier.size > 0) {
        slot->client = client_create(&run->cluster->loop, &options);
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

static void advance(struct run *run, struct slot *slot)
{
    int64_t now = cluster_now(run->cluster);
    if (now >= slot->deadline) {
        end(run, slot, "it ran out of time");
        return;
    }
    if (slot->client == NULL) {
        connect_if_launched(run, slot);
    }
    if (slot->client == NULL || slot->calling || now < slot->next_call) {
        return;
    }
    struct am_call call;
    if (model_am_next(slot->am, &call)) {
        slot->calling = true;
        slot->next_call = now + run->plan->heartbeat_ms;
        run->result.calls++;
        client_call(slot->client, call.method, call.argument, on_outcome, slot);
    } else {
        struct am_status status = model_am_status(slot->am);
        end(run, slot, status.state == AM_FAILED ? status.failure : NULL);
    }
}

struct jobs_result jobs_run(struct cluster *cluster, const struct jobs_plan *plan)
{
    struct run run = {.cluster = cluster, .plan = plan};
    size_t count = (size_t)(plan->at_once < plan->count ? plan->at_once : plan->count);
    struct slot *slots = alloc_zeroed(count, sizeof(*slots));
    int64_t start = cluster_now(cluster);
    while (run.result.finished + run.result.failed < plan->count && cluster_turn(cluster)) {
        for (size_t i = 0; i < count; i++) {
            if (slots[i].am == NULL && run.started < plan->count) {
                begin(&run, &slots[i]);
            }
            if (slots[i].am != NULL) {
                advance(&run, &slots[i]);
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (slots[i].am != NULL) {
            end(&run, &slots[i], "it was interrupted");
        }
    }
    free(slots);
    run.result.elapsed_ms = cluster_now(cluster) - start;
    return run.result;
}
