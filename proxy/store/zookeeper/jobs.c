/* Runs the store's jobs, and decides when there is a session. */
#include "common/base/alloc.h"
#include "proxy/store/zookeeper/state.h"

enum {
    MAX_WAITING = 10000, /* jobs of each kind */
    LINGER_MS = 1000,    /* so that a refresh and its edit share a session */
};

static void on_timer(uv_timer_t *timer);

static uint64_t now_of(const struct zookeeper *store)
{
    return uv_now(store->options.loop);
}

static void wake(struct zookeeper *store, uint64_t after_ms)
{
    if (!store->closed) {
        uv_timer_start(&store->timer, on_timer, after_ms, 0);
    }
}

static struct job *create_job(job_step *first, struct store_done done)
{
    struct job *job = alloc_zeroed(1, sizeof(*job));
    job->first = first;
    job->done = done;
    return job;
}

static void finish(struct job *job)
{
    store_finish(job->done, &job->result);
    json_decref(job->json);
    store_edit_release(&job->edit);
    store_drain_release(&job->drain);
    last_view_release(&job->reading);
    arena_free(&job->arena);
    free(job);
}

static void fail_all(struct pointers *queue, const char *why)
{
    struct pointers failed = *queue;
    *queue = (struct pointers){0};
    for (size_t i = 0; i < failed.count; i++) {
        job_fail(failed.items[i], STORE_FAILED, "%s", why);
        finish(failed.items[i]);
    }
    pointers_free(&failed);
}

/* A background job stays at the head of its queue while it runs. */
static bool is_background(const struct zookeeper *store, const struct job *job)
{
    return store->background.count > 0 && store->background.items[0] == job;
}

static void end_step(struct zookeeper *store);
static void on_lost(void *context, const char *why);
static void stop(struct zookeeper *store);

static void take_step(struct zookeeper *store)
{
    struct job *job = store->current;
    job_step *step = job->next;
    job->next = NULL;
    job->answers = job->batch;
    job->batch = (struct batch){.arena = &job->arena};
    step(store, job);
    end_step(store);
}

static bool is_aside(const struct zookeeper *store)
{
    return store->current != NULL && store->current->aside != NULL;
}

static void run_aside(void *context)
{
    struct zookeeper *store = context;
    store->current->aside(store, store->current);
}

/* What would have freed the job or the mirror meanwhile happens now. */
static void on_back(void *context)
{
    struct zookeeper *store = context;
    struct job *job = store->current;
    struct error lost = store->lost_aside;
    job->aside = NULL;
    store->lost_aside.message[0] = '\0';
    if (store->closed) {
        stop(store);
    } else if (lost.message[0] != '\0') {
        on_lost(store, lost.message);
    } else {
        if (job->after_aside != NULL) {
            job->after_aside(store, job);
        }
        end_step(store);
    }
}

static void end_step(struct zookeeper *store)
{
    struct job *job = store->current;
    if (job->aside != NULL) {
        worker_add(store->worker, run_aside, on_back, store);
        return;
    }
    if (job->next != NULL) {
        session_send(store->session, &job->batch);
        return;
    }
    if (is_background(store, job)) {
        pointers_remove(&store->background, 0);
    }
    store->current = NULL;
    store->idle_since = now_of(store);
    jobs_wake(store);
    finish(job);
}

/* Somebody waits for a call, so it does not wait for the back-off. */
static bool has_work(const struct zookeeper *store)
{
    return store->calls.count > 0 ||
           (now_of(store) >= store->view.retry_at &&
            (store->view.failures > 0 || (store->view.held && store->outdated) ||
             store->background.count > 0));
}

static struct job *next_job(struct zookeeper *store)
{
    if (!has_work(store)) {
        return NULL;
    }
    /* It comes first, so that an attempt which waits for a call starts with the present key. */
    if (store->secret_path != NULL && !store->secret_is_current) {
        return create_job(secret_follow, (struct store_done){0});
    }
    if (store->calls.count > 0) {
        struct job *job = store->calls.items[0];
        pointers_remove(&store->calls, 0);
        return job;
    }
    /* The next server may be behind the last, and the view must not go back. */
    if (store->view.failures > 0) {
        return create_job(reading_refresh, (struct store_done){0});
    }
    if (store->view.held && store->outdated) {
        return create_job(reading_follow, (struct store_done){0});
    }
    return store->background.items[0];
}

