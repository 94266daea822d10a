/* What the AM wants, and what it still needs once the grants on their way to it are counted. */
#ifndef PROXY_CORE_LEDGER_DEMAND_H
#define PROXY_CORE_LEDGER_DEMAND_H

#include "common/base/pointers.h"
#include "proxy/core/ledger/row_cursor.h"
#include "proxy/core/step/view.h"

/* What may have to be done to every row. See row_passes.h. */
enum row_pass {
    PASS_RELOCATE, /* the view has changed */
    PASS_SPLIT,    /* the policy or the usable RMs have */
    PASS_REVIEW,   /* an RM has forgotten its rows */
    PASS_CANCEL,   /* the attempt is over */
    PASS_RETRY,    /* the RMs may take what they have refused */
    PASS_COUNT,
};

struct demand {
    const struct view *view;
    struct dirty_records *dirty;
    bool is_placed; /* it holds the placed keys, and no RM is told its rows */

    struct key *keys;
    struct key *next_key;       /* where a walk over several steps goes on, or NULL */
    struct ask_spec *last_spec; /* the latest that a row needed, which the next may share */
    struct row_cursor cursors[PASS_COUNT];
    struct row_cursor resync_cursor;  /* see resync.h */
    struct placement_state *requests; /* those that have not been cancelled by their id */
    size_t row_count;
    size_t bytes;    /* of what the AM chose in its rows and requests, shared or not */
    int64_t need;    /* of all keys together */
    int64_t strict;  /* the part of `need` that only named hosts or racks can meet */
    int64_t located; /* the sums over all keys */
    int64_t unlocated;
    int64_t placeless; /* the part of `unlocated` whose names only stand for "anywhere" */

    size_t impossible_keys;

    struct pointers changed_keys;
    struct pointers changed_rows;

    /* Keys that ask for nothing are kept for a while: their history holds the weights for an AM
     * that asks for one container at a time. The oldest is first. */
    struct key *idle_keys;
    size_t idle_count;
};

void demand_free(struct demand *demand);

/* Frees a batch of its rows, and returns true if more are left. Only freeing may follow. */
bool demand_free_some(struct demand *demand);

/* Follows the view's topology, for a host or rack. */
void demand_relocate(struct demand *demand, struct row *row);

struct key *demand_find_key(const struct demand *demand, struct key_id id);
struct row *demand_find_row(const struct demand *demand, const struct key *key, const char *name);

/* The row that `ask` names, made with a count of 0 if it is new. */
struct row *demand_row_of(struct demand *demand, const struct ask *ask);

/* What a row like `ask` counts in `bytes`. */
size_t demand_bytes_of(const struct ask *ask);
size_t demand_bytes_of_row(const struct row *row);

/* Keeps a copy of a placed key's SchedulingRequest. */
void demand_set_request(struct key *key, struct bytes request, int64_t request_id);

/* Takes one of the AM's rows. No grant may be reserved against its key. */
void demand_apply(struct demand *demand, const struct ask *ask);

/* The row as the AM would state it with this count. It borrows from the row. */
struct ask demand_ask_of(const struct row *row, int32_t containers);

/* Changes a row, and keeps the sums and the lists of what has changed up to date. */
void demand_set_row(struct demand *demand, struct row *row, int32_t want, int32_t reserved,
                    bool relax);

/* Each drops what is still needed. */
void demand_cancel(struct demand *demand, struct row *row);
void demand_cancel_key(struct demand *demand, struct key *key);
void demand_cancel_requests(struct demand *demand, int64_t request_id);

void demand_set_impossible(struct key *key, bool impossible);
void demand_mark_key_changed(struct demand *demand, struct key *key);
void demand_mark_row_changed(struct demand *demand, struct row *row);

/* Frees a host or rack row if nobody wants it and no RM holds it, and notes a key that fell idle.
 */
void demand_collect(struct demand *demand, struct row *row);

/* Frees the idle keys beyond the few that are kept. */
void demand_trim(struct demand *demand);

#endif
