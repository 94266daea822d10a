#include "proxy/core/ledger/row_passes.h"

#include "proxy/core/ledger/shares.h"

enum { BATCHES_TO_FINISH = 12 };

static void relocate(struct demand *demand, const struct ask_targets *targets, struct row *row)
{
    if (!row_is_any(row)) {
        demand_relocate(demand, row);
    } else if (row->key->awaits_listings || *ask_targets_label(targets, row->key) != '\0') {
        demand_mark_key_changed(demand, row->key);
    }
}

static void review(struct demand *demand, const struct ask_targets *targets, struct row *row)
{
    (void)targets;
    if (row_is_any(row)) {
        demand_mark_key_changed(demand, row->key);
    } else {
        demand_mark_row_changed(demand, row);
    }
}

static void split(struct demand *demand, const struct ask_targets *targets, struct row *row)
{
    struct key *key = row->key;
    if (row_is_any(row)) {
        key->moved |= shares_sum(key, key->open & targets->down) > 0;
        key->stalled = key->full = 0;
        /* A key that moves holds its old shares too, until their RMs have heard. */
        if (!targets->context.lacks_memory) {
            shares_reset(key);
        }
    }
    review(demand, targets, row);
}

static void retry(struct demand *demand, const struct ask_targets *targets, struct row *row)
{
    (void)targets;
    if (row_is_any(row) && (row->key->refused != 0 || row->key->impossible)) {
        row->key->refused = 0;
        demand_mark_key_changed(demand, row->key);
    }
}

static void cancel(struct demand *demand, const struct ask_targets *targets, struct row *row)
{
    (void)targets;
    demand_cancel(demand, row);
}

static void do_batch(struct demand *demand, const struct ask_targets *targets, enum row_pass pass)
{
    static void (*const visits[PASS_COUNT])(struct demand *, const struct ask_targets *,
                                            struct row *) = {
        [PASS_RELOCATE] = relocate, [PASS_SPLIT] = split, [PASS_REVIEW] = review,
        [PASS_CANCEL] = cancel,     [PASS_RETRY] = retry,
    };
    int spent = 0;
    struct row *row;
    while ((row = row_cursor_take(&demand->cursors[pass], demand->keys, &spent)) != NULL) {
        visits[pass](demand, targets, row);
    }
}

static bool is_under_way(const struct demand *demand, enum row_pass pass)
{
    return row_cursor_is_under_way(&demand->cursors[pass]);
}

void row_passes_start(struct demand *demand, const struct ask_targets *targets, enum row_pass pass)
{
    /* Many RMs may give the same cause in one turn of the loop. */
    bool is_new = !is_under_way(demand, pass);
    row_cursor_start(&demand->cursors[pass], demand->keys);
    if (is_new) {
        do_batch(demand, targets, pass);
    }
}

bool row_passes_remain(const struct demand *demand)
{
    for (enum row_pass pass = 0; pass < PASS_COUNT; pass++) {
        if (is_under_way(demand, pass)) {
            return true;
        }
    }
    return false;
}

void row_passes_continue(struct demand *demand, const struct ask_targets *targets)
{
    for (enum row_pass pass = 0; pass < PASS_COUNT; pass++) {
        do_batch(demand, targets, pass);
    }
}

bool row_passes_try_to_finish(struct demand *demand, const struct ask_targets *targets,
                              enum row_pass pass)
{
    for (int i = 0; i < BATCHES_TO_FINISH && is_under_way(demand, pass); i++) {
        do_batch(demand, targets, pass);
    }
    return !is_under_way(demand, pass);
}
