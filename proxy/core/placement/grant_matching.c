#include "proxy/core/placement/grant_matching.h"

#include <utlist.h>

#include "proxy/core/ledger/grant_reservation.h"
#include "proxy/core/placement/placed_demand.h"
#include "proxy/core/placement/placement_planner.h"

static bool keeps_required_rules(struct application *application, const struct step *step,
                                 const struct placement *placement,
                                 const struct container_place *place)
{
    struct placed_demand *placed = &application->placed;
    for (size_t i = 0; i < placement->rule_count; i++) {
        if (!placement->rules[i].required) {
            continue;
        }
        if (placed->counts == NULL) {
            placed->counts = placement_planner_count_containers(application, step->arena);
        }
        if (!container_counts_allow(placed->counts, &placement->rules[i], place)) {
            return false;
        }
    }
    return true;
}

/* The AM's rows and rules decide, not our picks: those may have moved on since the RM granted. */
static bool take_placed(struct application *application, const struct step *step, int subcluster,
                        const struct container *container, struct grant_reservation *reservation,
                        struct key *key, struct grant_source *source)
{
    struct grant_reservation pick = {0};
    if (ledger_take_grant(&application->ledger, step, subcluster, container, &pick)) {
        grant_reservation_deliver(&application->ledger.demand, &pick);
    } else if (!key->placed->picking) {
        /* The ledger has the AM's own rows, and keeps the weights. */
        return false;
    }
    key->placed->stale = true;
    key->placed->picked_at = step->now;

    struct scheduling_request request;
    struct statement statement;
    if (!placed_demand_statement(application, key, step->arena, &request, &statement,
                                 &(struct error){0}) ||
        !grant_reservation_take(key->demand, key, container, reservation)) {
        return false;
    }
    *source = grant_source_of(step->view, subcluster, container, reservation);
    source->allocation_request_id = request.allocation_request_id;
    source->place.tags = request.tags;
    if (!keeps_required_rules(application, step, &statement.placement, &source->place)) {
        grant_reservation_drop(key->demand, reservation);
        return false;
    }
    return true;
}

bool grant_matching_take(struct application *application, const struct step *step, int subcluster,
                         const struct container *container)
{
    struct placed_demand *placed = &application->placed;
    struct key *key =
        placed->demand.keys ? grant_reservation_find_key(&placed->demand, container) : NULL;
    struct grant_reservation reservation = {0};
    struct grant_source source;
    /* The rows of an attempt that is over may not all be cancelled yet. */
    if (blacklist_rejects_grant(&application->blacklist, container->host) ||
        application->attempt.phase == PHASE_RETIRED) {
        ledger_reject_grant(&application->ledger, subcluster, container);
        return false;
    }
    if (key != NULL) {
        if (!take_placed(application, step, subcluster, container, &reservation, key, &source)) {
            return false;
        }
    } else if (ledger_take_grant(&application->ledger, step, subcluster, container, &reservation)) {
        source = grant_source_of(step->view, subcluster, container, &reservation);
    } else {
        return false;
    }
    application->racks_unknown |=
        grant_reservation_lacks_rack(&reservation) ? subcluster_bit(subcluster) : 0;
    struct grant *grant =
        grants_add_undelivered(&application->grants, subcluster, container, reservation);
    grant->source = grant_source_clone(&source);
    if (placed->counts != NULL) {
        container_counts_add(placed->counts, &source.place);
    }
    return true;
}

bool grant_matching_reserve_again(struct application *application, int subcluster,
                                  const struct container *container,
                                  struct grant_reservation *reservation)
{
    struct key *key = grant_reservation_find_key(&application->placed.demand, container);
    bool fits =
        key ? grant_reservation_take(key->demand, key, container, reservation)
            : ledger_reserve_again(&application->ledger, subcluster, container, reservation);
    application->racks_unknown |=
        fits && grant_reservation_lacks_rack(reservation) ? subcluster_bit(subcluster) : 0;
    return fits;
}

void grant_matching_drop(struct application *application, struct grant *grant)
{
    struct key *key = grant->reservation.key;
    if (key != NULL && key->placed != NULL) {
        grant_reservation_drop(key->demand, &grant->reservation);
    } else if (key != NULL) {
        ledger_drop_reservation(&application->ledger, grant->id.subcluster, &grant->reservation);
    }
}

void grant_matching_unreserve_all(struct application *application)
{
    struct grant *grant;
    DL_FOREACH (application->grants.undelivered, grant) {
        grant_reservation_drop(grant->reservation.key->demand, &grant->reservation);
    }
}

static void reserve_or_release(struct application *application, const struct step *step,
                               struct grant *grant)
{
    if (!grant_matching_reserve_again(application, grant->id.subcluster, grant->container,
                                      &grant->reservation)) {
        grants_set_state(&application->grants, grant, GRANT_SURPLUS);
        step->update->tally.surplus++;
    }
}

void grant_matching_reserve_all(struct application *application, const struct step *step)
{
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (application->grants.undelivered, grant, next) {
        reserve_or_release(application, step, grant);
    }
}

void grant_matching_learn_racks(struct application *application, const struct step *step)
{
    if (application->racks_unknown == 0) {
        return;
    }
    application->racks_unknown = 0;
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (application->grants.undelivered, grant, next) {
        if (grant_reservation_awaits_listing(&grant->reservation, grant->container)) {
            application->racks_unknown |= subcluster_bit(grant->id.subcluster);
        } else if (grant_reservation_lacks_rack(&grant->reservation)) {
            grant_reservation_drop(grant->reservation.key->demand, &grant->reservation);
            reserve_or_release(application, step, grant);
        }
    }
}
