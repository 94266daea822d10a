#include "proxy/sim/demo/neighbours.h"

#include "common/base/alloc.h"
#include "common/yarn/uam_name.h"
#include "proxy/sim/model/am.h"

enum { SUBCLUSTERS = 3, TIMEOUT_MS = 60000 };

static const struct neighbour {
    const char *name;
    const char *user;
    const char *queue;
    size_t home;
    int64_t memory_mb;
    int32_t containers[SUBCLUSTERS];
} neighbours[] = {
    {"orders-to-warehouse", "etl", "root.etl", 1, 2048, {4, 12, 5}},
    {"fraud-scoring", "risk", "root.streaming", 1, 4096, {0, 6, 2}},
    {"feature-backfill", "science", "root.adhoc", 2, 2048, {0, 0, 7}},
    {"weekly-report", "finance", "root.etl", 2, 1024, {0, 3, 0}}, /* an orphan: it is not at its
                                                                     home */
};

/* Lets an AM that has been submitted at `rm` register, and get its containers. */
static bool obtain(struct cluster *cluster, struct rm *rm, struct application_id id,
                   const struct am_job *job, struct error *error)
{
    int64_t deadline = cluster_now(cluster) + TIMEOUT_MS;
    struct model_am *am = model_am_create(job);
    bool ok = true;
    while (ok && model_am_status(am).state == AM_ASKING) {
        struct arena arena = {0};
        struct rm_caller caller = {.token = rm_am_token(rm, id, &arena)};
        struct am_call call;
        if (caller.token.identifier.size > 0 && model_am_next(am, &call)) {
            struct outcome outcome =
                rm_call(rm, &caller, call.method, call.argument, cluster_now(cluster), &arena);
            model_am_take(am, &outcome);
        }
        arena_free(&arena);
        ok = (cluster_turn(cluster) || error_set(error, "interrupted")) &&
             (cluster_now(cluster) < deadline || error_set(error, "out of time"));
    }
    struct am_status status = model_am_status(am);
    ok = ok && (status.state != AM_FAILED || error_set(error, "%s", status.failure));
    model_am_destroy(am);
    return ok;
}

static bool start(struct cluster *cluster, const struct neighbour *neighbour, struct error *error)
{
    const struct rm_server *home = &cluster->rm_servers[neighbour->home];
    struct application_id id = rm_new_application(home->rm);
    const char *uam_name =
        uam_name_format(&cluster->arena, (struct uam_name){home->id, neighbour->name});
    for (size_t i = 0; i < SUBCLUSTERS; i++) {
        if (neighbour->containers[i] == 0) {
            continue;
        }
        struct rm *rm = cluster->rm_servers[i].rm;
        struct submission submission = {.id = id,
                                        .name = rm == home->rm ? neighbour->name : uam_name,
                                        .queue = neighbour->queue,
                                        .unmanaged = rm != home->rm};
        struct am_job job = {.style = AM_PLAIN,
                             .containers = neighbour->containers[i],
                             .memory_mb = neighbour->memory_mb};
        rm_submit(rm, &submission, neighbour->user, cluster_now(cluster));
        if (!obtain(cluster, rm, id, &job, error)) {
            return error_prefix(error, "the job %s", neighbour->name);
        }
    }
    return true;
}

bool neighbours_start(struct cluster *cluster, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(neighbours); i++) {
        ok = start(cluster, &neighbours[i], error);
    }
    return ok;
}
