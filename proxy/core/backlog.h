/* The rows that one RM has yet to be told, and those in its unanswered call. A row is queued once,
 * however often it changes, and goes out with the count that holds when the call is made. */
#ifndef PROXY_CORE_BACKLOG_H
#define PROXY_CORE_BACKLOG_H

#include "proxy/core/demand.h"
#include "proxy/core/outlook.h"

/* First in, first out. */
struct row_queue {
    struct pointers rows;
    size_t taken;    /* at its start, and no longer in it */
    size_t in_round; /* the first of the rest, which were there when the round began */
};

struct backlog {
    int subcluster;
    int64_t pending;         /* the shares of all keys, as last settled */
    struct row_queue places; /* hosts and racks */
    struct row_queue anys;
    struct pointers unsure; /* of struct key */
    struct flying_row *flying;
    size_t flying_count;
    bool overflows; /* the last call had no room for all that was queued */

    /* The RM has refused a call, and does not say for which row. One shape a call finds out. */
    bool one_shape_a_call;
    /* It has refused a call that had only zero rows, so these go without a size. */
    bool bare_zeros;
};

void backlog_free(struct backlog *backlog);

/* Queues the row if the RM may hold another count than it should. */
void backlog_follow(struct backlog *backlog, const struct outlook *outlook, struct row *row);

/* Queues the row whatever the RM is believed to hold. */
void backlog_restate(struct backlog *backlog, const struct outlook *outlook, struct row *row);

/* The number of queued rows. */
size_t backlog_length(const struct backlog *backlog);
bool backlog_is_behind(const struct backlog *backlog);

/* Moves queued rows into a call, up to MAX_ROWS_PER_CALL. Hosts and racks go first, since an RM
 * starts to grant once it has a key's ANY. They go in rounds, so that those which are queued later
 * cannot keep an ANY waiting for ever. */
void backlog_compose(struct backlog *backlog, struct demand *demand, const struct outlook *outlook,
                     struct arena *arena, struct allocate_request *request);

/* The RM has lowered the key's ANY for a grant in the reply that is being read. */
void backlog_note_grant(struct backlog *backlog, struct key *key);

/* The RM has taken the call. Note the reply's grants first. */
void backlog_acknowledge(struct backlog *backlog, struct demand *demand,
                         const struct outlook *outlook, int64_t now);

/* The RM has not taken the call, or it is not known to have: its rows are queued again. */
void backlog_take_back(struct backlog *backlog, bool may_have_arrived);

/* The number of shapes among the positive rows of the call: 0, 1, or 2 for more. */
int backlog_flying_shapes(const struct backlog *backlog);

/* Marks the keys of the call's positive rows as refused by this RM. */
void backlog_blame(struct backlog *backlog, struct demand *demand);

/* The RM holds no row any more. Every key and row has to be settled again. */
void backlog_forget(struct backlog *backlog, struct demand *demand);

#endif
