/* The store's side on the loop: it queues jobs for the worker, and decides when to poll. */
#include "proxy/store/sql/sql.h"

#include <sodium.h>

#include "common/base/alloc.h"
#include "common/base/pointers.h"
#include "common/net/worker.h"
#include "proxy/store/sql/sql_tables.h"

#define STOPPING "the daemon is stopping"

enum { MAX_WAITING = 10000 };

struct sql_store {
    struct store base;
    struct store_options options;
    struct arena arena;
    struct sql_settings settings;
    struct hadoop_record configured;
    struct last_view view;
    uv_timer_t timer;
    uint64_t poll_at;
    bool unreachable;
    bool closed;

    struct worker *worker;
    struct sql_session session; /* the worker's */
    struct pointers waiting;
    struct sql_job *current;
    struct pointers sharing; /* refreshes that take the result of the current one */
};

static void on_timer(uv_timer_t *timer);

static void wake(struct sql_store *store)
{
    if (!store->closed) {
        uv_timer_start(&store->timer, on_timer, 0, 0);
    }
}

/* The job starts later, so the caller can fill in its arguments. It is NULL if it has failed. */
static struct sql_job *add_job(struct store *base, sql_task *task, struct store_done done)
{
    struct sql_store *store = (struct sql_store *)base;
    if (store->closed || store->waiting.count >= MAX_WAITING) {
        const char *why = store->closed ? STOPPING : "too much waits for the database";
        log_event(store->options.log, LOG_LEVEL_WARNING, "store_request_dropped", "%s", why);
        store_fail(done, STORE_FAILED, why);
        return NULL;
    }
    struct sql_job *job = alloc_zeroed(1, sizeof(*job));
    *job = (struct sql_job){
        .task = task,
        .done = done,
        .session = &store->session,
        .wants_secret = store->options.take_secret.call != NULL,
        .records.configured = store->configured,
    };
    pointers_push(&store->waiting, job);
    wake(store);
    return job;
}

/* For jobs that have not run. */
static void finish_all(struct pointers *jobs, const struct store_result *result)
{
    struct pointers finished = *jobs;
    *jobs = (struct pointers){0};
    for (size_t i = 0; i < finished.count; i++) {
        struct sql_job *job = finished.items[i];
        store_finish(job->done, result);
        sql_job_free(job);
    }
    pointers_free(&finished);
}

static void take_findings(struct sql_store *store, struct sql_job *job)
{
    struct error error;
    for (size_t i = 0; i < job->skipped.count; i++) {
        log_event(store->options.log, LOG_LEVEL_WARNING, "store_row_skipped", "%s",
                  job->skipped.items[i]);
    }
    if (job->secret.message != NULL) {
        store_finish(store->options.take_secret, &job->secret);
    }
    if (job->unreachable || job->unreadable) {
        store->unreachable = job->unreachable;
        last_view_failed(&store->view, job->result.message);
    } else if (job->reading.contents != NULL) {
        uint32_t interval = (uint32_t)store->settings.poll_interval_ms;
        store->poll_at =
            uv_now(store->options.loop) + interval / 2 + 1 + randombytes_uniform(interval);
        store->unreachable = false;
        if (!last_view_publish(&store->view, &job->reading, &error)) {
            sql_job_fail(job, STORE_FAILED, "%s", error.message);
        }
    }
}

static void run_job(void *context)
{
    sql_job_run(((struct sql_store *)context)->current);
}

static void free_job(void *context)
{
    sql_job_free(context);
}

static void hang_up(void *context)
{
    sql_session_close(context);
}

static void on_job_done(void *context)
{
    struct sql_store *store = context;
    struct sql_job *job = store->current;
    if (store->closed) {
        sql_job_fail(job, STORE_FAILED, STOPPING);
    } else {
        take_findings(store, job);
    }
    store_finish(job->done, &job->result);
    finish_all(&store->sharing, &job->result);
    if (job->unreachable) {
        finish_all(&store->waiting,
                   &(struct store_result){.status = STORE_FAILED,
                                          .message = store->closed ? STOPPING
                                                                   : store->view.health.message});
    }
    store->current = NULL;
    worker_discard(store->worker, free_job, job);
    /* A server takes far fewer connections than a federation has busy nodes. */
    if (store->waiting.count == 0 && !store->closed) {
        worker_add(store->worker, hang_up, NULL, &store->session);
    }
    wake(store);
}

/* One reading serves all who have asked for one before it starts. */
static void start_job(struct sql_store *store)
{
    struct pointers *waiting = &store->waiting;
    struct sql_job *job = store->current = waiting->items[0];
    size_t kept = 0;
    for (size_t i = 1; i < waiting->count; i++) {
        struct sql_job *other = waiting->items[i];
        if (job->task == sql_reading_refresh && other->task == job->task) {
            pointers_push(&store->sharing, other);
        } else {
            waiting->items[kept++] = other;
        }
    }
    waiting->count = kept;
    job->reading.last = json_incref(store->view.contents);
    worker_add(store->worker, run_job, on_job_done, store);
}

static void on_timer(uv_timer_t *timer)
{
    struct sql_store *store = timer->data;
    uint64_t now = uv_now(timer->loop);
    bool retries = store->view.failures > 0;
    uint64_t due = retries ? store->view.retry_at : store->poll_at;
    if (store->current != NULL) {
        return;
    }
    if (store->waiting.count > 0) {
        start_job(store);
    } else if ((retries || store->view.held) && now < due) {
        uv_timer_start(timer, on_timer, due - now, 0);
    } else if (retries || store->view.held) {
        add_job(&store->base, sql_reading_refresh, (struct store_done){0});
    }
}

