#include "proxy/core/rm/queue_watch.h"

#include <math.h>

#include "common/codec/codec.h"
#include "proxy/core/ledger/rebalance.h"
#include "proxy/core/rm/cluster_figures.h"
#include "proxy/core/step/limits.h"

enum {
    FRESH_MS = 2000,
    RETRY_MS = 30 * 1000,
    /* That a sub-cluster is full holds for so long, and is checked so often while asks wait
       elsewhere. */
    FULL_HOLDS_MS = 30 * 1000,
    FULL_RENEW_MS = 10 * 1000,
    RENEW_MS = 5 * 60 * 1000,
    LABEL_RETRY_MS = 3000,
    /* Two rounds of node heartbeats, in which an RM looks at every application that is active. */
    UNSERVED_MS = 2000,
    /* Other queues may have filled the sub-cluster, which is worth a look much sooner. */
    DOUBT_MS = 500,
    DEFAULT_MAXIMUM_APPLICATIONS = 10000,
    LIMIT_PATIENCE_MS = 15 * 60 * 1000,
};

static bool is_older_than(const struct step *step, const struct secondary_queue *queue, int64_t age)
{
    return queue->read_at == NEVER || step->now - queue->read_at >= age;
}

static bool is_unserved(const struct step *step, const struct secondary_queue *queue)
{
    return queue->unserved_since != NEVER && step->now - queue->unserved_since >= UNSERVED_MS;
}

static bool is_due(const struct application *application, const struct step *step,
                   const struct link *link)
{
    const struct ask_targets *targets = &application->ledger.targets;
    const struct secondary_queue *queue = &link->queue;
    if (!subcluster_in(link->subcluster, targets->usable & ~targets->with_headroom)) {
        return false;
    }
    const struct target_rm *rm = &targets->rms[link->subcluster];
    if (rm->free_until != 0 && rm->free_mb < SMALLEST_CONTAINER_MB &&
        application->ledger.demand.need > 0 &&
        application->ledger.unsent[link->subcluster].pending == 0) {
        return is_older_than(step, queue, FULL_RENEW_MS);
    }
    if (queue->unserved_since != NEVER && rm->polled_at - queue->unserved_since >= DOUBT_MS &&
        queue->read_at < queue->unserved_since && rebalance_is_on(targets)) {
        return true;
    }
    if (is_unserved(step, queue) && !queue->inactive) {
        return is_older_than(step, queue, RETRY_MS) ||
               queue->read_at < queue->unserved_since + UNSERVED_MS;
    }
    return is_older_than(step, queue, queue->known ? RENEW_MS : RETRY_MS);
}

void queue_watch_call(struct application *application, const struct step *step, struct link *link,
                      bool before_submission)
{
    struct rm_call call = {.method = METHOD_CLUSTER_METRICS, .user = application->attempt.user};
    if (link->queue.counts_nodes && !link->queue.reads_root) {
        link_call(link, step, call);
    } else if (link->queue.reads_root || before_submission || is_due(application, step, link)) {
        struct queue_request request = {
            .queue = link->queue.reads_root ? "root" : application->attempt.queue};
        call.method = METHOD_QUEUE_INFO;
        call.argument = codec_encode_queue_request(step->arena, &request);
        link_call(link, step, call);
    }
}

bool queue_watch_allows_submission(const struct step *step, const struct link *link)
{
    const struct secondary_queue *queue = &link->queue;
    return queue->closed == NULL && !queue->counts_nodes && !queue->reads_root && queue->known &&
           !is_older_than(step, queue, FRESH_MS);
}

static void take_nodes(const struct step *step, struct link *link, const struct outcome *outcome)
{
    struct cluster_metrics metrics;
    if (!outcome->exception &&
        codec_decode_cluster_metrics(step->arena, outcome->result, &metrics)) {
        cluster_figures_set_nodes(link, metrics.active_nodes);
    }
    link->queue.counts_nodes = false;
    link->queue.read_at = step->now;
}

static void wait_for_queue(struct application *application, const struct step *step,
                           struct link *link)
{
    const char *text =
        arena_format(step->arena, "queue %s %s", application->attempt.queue, link->queue.closed);
    if (!link_is_down(link)) {
        step_log(step, LOG_LEVEL_WARNING, "subcluster_down", "%s: %s; its asks move to the others",
                 step_subcluster_name(step, link->subcluster), text);
    }
    link_lower_health(link, HEALTH_DOWN);
    link_set_error(link, text);
    link_back_off(link, step, state_random(application));
}

/* No RM shows maximum-applications, but its default follows from the queue's share. A queue that
 * stays at exactly that number may have another limit, so the wait has an end. */
static bool is_at_limit(const struct step *step, struct secondary_queue *queue, struct bytes answer)
{
    struct leaf_queue leaf;
    bool at_limit =
        codec_decode_leaf_queue(step->arena, answer, &leaf) && leaf.applications > 0 &&
        (float)leaf.applications == floorf(DEFAULT_MAXIMUM_APPLICATIONS * leaf.guaranteed_share);
    queue->at_limit_since = at_limit ? queue->at_limit_since ?: step->now : 0;
    return at_limit && step->now - queue->at_limit_since < LIMIT_PATIENCE_MS;
}

/* No RM shows whether an unmanaged AM is active. One that is not gets no headroom. */
static void judge_activity(const struct application *application, const struct step *step,
                           struct link *link)
{
    struct secondary_queue *queue = &link->queue;
    bool inactive = is_unserved(step, queue) && queue->available_mb > 0 &&
                    !application->ledger.targets.has_labels && !application->refresh.counts_nodes;
    if (inactive && !queue->inactive) {
        step_log(step, LOG_LEVEL_WARNING, "uam_inactive",
                 "%s grants nothing although queue %s has %lld MB free; the queue is probably at "
                 "its limit for AMs or for this user",
                 step_subcluster_name(step, link->subcluster), application->attempt.queue,
                 (long long)queue->available_mb);
    }
    queue->inactive |= inactive;
}