static void forget_watches(struct zookeeper *store)
{
    mirror_clear(&store->mirror);
    store->outdated = true;
    store->secret_is_current = false;
}

static void on_timer(uv_timer_t *timer)
{
    struct zookeeper *store = timer->data;
    if (store->current != NULL) {
        return;
    }
    uint64_t now = now_of(store);
    store->current = next_job(store);
    if (store->current != NULL) {
        store->current->next = store->current->first;
        take_step(store);
    } else if (now < store->view.retry_at) {
        if (!store->view.held) {
            session_end(store->session);
            forget_watches(store);
        }
        wake(store, store->view.retry_at - now);
    } else if (!store->view.held && now < store->idle_since + LINGER_MS) {
        wake(store, store->idle_since + LINGER_MS - now);
    } else if (!store->view.held) {
        session_end(store->session);
        forget_watches(store);
    }
}

static void on_answered(void *context)
{
    struct zookeeper *store = context;
    store->unreachable = false;
    take_step(store);
}

static void on_changed(void *context, const char *path)
{
    struct zookeeper *store = context;
    mirror_changed(&store->mirror, path);
    store->outdated = true;
    store->secret_is_current &= store->secret_path == NULL || strcmp(path, store->secret_path) != 0;
    jobs_wake(store);
}

static void abandon_calls(struct zookeeper *store, const char *why)
{
    struct job *job = store->current;
    store->current = NULL;
    if (job != NULL && !is_background(store, job)) {
        job_fail(job, STORE_FAILED, "%s%s", why,
                 job->batch.atomic ? "; the change may have been stored" : "");
        finish(job);
    }
    fail_all(&store->calls, why);
}

static void on_lost(void *context, const char *why)
{
    struct zookeeper *store = context;
    if (is_aside(store)) {
        error_set(&store->lost_aside, "%s", why);
        return;
    }
    struct error error;
    error_set(&error, "cannot reach ZooKeeper: %s", why);
    store->unreachable = true;
    forget_watches(store);
    last_view_failed(&store->view, error.message);
    jobs_wake(store);
    abandon_calls(store, error.message);
}

bool jobs_start(struct zookeeper *store, const struct zookeeper_settings *settings,
                const char *digest, struct error *error)
{
    struct session_events events = {on_answered, on_changed, on_lost, store};
    store->session = session_create(store->options.loop, settings, digest, events, error);
    if (store->session == NULL) {
        return false;
    }
    uv_timer_init(store->options.loop, &store->timer);
    store->timer.data = store;
    store->worker = worker_create(store->options.loop);
    return true;
}

void jobs_wake(struct zookeeper *store)
{
    wake(store, 0);
}

static void stop(struct zookeeper *store)
{
    worker_destroy(store->worker);
    uv_close((uv_handle_t *)&store->timer, store->stopped);
    abandon_calls(store, "the daemon is stopping");
    fail_all(&store->background, "the daemon is stopping");
}

void jobs_stop(struct zookeeper *store, uv_close_cb stopped)
{
    store->closed = true;
    store->stopped = stopped;
    session_destroy(store->session);
    if (!is_aside(store)) {
        stop(store);
    }
}

static struct job *enqueue(struct zookeeper *store, struct pointers *queue, job_step *first,
                           struct store_done done)
{
    if (store->closed || queue->count >= MAX_WAITING) {
        const char *why = store->closed ? "the daemon is stopping" : "too much waits for ZooKeeper";
        log_event(store->options.log, LOG_LEVEL_WARNING, "store_request_dropped", "%s", why);
        store_fail(done, STORE_FAILED, why);
        return NULL;
    }
    struct job *job = create_job(first, done);
    pointers_push(queue, job);
    jobs_wake(store);
    return job;
}

struct job *jobs_add_call(struct zookeeper *store, job_step *first, struct store_done done)
{
    return enqueue(store, &store->calls, first, done);
}

struct job *jobs_add_background(struct zookeeper *store, job_step *first)
{
    return enqueue(store, &store->background, first, (struct store_done){0});
}