static void hold(struct store *base, bool held)
{
    struct sql_store *store = (struct sql_store *)base;
    last_view_hold(&store->view, held);
    wake(store);
}

static void refresh(struct store *base, struct store_done done)
{
    add_job(base, sql_reading_refresh, done);
}

static void put_policies(struct store *base, const struct store_edit *edit, struct store_done done)
{
    struct sql_job *job = add_job(base, sql_edits_save, done);
    if (job != NULL) {
        job->edit = store_edit_copy(&job->arena, edit);
    }
}

static void set_drain(struct store *base, const struct store_drain *change, struct store_done done)
{
    struct sql_job *job = add_job(base, sql_edits_save, done);
    if (job != NULL) {
        job->drain = store_drain_copy(&job->arena, change);
    }
}

static void operators(struct store *base, const struct store_operator *change,
                      struct store_done done)
{
    struct sql_job *job = add_job(base, sql_secrets_visit_operators, done);
    if (job != NULL && change != NULL) {
        job->operator_change = store_operator_copy(&job->arena, change);
    }
}

static bool read_history(struct sql_job *job)
{
    return sql_reading_refresh(job) && sql_history_read(job);
}

static void history(struct store *base, struct store_done done)
{
    add_job(base, read_history, done);
}

static void read_application(struct store *base, struct application_id id, struct store_done done)
{
    struct sql_job *job = add_job(base, sql_tables_read_application, done);
    if (job != NULL) {
        job->application = id;
    }
}

static struct store_health health(const struct store *base)
{
    const struct sql_store *store = (const struct sql_store *)base;
    return (struct store_health){store->view.healthy, store->view.health.message,
                                 store->unreachable};
}

static void restore_files(struct store *base)
{
    last_view_restore_file(&((struct sql_store *)base)->view);
}

static void free_store(struct sql_store *store)
{
    json_decref(store->view.contents);
    arena_free(&store->arena);
    free(store);
}

static void on_timer_closed(uv_handle_t *timer)
{
    free_store(timer->data);
}

static void free_session(void *context)
{
    sql_session_free(&((struct sql_store *)context)->session);
}

static void on_session_freed(void *context)
{
    uv_close((uv_handle_t *)&((struct sql_store *)context)->timer, on_timer_closed);
}

static void close_store(struct store *base)
{
    struct sql_store *store = (struct sql_store *)base;
    store->closed = true;
    uv_timer_stop(&store->timer);
    sql_session_interrupt(&store->session);
    finish_all(&store->waiting,
               &(struct store_result){.status = STORE_FAILED, .message = STOPPING});
    last_view_close(&store->view);
    worker_add(store->worker, free_session, on_session_freed, store);
    worker_destroy(store->worker);
}

static const struct store_operations operations = {
    .kind = "sql",
    .polls = true,
    .hold = hold,
    .refresh = refresh,
    .put_policies = put_policies,
    .set_drain = set_drain,
    .operators = operators,
    .history = history,
    .health = health,
    .restore_files = restore_files,
    .close = close_store,
    .read_application = read_application,
};

/* A reload frees the daemon's settings. */
static void copy_settings(struct sql_store *store, const struct sql_settings *settings)
{
    struct sql_settings *copy = &store->settings;
    *copy = (struct sql_settings){.parsed.tls = settings->parsed.tls,
                                  .poll_interval_ms = settings->poll_interval_ms,
                                  .only_reads = settings->only_reads};
    ARRAY_EXTEND(&store->arena, copy->parsed.servers, settings->parsed.servers);
    for (size_t i = 0; i < settings->public_texts.count; i++) {
        *ARRAY_PUSH(&store->arena, copy->public_texts) =
            arena_string(&store->arena, settings->public_texts.items[i]);
    }
#define COPY(text) copy->text = settings->text ? arena_string(&store->arena, settings->text) : NULL
    COPY(parsed.database);
    COPY(url);
    COPY(name);
    COPY(user);
    COPY(password);
    COPY(password_file);
    COPY(ca_file);
    COPY(certificate);
    COPY(private_key);
}

bool sql_store_is_available(struct error *error)
{
    return connector_load(&(struct connector){0}, error);
}

struct store *sql_store_open(const struct store_options *options, struct error *error)
{
    const struct sql_settings *settings = &options->settings->sql;
    struct sql_store *store = alloc_zeroed(1, sizeof(*store));
    store->base.operations = &operations;
    store->options = *options;
    copy_settings(store, settings);
    struct sql_login login;
    if (!sql_job_read_login(&store->arena, settings, &login, error) ||
        !sql_session_init(&store->session, &store->settings, error)) {
        free_store(store);
        return NULL;
    }
    store_warn_if_exposed(options->log, settings->password_file);
    store_warn_if_exposed(options->log, settings->secret_file);
    if (login.exposure != NULL) {
        store_fail(options->take_secret, STORE_INVALID, login.exposure);
    }
    store->configured = store_configured_record(&store->arena, options->settings);
    store->worker = worker_create(options->loop);
    uv_timer_init(options->loop, &store->timer);
    store->timer.data = store;
    last_view_open(&store->view, &store->options, "the database", "sql.json");
    store->options.settings = NULL;
    refresh(&store->base, (struct store_done){0});
    return &store->base;
}
