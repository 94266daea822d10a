#include "proxy/store/zookeeper/reading.h"

#include "proxy/store/zookeeper/contents.h"
#include "proxy/store/zookeeper/jobs.h"

/* An empty `fault` is good health. */
static void set_health(struct zookeeper *store, const char *fault)
{
    bool healthy = fault[0] == '\0';
    const char *message = healthy ? "the last read of ZooKeeper succeeded" : fault;
    /* An outage is logged once, though each attempt may name another server. */
    if (strcmp(message, store->health.message) != 0 && store->failures == 0) {
        log_event(store->options.log, healthy ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
                  healthy ? "store_healthy" : "store_unhealthy", "%s", message);
    }
    store->healthy = healthy;
    error_set(&store->health, "%s", message);
}

void reading_failed(struct zookeeper *store, const char *why)
{
    struct error fault;
    error_set(&fault, "%s; %s", why,
              store->contents != NULL ? "the last good view is in use" : "there is no view yet");
    set_health(store, fault.message);
    jobs_back_off(store);
}

static bool read_member(json_t *json, struct store_member *member, struct error *error)
{
    const char *scheduler = NULL;
    const char *client = NULL;
    if (json_unpack(json, "{ss ss ss}", "state", &member->state, "scheduler_address", &scheduler,
                    "client_address", &client) != 0) {
        return error_set(error, "the sub-cluster \"%s\" is incomplete", member->id);
    }
    /* An RM is new from the moment that it takes over until its first heartbeat. */
    member->active =
        strcmp(member->state, "SC_RUNNING") == 0 || strcmp(member->state, "SC_NEW") == 0;
    return address_parse(&member->address.scheduler, scheduler, error) &&
           address_parse(&member->address.client, client, error);
}

/* If the owner takes them, they are the store's contents from then on. */
static bool offer(struct zookeeper *store, json_t *contents, struct error *error)
{
    struct arena arena = {0};
    json_t *listed = json_object_get(contents, "members");
    struct store_member *members = arena_alloc(&arena, json_object_size(listed), sizeof(*members));
    struct store_snapshot snapshot = {
        .version = json_integer_value(json_object_get(contents, "version")),
        .queues = json_object_get(contents, "queues"),
        .tiers = json_object_get(contents, "tiers"),
        .drains = json_object_get(contents, "drains"),
        .has_members = true,
        .members = members,
    };
    bool taken = (json_is_object(snapshot.queues) && json_is_object(snapshot.drains)) ||
                 error_set(error, "the view is incomplete");
    const char *id;
    json_t *member;
    json_object_foreach (listed, id, member) {
        members[snapshot.member_count].id = id;
        taken = taken && read_member(member, &members[snapshot.member_count++], error);
    }
    if (taken) {
        unregistered_follow(store->unregistered, members, snapshot.member_count);
    }
    taken = taken && store->options.apply(store->options.context, &snapshot, error);
    if (taken && contents != store->contents) {
        json_decref(store->contents);
        store->contents = json_incref(contents);
    }
    arena_free(&arena);
    return taken;
}

void reading_offer_again(void *context)
{
    struct zookeeper *store = context;
    offer(store, store->contents, &(struct error){0});
}

void reading_resume(struct zookeeper *store)
{
    struct error error;
    json_t *contents = cache_load(store->cache, store->options.log);
    if (contents != NULL && !offer(store, contents, &error)) {
        log_event(store->options.log, LOG_LEVEL_WARNING, "store_cache_failed",
                  "the view of the last run is not used: %s", error.message);
    }
    json_decref(contents);
    error_set(&store->health, "ZooKeeper has not answered yet%s",
              store->contents != NULL ? "; the last good view is in use" : "");
}

static void fail(struct zookeeper *store, struct job *job, const char *why)
{
    reading_failed(store, why);
    job_fail(job, STORE_FAILED, "%s", why);
}

/* Most changes are the RMs' heartbeats, which leave the contents as they were. */
static void read_contents(struct zookeeper *store, struct job *job)
{
    json_decref(job->contents);
    job->contents = contents_read(&store->mirror, job->last, &job->faults);
    job->cache_text = json_equal(job->contents, job->last) ? (struct bytes){0}
                                                           : cache_text(&job->arena, job->contents);
}

static void publish(struct zookeeper *store, struct job *job)
{
    struct error error;
    if (job->cache_text.size > 0) {
        if (!offer(store, job->contents, &error)) {
            fail(store, job, error.message);
            return;
        }
        state_file_save(store->cache, job->cache_text);
    }
    store->failures = 0;
    store->retry_at = 0;
    set_health(store, job->faults.message);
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
        job->last = json_incref(store->contents);
        job_go_aside(job, read_contents, publish);
    }
}

void reading_refresh(struct zookeeper *store, struct job *job)
{
    mirror_retry_unread(&store->mirror);
    job_ask(job, BATCH_SYNC, "/");
    job->next = reading_follow;
}