/* A queue that has used up its guaranteed share may still grow, and one that has not may find it
 * taken by others. So only the root queue shows
 * whether the sub-cluster is full. */
static void take_root(struct application *application, const struct step *step, struct link *link,
                      const struct outcome *outcome)
{
    struct queue_info info;
    bool told = !outcome->exception && codec_decode_queue_info(step->arena, outcome->result, &info);
    ask_targets_note_free(&application->ledger.targets, link->subcluster,
                          told ? info.available_mb : 0, told ? step->now + FULL_HOLDS_MS : 0);
    ledger_note_figures(&application->ledger);
    link->queue.reads_root = false;
    link->queue.read_at = step->now;
    if (!told || info.available_mb >= SMALLEST_CONTAINER_MB) {
        judge_activity(application, step, link);
    }
}

void queue_watch_take_reply(struct application *application, const struct step *step,
                            struct link *link, const struct outcome *outcome,
                            bool before_submission)
{
    struct secondary_queue *queue = &link->queue;
    if (link->call.method == METHOD_CLUSTER_METRICS) {
        link_end_side_call(link, step, outcome);
        take_nodes(step, link, outcome);
        return;
    }
    if (queue->reads_root) {
        link_end_side_call(link, step, outcome);
        take_root(application, step, link, outcome);
        return;
    }
    bool is_stale = is_older_than(step, queue, RETRY_MS) || !queue->known;
    queue->read_at = step->now;
    queue->known = !outcome_is_transient(outcome);
    if (!queue->known && before_submission) {
        state_fail_call(application, step, link, outcome);
        return;
    }
    link_end_side_call(link, step, outcome);
    /* An RM that will not tell, or makes the queue on demand, is left to judge the submission. */
    struct queue_info info = {0};
    bool told = !outcome->exception && codec_decode_queue_info(step->arena, outcome->result, &info);
    queue->closed = told && info.stopped ? "is stopped" : NULL;
    if (told && is_at_limit(step, queue, outcome->result)) {
        queue->closed = "has as many applications as it takes by default";
    }
    queue->available_mb = told && !info.stopped ? info.available_mb : 0;
    queue->available_vcores = told && !info.stopped ? info.available_vcores : 0;
    /* The figures are those of the default partition, which a queue with a label does not use. */
    queue->reads_root =
        told && !info.stopped && *(info.default_label ?: "") == '\0' && !info.lacks_figures &&
        (info.available_mb < SMALLEST_CONTAINER_MB || queue->unserved_since != NEVER) &&
        rebalance_is_on(&application->ledger.targets);
    if (!queue->reads_root) {
        ask_targets_note_free(&application->ledger.targets, link->subcluster, queue->available_mb,
                              0);
        ledger_note_figures(&application->ledger);
    }
    queue->counts_nodes = told && is_stale && link->state == LINK_IDLE;
    if (queue->closed != NULL && before_submission) {
        wait_for_queue(application, step, link);
    }
    if (!queue->reads_root) {
        judge_activity(application, step, link);
    }
}

void queue_watch_note_allocate(struct application *application, const struct step *step,
                               struct link *link)
{
    const struct ledger *ledger = &application->ledger;
    struct secondary_queue *queue = &link->queue;
    if (subcluster_in(link->subcluster, ledger->targets.with_headroom)) {
        queue->unserved_since = NEVER;
        queue->inactive = false;
    } else if (ledger->unsent[link->subcluster].pending == 0) {
        queue->unserved_since = NEVER;
    } else if (queue->unserved_since == NEVER) {
        queue->unserved_since = step->now;
    }
}

void queue_watch_forget(struct link *link)
{
    link->queue = (struct secondary_queue){.read_at = NEVER, .unserved_since = NEVER};
}

bool queue_watch_call_home(struct application *application, const struct step *step,
                           struct link *home)
{
    const struct ask_targets *targets = &application->ledger.targets;
    /* It takes turns with the heartbeats, so that neither keeps the other from home. */
    if (home->call.method != METHOD_ALLOCATE || home->health.failures > 0 ||
        application->planner.listings_wanted == 0 || step->now < targets->queue_label.ask_at ||
        !ask_targets_needs_queue_label(targets)) {
        return false;
    }
    struct queue_request request = {.queue = application->attempt.queue};
    link_call(home, step,
              (struct rm_call){.method = METHOD_QUEUE_INFO,
                               .argument = codec_encode_queue_request(step->arena, &request),
                               .user = application->attempt.user});
    return true;
}

void queue_watch_take_home_reply(struct application *application, const struct step *step,
                                 struct link *home, const struct outcome *outcome)
{
    struct ledger *ledger = &application->ledger;
    if (outcome_is_transient(outcome)) {
        state_fail_call(application, step, home, outcome);
        bool is_awaited = !ledger->targets.queue_label.is_answered;
        ledger_ask_queue_label_at(ledger, step->now + (is_awaited ? LABEL_RETRY_MS : RETRY_MS));
        return;
    }
    struct queue_info info;
    bool told = !outcome->exception &&
                codec_decode_queue_info(step->arena, outcome->result, &info) && *info.name != '\0';
    link_note_answer(home);
    ledger_note_queue_label(ledger, told ? (info.default_label ?: "") : NULL);
    ledger_ask_queue_label_at(ledger, step->now + (told ? RENEW_MS : RETRY_MS));
}
