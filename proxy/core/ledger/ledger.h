/* One application's ledger: what the AM wants, where that belongs, and what each RM has been told.
 * Every change, from a new count to a dead RM, is the same step: change the target, and queue the
 * difference. */
#ifndef PROXY_CORE_LEDGER_LEDGER_H
#define PROXY_CORE_LEDGER_LEDGER_H

#include "proxy/core/ledger/resync.h"
#include "proxy/core/step/step.h"

struct ledger {
    struct demand demand;
    struct ask_targets targets;
    struct unsent_rows *unsent; /* by sub-cluster */
    int width;                  /* the number of sub-clusters in `unsent` and `targets` */
    struct resync resync;
    uint64_t policy_hash; /* of the policy that the shares follow; 0 before the first */
    int64_t rebalanced_at;
    bool has_new_replies;   /* since the last look for stalled shares */
    bool has_moved_asks;    /* since the RMs were last told */
    subcluster_set watched; /* those whose room has mattered to some key since nothing was needed */
    bool expects_rows;
    bool refusal_postponed; /* on a key that looked impossible meanwhile */

    /* Of struct key: those for which the last ledger_reconcile has found no RM. */
    struct pointers impossible;
};

void ledger_init(struct ledger *ledger, const struct view *view, struct dirty_records *dirty,
                 struct application_id id);
void ledger_free(struct ledger *ledger);

/* Call it first after the view has changed. */
void ledger_follow_view(struct ledger *ledger);

/* Sets the policy, and the sub-clusters that have no RM for us or whose RM does not answer. If that
 * changes anything, all pending demand is split again, as a row pass. */
void ledger_set_policy(struct ledger *ledger, const struct policy *policy, subcluster_set lost,
                       subcluster_set down);

/* `policy_hash` once every key has been split by that policy, and 0 until then. */
uint64_t ledger_followed_hash(const struct ledger *ledger);

/* Adds to `pending`, by sub-cluster, the shares that ledger_set_policy would lead to. */
void ledger_preview(const struct ledger *ledger, const struct policy *policy, subcluster_set lost,
                    subcluster_set down, int64_t *pending);

/* While more rows of a call are to come, no key counts as impossible: they may name the hosts
 * of an RM that takes it. */
void ledger_expect_rows(struct ledger *ledger, bool expected);

/* Brings the shares and the unsent rows up to date with all that has changed. */
void ledger_reconcile(struct ledger *ledger, const struct step *step);

/* True if an RM that has none of the key's hosts and racks might take its size and label. */
bool ledger_has_other_rms(const struct ledger *ledger, const struct key *key);

void ledger_set_submission(struct ledger *ledger, const char *user, const char *queue,
                           const char *label);

/* Both hold until the submission names another queue. `name` is NULL if home will not tell. */
void ledger_note_queue_label(struct ledger *ledger, const char *name);
void ledger_ask_queue_label_at(struct ledger *ledger, int64_t time);

/* Call it first in each step, and again when any of it has changed. */
void ledger_set_context(struct ledger *ledger, struct ask_context context);

/* The RMs that have something to hear are about to. */
void ledger_note_moves_sent(struct ledger *ledger);

/* It has learnt something of the sub-clusters' room, apart from the reply to an allocate. */
void ledger_note_figures(struct ledger *ledger);

/* The RM has taken the rows of its call. Book the reply's grants first. */
void ledger_acknowledge(struct ledger *ledger, const struct step *step, int subcluster);

/* When it is next worth looking for stalled shares, or NEVER. */
int64_t ledger_next_rebalance(const struct ledger *ledger);

/* Moves the stalled shares of the next few keys. Reconcile afterwards. */
void ledger_rebalance(struct ledger *ledger, const struct step *step);

/* Books a grant. False if it is surplus, to be released. */
bool ledger_take_grant(struct ledger *ledger, int subcluster, const struct container *container,
                       struct grant_reservation *reservation);

/* Books a grant that cannot be used whatever the AM wants. */
void ledger_reject_grant(struct ledger *ledger, int subcluster, const struct container *container);

/* Counts a grant that was taken before against the rows as they are now. */
bool ledger_reserve_again(struct ledger *ledger, int subcluster, const struct container *container,
                          struct grant_reservation *reservation);

/* Asks again for a reserved grant that will not reach the AM. */
void ledger_drop_reservation(struct ledger *ledger, int subcluster,
                             struct grant_reservation *reservation);

/* Takes an RM's maximum. Shares that it cannot hold move before that RM hears of them: it would
 * ignore a resource type that it does not know, and cut an opportunistic ask down to size. */
void ledger_note_maximum(struct ledger *ledger, int subcluster, const struct resource *maximum);

/* Queues every row for an RM whose counts are not known. */
void ledger_resend(struct ledger *ledger, int subcluster);

/* The RM has lost the application, with all that it was told. */
void ledger_forget(struct ledger *ledger, int subcluster);

/* The RM may hold an old count even of a key that it has since been told to drop. */
void ledger_resend_zeros(struct ledger *ledger, int subcluster);

#endif
