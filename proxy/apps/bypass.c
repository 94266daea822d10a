#include "proxy/apps/bypass.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/net/worker.h"

enum {
    SCAN_INTERVAL_MS = 5000,
    /* Spark's AM registers only once its driver is up, and waits 100 s for that. */
    GRACE_SECONDS = 120,
};

enum verdict { SILENT, CALLED, REPORTED };

struct scan {
    struct arena arena;
    running_am_array ams;
    enum verdict *verdicts;
    running_am_array silent;
};

struct bypass {
    string_array local_dirs;
    const struct table *table; /* NULL once it is destroyed */
    const struct log *log;
    struct worker *worker;
    uv_timer_t timer;
    time_t started_at;
    struct scan last;
    struct scan next; /* the worker's, while the timer is stopped */
    int64_t running;
    int64_t ended;
};

static const enum verdict *verdict_in(const struct scan *scan, struct container_id container)
{
    for (size_t i = 0; i < scan->ams.count; i++) {
        const struct container_id *known = &scan->ams.items[i].container;
        if (attempt_id_equal(known->attempt, container.attempt) &&
            known->number == container.number) {
            return &scan->verdicts[i];
        }
    }
    return NULL;
}

/* An AM is reported only at its second scan, by when it has found a daemon that has just started.
 */
static enum verdict judge(struct bypass *bypass, const struct running_am *am)
{
    const enum verdict *before = verdict_in(&bypass->last, am->container);
    if ((before != NULL && *before == CALLED) ||
        table_has_heard_from(bypass->table, am->container.attempt)) {
        return CALLED;
    }
    long long seconds = time(NULL) - am->launched_at;
    if (before == NULL || *before == REPORTED || seconds < GRACE_SECONDS) {
        return before != NULL ? *before : SILENT;
    }
    bypass->running++;
    log_event(bypass->log, LOG_LEVEL_WARNING, "am_bypass",
              "%s: its AM has run on this node for %lld s, in %s, and has never called the daemon; "
              "amrmproxyctl doctor checks the redirect",
              application_id_text(am->container.attempt.application).text, seconds,
              container_id_text(am->container).text);
    return REPORTED;
}

static void report_ended(struct bypass *bypass)
{
    for (size_t i = 0; i < bypass->last.ams.count; i++) {
        const struct running_am *am = &bypass->last.ams.items[i];
        if (bypass->last.verdicts[i] == SILENT && am->launched_at >= bypass->started_at &&
            verdict_in(&bypass->next, am->container) == NULL &&
            !table_has_heard_from(bypass->table, am->container.attempt)) {
            bypass->ended++;
            log_event(
                bypass->log, LOG_LEVEL_INFO, "am_bypass",
                "%s: its AM in %s has ended without calling the daemon; it has failed early, or "
                "called its RM directly",
                application_id_text(am->container.attempt.application).text,
                container_id_text(am->container).text);
        }
    }
}

static void free_bypass(uv_handle_t *timer)
{
    struct bypass *bypass = timer->data;
    arena_free(&bypass->last.arena);
    arena_free(&bypass->next.arena);
    free(bypass);
}

static void scan_disks(void *context)
{
    struct bypass *bypass = context;
    bypass->next.ams = running_ams_list(bypass->local_dirs, &bypass->next.arena);
}

static void on_timer(uv_timer_t *timer);

static void on_scanned(void *context)
{
    struct bypass *bypass = context;
    struct scan *next = &bypass->next;
    if (bypass->table == NULL) {
        uv_close((uv_handle_t *)&bypass->timer, free_bypass);
        return;
    }
    next->verdicts = arena_alloc(&next->arena, next->ams.count, sizeof(*next->verdicts));
    for (size_t i = 0; i < next->ams.count; i++) {
        next->verdicts[i] = judge(bypass, &next->ams.items[i]);
        if (next->verdicts[i] != CALLED) {
            *ARRAY_PUSH(&next->arena, next->silent) = next->ams.items[i];
        }
    }
    report_ended(bypass);
    arena_free(&bypass->last.arena);
    bypass->last = *next;
    *next = (struct scan){0};
    uv_timer_start(&bypass->timer, on_timer, SCAN_INTERVAL_MS, 0);
}

static void on_timer(uv_timer_t *timer)
{
    struct bypass *bypass = timer->data;
    worker_add(bypass->worker, scan_disks, on_scanned, bypass);
}

struct bypass *bypass_create(uv_loop_t *loop, string_array local_dirs, const struct table *table,
                             const struct log *log)
{
    struct bypass *bypass = alloc_zeroed(1, sizeof(*bypass));
    *bypass =
        (struct bypass){local_dirs, table, log, worker_create(loop), .started_at = time(NULL)};
    uv_timer_init(loop, &bypass->timer);
    bypass->timer.data = bypass;
    uv_timer_start(&bypass->timer, on_timer, SCAN_INTERVAL_MS, 0);
    return bypass;
}

struct bypass_status bypass_status(const struct bypass *bypass)
{
    return (struct bypass_status){bypass->last.silent, bypass->running, bypass->ended};
}

void bypass_destroy(struct bypass *bypass)
{
    bypass->table = NULL;
    worker_destroy(bypass->worker);
    if (uv_is_active((uv_handle_t *)&bypass->timer)) {
        uv_close((uv_handle_t *)&bypass->timer, free_bypass);
    }
}
