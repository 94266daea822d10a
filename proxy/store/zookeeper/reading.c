/* Brings the mirror up to date, and gives the owner what it shows. */
#include "proxy/store/zookeeper/state.h"

static void fail(struct zookeeper *store, struct job *job, const char *why)
{
    last_view_failed(&store->view, why);
    job_fail(job, STORE_FAILED, "%s", why);
}

static void read_contents(struct zookeeper *store, struct job *job)
{
    last_view_interpret(&job->reading, &job->arena, mirror_records(&store->mirror));
}

static void publish(struct zookeeper *store, struct job *job)
{
    struct error error;
    if (!last_view_publish(&store->view, &job->reading, &error)) {
        job_fail(job, STORE_FAILED, "%s", error.message);
    } else if (job->after_reading != NULL) {
        job->after_reading(store, job);
    }
}

static void take_answers(struct zookeeper *store, struct job *job)
{
    struct error error;
    if (mirror_take(&store->mirror, &job->answers, &error)) {
        reading_follow(store, job);
    } else {
        mirror_clear(&store->mirror);
        fail(store, job, error.message);
    }
}

void reading_follow(struct zookeeper *store, struct job *job)
{
    const struct mirror_folder *members = &store->mirror.folders[MIRROR_MEMBERS];
    store->outdated = false;
    mirror_ask(&store->mirror, &job->batch);
    if (job->batch.requests.count > 0) {
        job->next = take_answers;
    } else if (members->nodes == NULL) {
        fail(
            store, job,
            arena_format(&job->arena, "no ResourceManager has registered under %s", members->path));
    } else {
        json_decref(job->reading.last);
        job->reading.last = json_incref(store->view.contents);
        job_go_aside(job, read_contents, publish);
    }
}

void reading_refresh(struct zookeeper *store, struct job *job)
{
    mirror_retry_unread(&store->mirror);
    job_ask(job, BATCH_SYNC, "/");
    job->next = reading_follow;
}
