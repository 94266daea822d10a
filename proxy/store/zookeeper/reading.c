/* Brings the mirror up to date, and gives the owner what it shows. */
#include "proxy/store/zookeeper/state.h"

static void fail(struct zookeeper *store, struct job *job, const char *why)
{
    last_view_failed(&store->view, why);
    job_fail(job, STORE_FAILED, "%s", why);
}

/* Most changes are the RMs' heartbeats, which leave the contents as they were. */
static void read_contents(struct zookeeper *store, struct job *job)
{
    json_decref(job->contents);
    job->contents = contents_read(mirror_records(&store->mirror), job->last, &job->faults);
    job->cache_text = json_equal(job->contents, job->last)
                          ? (struct bytes){0}
                          : last_view_cache_text(&job->arena, job->contents);
}

static void publish(struct zookeeper *store, struct job *job)
{
    struct error error;
    if (job->cache_text.size > 0 &&
        !last_view_replace(&store->view, job->contents, job->cache_text, &error)) {
        fail(store, job, error.message);
        return;
    }
    last_view_succeeded(&store->view, job->faults.message);
    if (job->after_reading != NULL) {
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
        json_decref(job->last);
        job->last = json_incref(store->view.contents);
        job_go_aside(job, read_contents, publish);
    }
}

void reading_refresh(struct zookeeper *store, struct job *job)
{
    mirror_retry_unread(&store->mirror);
    job_ask(job, BATCH_SYNC, "/");
    job->next = reading_follow;
}
