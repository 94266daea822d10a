#include "proxy/core/chores.h"

#include "proxy/core/shares.h"

enum { STRETCHES_IN_A_HURRY = 12 };

static void relocate(struct demand *demand, const struct outlook *outlook, struct row *row)
{
    if (!row_is_any(row)) {
        demand_relocate(demand, row);
    } else if (row->key->held_back || *outlook_label(outlook, row->key) != '\0') {
        demand_unsettle(demand, row->key);
    }
}

static void review(struct demand *demand, const struct outlook *outlook, struct row *row)
{
    (void)outlook;
    if (row_is_any(row)) {
        demand_unsettle(demand, row->key);
    } else {
        demand_mark_changed(demand, row);
    }
}

static void split(struct demand *demand, const struct outlook *outlook, struct row *row)
{
    struct key *key = row->key;
    if (row_is_any(row)) {
        key->moved |= shares_sum(key, key->open & outlook->down) > 0;
        key->stalled = 0;
        /* A key that moves holds its old shares too, until their RMs have heard. */
        if (!outlook->lacks_memory) {
            shares_reset(key);
        }
    }
    review(demand, outlook, row);
}

static void retry(struct demand *demand, const struct outlook *outlook, struct row *row)
{
    (void)outlook;
    if (row_is_any(row) && (row->key->refused != 0 || row->key->impossible)) {
        row->key->refused = 0;
        demand_unsettle(demand, row->key);
    }
}

static void cancel(struct demand *demand, const struct outlook *outlook, struct row *row)
{
    (void)outlook;
    demand_cancel(demand, row);
}

static void do_stretch(struct demand *demand, const struct outlook *outlook, enum chore chore)
{
    static void (*const visits[CHORE_COUNT])(struct demand *, const struct outlook *,
                                             struct row *) = {
        [CHORE_RELOCATE] = relocate, [CHORE_SPLIT] = split, [CHORE_REVIEW] = review,
        [CHORE_CANCEL] = cancel,     [CHORE_RETRY] = retry,
    };
    int spent = 0;
    struct row *row;
    while ((row = sweep_take(&demand->sweeps[chore], demand->keys, &spent)) != NULL) {
        visits[chore](demand, outlook, row);
    }
}

static bool is_under_way(const struct demand *demand, enum chore chore)
{
    return sweep_is_under_way(&demand->sweeps[chore]);
}

void chores_start(struct demand *demand, const struct outlook *outlook, enum chore chore)
{
    /* Many RMs may give the same cause in one turn of the loop. */
    bool is_new = !is_under_way(demand, chore);
    sweep_start(&demand->sweeps[chore], demand->keys);
    if (is_new) {
        do_stretch(demand, outlook, chore);
    }
}

bool chores_remain(const struct demand *demand)
{
    for (enum chore chore = 0; chore < CHORE_COUNT; chore++) {
        if (is_under_way(demand, chore)) {
            return true;
        }
    }
    return false;
}

void chores_continue(struct demand *demand, const struct outlook *outlook)
{
    for (enum chore chore = 0; chore < CHORE_COUNT; chore++) {
        do_stretch(demand, outlook, chore);
    }
}

bool chores_hurry(struct demand *demand, const struct outlook *outlook, enum chore chore)
{
    for (int i = 0; i < STRETCHES_IN_A_HURRY && is_under_way(demand, chore); i++) {
        do_stretch(demand, outlook, chore);
    }
    return !is_under_way(demand, chore);
}
