#include "proxy/core/ledger/grant_reservation.h"

#include "common/base/alloc.h"

struct key *grant_reservation_find_key(const struct demand *demand,
                                       const struct container *container)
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

static void change_reservation(struct demand *demand, const struct grant_reservation *reservation,
                               int want, int reserved)
{
    struct row *rows[] = {reservation->host, reservation->rack, reservation->key->any};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i] != NULL) {
            demand_set_row(demand, rows[i], rows[i]->want + want, rows[i]->reserved + reserved,
                           rows[i]->relax_locality);
        }
    }
}

/* A key that has climbed its ladder takes what the planner has asked for. */
static bool is_strict(const struct key *key)
{
    return !key->any->relax_locality && (key->placed == NULL || key->placed->reach == SCOPE_HOST);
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

bool grant_reservation_take(struct demand *demand, struct key *key,
                            const struct container *container,
                            struct grant_reservation *reservation)
{
    /* An RM rounds sizes up and may ignore cores, so only too little memory tells of an old ask. */
    if (row_need(key->any) == 0 ||
        container->resource.memory_mb < key->any->spec->size->memory_mb) {
        return false;
    }
    struct row *host = NULL;
    struct row *rack = NULL;
    const struct machine *listed = NULL;
    if (key->rows != NULL && !row_name_is_any(container->host)) {
        const struct view *view = demand->view;
        listed = key->placed || is_strict(key) ? as_listed(view, container->host) : NULL;
        const char *rack_name =
            listed ? listed->rack : topology_rack_of_host(view->topology, container->host);
        host = if_needed(demand_find_row(demand, key, container->host));
        rack = rack_name ? demand_find_row(demand, key, rack_name) : NULL;
    }
    if (needs_rack(key, host) && !may_fit_rack(key, host, rack, listed != NULL)) {
        return false;
    }
    reservation->key = key;
    reservation->host = host;
    reservation->rack = rack == host ? NULL : if_needed(rack);
    change_reservation(demand, reservation, 0, 1);
    return true;
}

bool grant_reservation_excludes_host(const struct row *row)
{
    const struct key *key = row->key;
    const struct machine *listed =
        needs_rack(key, row) ? as_listed(key->demand->view, row->name) : NULL;
    return listed != NULL && if_needed(demand_find_row(key->demand, key, listed->rack)) == NULL;
}

bool grant_reservation_lacks_rack(const struct grant_reservation *reservation)
{
    return reservation->rack == NULL && needs_rack(reservation->key, reservation->host);
}

bool grant_reservation_awaits_listing(const struct grant_reservation *reservation,
                                      const struct container *container)
{
    return grant_reservation_lacks_rack(reservation) &&
           as_listed(reservation->key->demand->view, container->host) == NULL;
}

void grant_reservation_drop(struct demand *demand, struct grant_reservation *reservation)
{
    change_reservation(demand, reservation, 0, -1);
    reservation->key = NULL;
}

void grant_reservation_deliver(struct demand *demand, struct grant_reservation *reservation)
{
    /* The need stays as it is, so there is nothing to reconcile or to tell an RM. */
    struct row *rows[] = {reservation->host, reservation->rack, reservation->key->any};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i] != NULL) {
            rows[i]->want--;
            rows[i]->reserved--;
            dirty_records_mark(demand->dirty, &rows[i]->stored);
            demand_collect(demand, rows[i]);
        }
    }
    reservation->key = NULL;
}
