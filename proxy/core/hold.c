#include "proxy/core/hold.h"

#include "common/base/alloc.h"

struct key *hold_find_key(const struct demand *demand, const struct container *container)
{
    struct key_id id = {container->allocation_request_id, container->priority,
                        container->execution_type};
    struct key *key = demand_find_key(demand, id);
    if (id.execution_type == EXECUTION_GUARANTEED && (key == NULL || row_need(key->any) == 0)) {
        /* An RM without opportunistic scheduling grants such asks as guaranteed ones. */
        id.execution_type = EXECUTION_OPPORTUNISTIC;
        struct key *opportunistic = demand_find_key(demand, id);
        key = opportunistic ? opportunistic : key;
    }
    return key;
}

static struct row *if_needed(struct row *row)
{
    return row != NULL && row_need(row) > 0 ? row : NULL;
}

static void change_hold(struct demand *demand, const struct hold *hold, int want, int held)
{
    struct row *rows[] = {hold->host, hold->rack, hold->key->any};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i] != NULL) {
            demand_set_row(demand, rows[i], rows[i]->want + want, rows[i]->held + held,
                           rows[i]->relax_locality);
        }
    }
}

/* A key that has climbed its ladder takes what steering has asked for. */
static bool is_strict(const struct key *key)
{
    return !key->any->relax_locality && (key->course == NULL || key->course->reach == SCOPE_HOST);
}

static const struct machine *as_listed(const struct view *view, const char *host)
{
    return view->inventory ? inventory_find(view->inventory, host) : NULL;
}

/* An RM grants a host only through its rack's row, which a SchedulingRequest does not have. */
static bool needs_rack(const struct key *key, const struct row *host)
{
    return is_strict(key) && !(host != NULL && key_is_request(key));
}

/* A row that is missing may have been spent and freed. Or the RM has the host in another rack than
 * the one that we know, if we know any: only its listing tells. */
static bool may_fit_rack(const struct key *key, const struct row *host, const struct row *rack,
                         bool rack_is_sure)
{
    if (rack == NULL) {
        return !rack_is_sure && (host != NULL || key->on_relaxed_racks > 0);
    }
    /* Hosts of one rack are alternatives, so their counts may outlast the rack's. */
    return row_need(rack) > 0 && (host != NULL || rack->relax_locality);
}

bool hold_take(struct demand *demand, struct key *key, const struct container *container,
               struct hold *hold)
{
    /* An RM rounds sizes up and may ignore cores, so only too little memory tells of an old ask. */
    if (row_need(key->any) == 0 ||
        container->resource.memory_mb < key->any->shape->size->memory_mb) {
        return false;
    }
    struct row *host = NULL;
    struct row *rack = NULL;
    const struct machine *listed = NULL;
    if (key->rows != NULL && !row_name_is_any(container->host)) {
        const struct view *view = demand->view;
        listed = key->course || is_strict(key) ? as_listed(view, container->host) : NULL;
        const char *rack_name =
            listed ? listed->rack : topology_rack_of_host(view->topology, container->host);
        host = if_needed(demand_find_row(demand, key, container->host));
        rack = rack_name ? demand_find_row(demand, key, rack_name) : NULL;
    }
    if (needs_rack(key, host) && !may_fit_rack(key, host, rack, listed != NULL)) {
        return false;
    }
    hold->key = key;
    hold->host = host;
    hold->rack = rack == host ? NULL : if_needed(rack);
    change_hold(demand, hold, 0, 1);
    return true;
}

bool hold_bars_host(const struct row *row)
{
    const struct key *key = row->key;
    const struct machine *listed =
        needs_rack(key, row) ? as_listed(key->demand->view, row->name) : NULL;
    return listed != NULL && if_needed(demand_find_row(key->demand, key, listed->rack)) == NULL;
}

bool hold_lacks_rack(const struct hold *hold)
{
    return hold->rack == NULL && needs_rack(hold->key, hold->host);
}

bool hold_awaits_listing(const struct hold *hold, const struct container *container)
{
    return hold_lacks_rack(hold) && as_listed(hold->key->demand->view, container->host) == NULL;
}

void hold_drop(struct demand *demand, struct hold *hold)
{
    change_hold(demand, hold, 0, -1);
    hold->key = NULL;
}

void hold_deliver(struct demand *demand, struct hold *hold)
{
    /* The need stays as it is, so there is nothing to settle or to tell an RM. */
    struct row *rows[] = {hold->host, hold->rack, hold->key->any};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i] != NULL) {
            rows[i]->want--;
            rows[i]->held--;
            changes_touch(demand->changes, &rows[i]->stored);
            demand_collect(demand, rows[i]);
        }
    }
    hold->key = NULL;
}
