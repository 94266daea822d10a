#include "proxy/core/resync.h"

#include "proxy/core/step.h"

subcluster_set resync_awaited_by(const struct resync *resync)
{
    return resync->due[RESYNC_MAXIMUM] | resync->due[RESYNC_ZEROS] | resync->due[RESYNC_COUNTS];
}

static void visit_key(const struct resync *resync, struct demand *demand,
                      const struct outlook *outlook, struct key *key)
{
    subcluster_set measured = key->open & resync->due[RESYNC_MAXIMUM];
    subcluster_set doubted = key->reached & resync->due[RESYNC_ZEROS];
    key->any->sent |= doubted;
    if (doubted != 0 || outlook_holding(outlook, measured, key->any->shape->size) != measured) {
        demand_unsettle(demand, key);
    }
    FOR_EACH_SUBCLUSTER (s, key->reached & resync->due[RESYNC_COUNTS]) {
        key_own_share(key, s)->waiting_since = NEVER;
    }
}

void resync_continue(struct resync *resync, struct demand *demand, const struct outlook *outlook,
                     struct backlog *backlogs)
{
    int spent = 0;
    struct row *row;
    while ((row = sweep_take(&demand->resync_sweep, demand->keys, &spent)) != NULL) {
        if (row_is_any(row)) {
            visit_key(resync, demand, outlook, row->key);
        }
        FOR_EACH_SUBCLUSTER (s, row->key->reached & resync->due[RESYNC_COUNTS]) {
            backlog_restate(&backlogs[s], outlook, row);
        }
    }
    if (!sweep_is_under_way(&demand->resync_sweep)) {
        *resync = (struct resync){0};
    }
}

void resync_start(struct resync *resync, struct demand *demand, const struct outlook *outlook,
                  struct backlog *backlogs, int subcluster, enum resync_cause cause)
{
    bool is_new = resync_awaited_by(resync) == 0;
    resync->due[cause] |= subcluster_bit(subcluster);
    sweep_start(&demand->resync_sweep, demand->keys);
    if (is_new) {
        resync_continue(resync, demand, outlook, backlogs);
    }
}
