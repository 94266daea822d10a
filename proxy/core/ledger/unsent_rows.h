/* The rows that one RM has yet to be told, and those in its unanswered call. A row is queued once,
 * however often it changes, and goes out with the count that holds when the call is made. */
#ifndef PROXY_CORE_LEDGER_UNSENT_ROWS_H
#define PROXY_CORE_LEDGER_UNSENT_ROWS_H

#include "proxy/core/ledger/ask_targets.h"
#include "proxy/core/ledger/demand.h"

/* First in, first out. */
struct row_queue {
    struct pointers rows;
    size_t taken;    /* at its start, and no longer in it */
    size_t in_round; /* the first of the rest, which were there when the round began */
};

struct unsent_rows {
    int subcluster;
    int64_t pending;         /* the shares of all keys, as last reconciled */
    struct row_queue places; /* hosts and racks */
    struct row_queue anys;
    struct pointers unsure; /* of struct key */
    struct row_in_flight *in_flight;
    size_t in_flight_count;
    bool overflows; /* the last call had no room for all that was queued */

    /* The RM has refused a call, and does not say for which row. One spec a call finds out. */
    bool one_spec_a_call;
    /* It has refused a call that had only zero rows, so these go without a size. */
    bool bare_zeros;
};

void unsent_rows_free(struct unsent_rows *unsent);

/* Queues the row if the RM may hold another count than it should. */
void unsent_rows_follow(struct unsent_rows *unsent, const struct ask_targets *targets,
                        struct row *row);

/* Queues the row whatever the RM is believed to hold. */
void unsent_rows_resend(struct unsent_rows *unsent, const struct ask_targets *targets,
                        struct row *row);

/* The number of queued rows. */
size_t unsent_rows_length(const struct unsent_rows *unsent);
bool unsent_rows_is_behind(const struct unsent_rows *unsent);

/* Moves queued rows into a call, up to MAX_ROWS_PER_CALL. Hosts and racks go first, since an RM
 * starts to grant once it has a key's ANY. They go in rounds, so that those which are queued later
 * cannot keep an ANY waiting for ever. */
void unsent_rows_compose(struct unsent_rows *unsent, struct demand *demand,
                         const struct ask_targets *targets, struct arena *arena,
                         struct allocate_request *request);

/* The RM has lowered the key's ANY for a grant in the reply that is being read. */
void unsent_rows_note_grant(struct unsent_rows *unsent, struct key *key);

/* The RM has taken the call. Note the reply's grants first. */
void unsent_rows_acknowledge(struct unsent_rows *unsent, struct demand *demand,
                             const struct ask_targets *targets, int64_t now);

/* The RM has not taken the call, or it is not known to have: its rows are queued again. */
void unsent_rows_take_back(struct unsent_rows *unsent, bool may_have_arrived);

/* The number of specs among the positive rows of the call: 0, 1, or 2 for more. */
int unsent_rows_specs_in_flight(const struct unsent_rows *unsent);

/* The RM has refused the call. Later calls each have one spec, if this had more; or their zero rows
 * have no size, if this had nothing else. */
void unsent_rows_separate_specs(struct unsent_rows *unsent);
void unsent_rows_suspect_zeros(struct unsent_rows *unsent);

/* Marks the keys of the call's positive rows as refused by this RM. */
void unsent_rows_mark_refused(struct unsent_rows *unsent, struct demand *demand);

/* The RM holds no row any more. Every key and row has to be reconciled again. */
void unsent_rows_forget(struct unsent_rows *unsent, struct demand *demand);

#endif
