#include "proxy/core/ledger/resync.h"

#include "proxy/core/step/event.h"

subcluster_set resync_awaited_by(const struct resync *resync)
{
    return resync->due[RESYNC_MAXIMUM] | resync->due[RESYNC_ZEROS] | resync->due[RESYNC_COUNTS];
}

static void visit_key(const struct resync *resync, struct demand *demand,
                      const struct ask_targets *targets, struct key *key)
{
    subcluster_set measured = key->open & resync->due[RESYNC_MAXIMUM];
    subcluster_set doubted = key->reached & resync->due[RESYNC_ZEROS];
    key->any->sent |= doubted;
    if (doubted != 0 || ask_targets_holding(targets, measured, key->any->spec->size) != measured) {
        demand_mark_key_changed(demand, key);
    }
    FOR_EACH_SUBCLUSTER (s, key->reached & resync->due[RESYNC_COUNTS]) {
        key_own_share(key, s)->waiting_since = NEVER;
    }
}

void resync_continue(struct resync *resync, struct demand *demand,
                     const struct ask_targets *targets, struct unsent_rows *unsent)
{
    int spent = 0;
    struct row *row;
    while ((row = row_cursor_take(&demand->resync_cursor, demand->keys, &spent)) != NULL) {
        if (row_is_any(row)) {
            visit_key(resync, demand, targets, row->key);
        }
        FOR_EACH_SUBCLUSTER (s, row->key->reached & resync->due[RESYNC_COUNTS]) {
            unsent_rows_resend(&unsent[s], targets, row);
        }
    }
    if (!row_cursor_is_under_way(&demand->resync_cursor)) {
        *resync = (struct resync){0};
    }
}

void resync_start(struct resync *resync, struct demand *demand, const struct ask_targets *targets,
                  struct unsent_rows *unsent, int subcluster, enum resync_cause cause)
{
    bool is_new = resync_awaited_by(resync) == 0;
    resync->due[cause] |= subcluster_bit(subcluster);
    row_cursor_start(&demand->resync_cursor, demand->keys);
    if (is_new) {
        resync_continue(resync, demand, targets, unsent);
    }
}
