#include "proxy/core/queue_state.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "common/codec/queue_tree.h"

enum {
    FRESH_MS = 2000,
    RETRY_MS = 30 * 1000,
    RENEW_MS = 5 * 60 * 1000,
    /* Two rounds of node heartbeats, in which an RM looks at every application that is active. */
    UNSERVED_MS = 2000,
    DEFAULT_MAXIMUM_APPLICATIONS = 10000,
    FULL_PATIENCE_MS = 15 * 60 * 1000,
};

static bool is_older_than(const struct turn *turn, const struct queue_state *queue, int64_t age)
{
    return queue->read_at == NEVER || turn->now - queue->read_at >= age;
}

static bool is_unserved(const struct turn *turn, const struct queue_state *queue)
{
    return queue->unserved_since != NEVER && turn->now - queue->unserved_since >= UNSERVED_MS;
}

static bool is_due(const struct application *application, const struct turn *turn,
                   const struct link *link)
{
    const struct outlook *outlook = &application->ledger.outlook;
    const struct queue_state *queue = &link->queue;
    if (!subcluster_in(link->subcluster, outlook->usable & ~outlook->heard)) {
        return false;
    }
    if (is_unserved(turn, queue) && !queue->inactive) {
        return is_older_than(turn, queue, RETRY_MS) ||
               queue->read_at < queue->unserved_since + UNSERVED_MS;
    }
    return is_older_than(turn, queue, queue->known ? RENEW_MS : RETRY_MS);
}

void queue_state_call(struct application *application, const struct turn *turn, struct link *link,
                      bool before_submission)
{
    struct rm_call call = {.method = METHOD_CLUSTER_METRICS, .user = application->attempt.user};
    if (link->queue.counts_nodes) {
        link_call(link, turn, call);
    } else if (before_submission || is_due(application, turn, link)) {
        struct queue_request request = {application->attempt.queue};
        call.method = METHOD_QUEUE_INFO;
        call.argument = codec_encode_queue_request(turn->arena, &request);
        link_call(link, turn, call);
    }
}

bool queue_state_allows_submission(const struct turn *turn, const struct link *link)
{
    const struct queue_state *queue = &link->queue;
    return queue->closed == NULL && !queue->counts_nodes && queue->known &&
           !is_older_than(turn, queue, FRESH_MS);
}

static void take_nodes(const struct turn *turn, struct link *link, const struct outcome *outcome)
{
    struct cluster_metrics metrics;
    if (!outcome->exception &&
        codec_decode_cluster_metrics(turn->arena, outcome->result, &metrics)) {
        link->nodes = metrics.active_nodes;
    }
    link->queue.counts_nodes = false;
    link->queue.read_at = turn->now;
}

static void wait_for_queue(struct application *application, const struct turn *turn,
                           struct link *link)
{
    const char *text =
        arena_format(turn->arena, "queue %s %s", application->attempt.queue, link->queue.closed);
    if (!link->down) {
        turn_notice(turn, LOG_LEVEL_WARNING, "subcluster_down",
                    "%s: %s; its asks move to the others",
                    turn_subcluster_name(turn, link->subcluster), text);
    }
    link->down = true;
    alloc_set_string(&link->last_error, text);
    link_back_off(link, turn, state_random(application));
}

/* No RM shows maximum-applications, but its default follows from the queue's share. A queue that
 * stays at exactly that number may have another limit, so the wait has an end. */
static bool is_full(const struct turn *turn, struct queue_state *queue, struct bytes answer)
{
    struct leaf_queue leaf;
    bool at_limit =
        codec_decode_leaf_queue(turn->arena, answer, &leaf) && leaf.applications > 0 &&
        (float)leaf.applications == floorf(DEFAULT_MAXIMUM_APPLICATIONS * leaf.guaranteed_share);
    queue->full_since = at_limit ? queue->full_since ?: turn->now : 0;
    return at_limit && turn->now - queue->full_since < FULL_PATIENCE_MS;
}

/* No RM shows whether an unmanaged AM is active. One that is not gets no headroom. */
static void judge_activity(const struct application *application, const struct turn *turn,
                           struct link *link)
{
    struct queue_state *queue = &link->queue;
    bool inactive = is_unserved(turn, queue) && queue->available_mb > 0 &&
                    !application->ledger.outlook.has_labels;
    if (inactive && !queue->inactive) {
        turn_notice(
            turn, LOG_LEVEL_WARNING, "uam_inactive",
            "%s grants nothing although queue %s has %lld MB free; the queue is probably at "
            "its limit for AMs or for this user",
            turn_subcluster_name(turn, link->subcluster), application->attempt.queue,
            (long long)queue->available_mb);
    }
    queue->inactive |= inactive;
}

void queue_state_take_reply(struct application *application, const struct turn *turn,
                            struct link *link, const struct outcome *outcome,
                            bool before_submission)
{
    struct queue_state *queue = &link->queue;
    if (link->method == METHOD_CLUSTER_METRICS) {
        link_end_side_call(link, turn, outcome);
        take_nodes(turn, link, outcome);
        return;
    }
    bool is_stale = is_older_than(turn, queue, RETRY_MS) || !queue->known;
    queue->read_at = turn->now;
    queue->known = !outcome_is_transient(outcome);
    if (!queue->known && before_submission) {
        link_fail(link, turn, outcome, state_random(application));
        return;
    }
    link_end_side_call(link, turn, outcome);
    /* An RM that will not tell, or makes the queue on demand, is left to judge the submission. */
    struct queue_info info = {0};
    bool told = !outcome->exception && codec_decode_queue_info(turn->arena, outcome->result, &info);
    queue->closed = told && info.stopped ? "is stopped" : NULL;
    if (told && is_full(turn, queue, outcome->result)) {
        queue->closed = "has as many applications as it takes by default";
    }
    queue->available_mb = told && !info.stopped ? info.available_mb : 0;
    queue->available_vcores = told && !info.stopped ? info.available_vcores : 0;
    queue->counts_nodes = told && is_stale && link->state == LINK_IDLE;
    if (queue->closed != NULL && before_submission) {
        wait_for_queue(application, turn, link);
    }
    judge_activity(application, turn, link);
}

void queue_state_note_allocate(struct application *application, const struct turn *turn,
                               struct link *link)
{
    const struct ledger *ledger = &application->ledger;
    struct queue_state *queue = &link->queue;
    if (subcluster_in(link->subcluster, ledger->outlook.heard)) {
        queue->unserved_since = NEVER;
        queue->inactive = false;
    } else if (ledger->backlogs[link->subcluster].pending == 0) {
        queue->unserved_since = NEVER;
    } else if (queue->unserved_since == NEVER) {
        queue->unserved_since = turn->now;
    }
}
