#include "proxy/core/placement/grant_matching.h"

#include <sys/param.h>
#include <utlist.h>

#include "common/codec/codec.h"
#include "proxy/core/ledger/grant_reservation.h"
#include "proxy/core/placement/placed_demand.h"

struct container_counts *grant_matching_count_containers(const struct application *application,
                                                         struct arena *arena)
{
    struct container_counts *counts = container_counts_create(arena, &application->view->hash_key);
    for (const struct grant *grant = application->grants.table; grant; grant = grant->hh.next) {
        if (grant_is_placed(grant)) {
            struct container_place place = grant_source_place(application->view, grant->source);
            container_counts_add(counts, &place);
        }
    }
    return counts;
}

static bool keeps_required_rules(struct application *application, const struct step *step,
                                 const struct placement *placement,
                                 const struct container_place *place)
{
    for (size_t i = 0; i < placement->rule_count; i++) {
        if (!placement->rules[i].required) {
            continue;
        }
        if (application->matching.counts == NULL) {
            application->matching.counts =
                grant_matching_count_containers(application, step->arena);
        }
        if (!container_counts_allow(application->matching.counts, &placement->rules[i], place)) {
            return false;
        }
    }
    return true;
}

/* The last entry stands for a size that has none. */
static size_t find_rounded(const struct application *application, int64_t asked_mb)
{
    size_t at = 0;
    while (at + 1 < ROUNDED_SIZES && application->matching.rounded[at].asked_mb != asked_mb) {
        at++;
    }
    return at;
}

int64_t grant_matching_rounded_mb(const struct application *application, const struct key *key)
{
    int64_t asked_mb = key->any->spec->size->memory_mb;
    struct rounded_size known = application->matching.rounded[find_rounded(application, asked_mb)];
    return known.asked_mb == asked_mb ? known.granted_mb : asked_mb;
}

/* No call tells an RM's step of sizes. A grant that is larger than any usual step explains was for
 * an earlier ask of the key. */
static void note_rounding(struct application *application, const struct key *key,
                          int64_t granted_mb)
{
    enum { LARGEST_STEP_MB = 4096 };
    struct rounded_size *rounded = application->matching.rounded;
    int64_t asked_mb = key->any->spec->size->memory_mb;
    if (granted_mb - asked_mb >= LARGEST_STEP_MB) {
        return;
    }
    size_t at = find_rounded(application, asked_mb);
    granted_mb =
        rounded[at].asked_mb == asked_mb ? MIN(rounded[at].granted_mb, granted_mb) : granted_mb;
    memmove(&rounded[1], &rounded[0], at * sizeof(*rounded));
    rounded[0] = (struct rounded_size){asked_mb, granted_mb};
}

/* The AM's rows and rules decide, not our picks: those may have moved on since the RM granted. */
static bool take_placed(struct application *application, const struct step *step, int subcluster,
                        const struct container *container, struct grant_reservation *reservation,
                        struct key *key, struct grant_source *source)
{
    struct grant_reservation pick = {0};
    if (ledger_take_grant(&application->ledger, subcluster, container, &pick)) {
        grant_reservation_deliver(&application->ledger.demand, &pick);
    } else if (!key->placed->picking) {
        /* The ledger has the AM's own rows, and keeps the weights. */
        return false;
    }
    key->placed->stale = true;
    key->placed->picked_at = step->now;

    struct scheduling_request request;
    struct statement statement;
    if (!gang_admits(&application->gang, key) ||
        !placed_demand_statement(application, key, step->arena, &request, &statement,
                                 &(struct error){0}) ||
        !grant_reservation_take(key->demand, key, container, reservation)) {
        return false;
    }
    note_rounding(application, key, container->resource.memory_mb);
    *source = grant_source_of(step->view, subcluster, container, reservation);
    source->allocation_request_id = request.allocation_request_id;
    source->place.tags = request.tags;
    if (!keeps_required_rules(application, step, &statement.placement, &source->place)) {
        grant_reservation_drop(key->demand, reservation);
        return false;
    }
    return true;
}

/* Books the grant as undelivered. False if it fits no ask or breaks a required rule. */
static bool reserve(struct application *application, const struct step *step, int subcluster,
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
    } else if (ledger_take_grant(&application->ledger, subcluster, container, &reservation)) {
        source = grant_source_of(step->view, subcluster, container, &reservation);
    } else {
        return false;
    }
    application->matching.racks_unknown |=
        grant_reservation_lacks_rack(&reservation) ? subcluster_bit(subcluster) : 0;
    struct grant *grant =
        grants_add_undelivered(&application->grants, subcluster, container, reservation);
    grant->source = grant_source_clone(&source);
    if (application->matching.counts != NULL) {
        container_counts_add(application->matching.counts, &source.place);
    }
    return true;
}

static void report_clash(struct application *application, const struct step *step, int subcluster,
                         struct container_id id)
{
    step_log(step, application->matching.clash_reported ? LOG_LEVEL_DEBUG : LOG_LEVEL_ERROR,
             "container_id_clash",
             "%s granted %s, a number that was granted before, so it is released. Give every "
             "RM its own, well-spaced yarn.resourcemanager.epoch (this one has %lld), and "
             "switch on RM recovery",
             step_subcluster_name(step, subcluster), container_id_text(id).text,
             (long long)container_id_epoch(id));
    application->matching.clash_reported = true;
}

bool grant_matching_claim_id(struct application *application, struct container_id id)
{
    const struct grant *at_home = grants_find(&application->grants, application->view->home, id);
    bool inherited = at_home != NULL && id.attempt.number < application->attempt.number;
    return !inherited && id_ranges_add(&application->granted_ids, id.number);
}

/* A stray registration may show only in this: the RM has put the NM token for a new grant into the
 * answer that nobody read. Such a grant cannot be launched. */
static bool lacks_nm_token(const struct application *application, const struct step *step,
                           int subcluster, const struct container *container)
{
    return subcluster != application->view->home &&
           !nm_tokens_have(&application->nm_tokens, step->arena, container->host, container->port);
}

enum grant_verdict grant_matching_take(struct application *application, const struct step *step,
                                       int subcluster, const struct container *container)
{
    bool has_token = !lacks_nm_token(application, step, subcluster, container);
    if (!has_token) {
        ledger_reject_grant(&application->ledger, subcluster, container);
    } else if (!grant_matching_claim_id(application, container->id)) {
        report_clash(application, step, subcluster, container->id);
        ledger_reject_grant(&application->ledger, subcluster, container);
    } else if (reserve(application, step, subcluster, container)) {
        return GRANT_FITS;
    } else {
        step->update->tally.surplus++;
        step_log(step, LOG_LEVEL_DEBUG, "surplus_released", "%s from %s",
                 container_id_text(container->id).text, step_subcluster_name(step, subcluster));
    }
    grants_add(&application->grants, subcluster, container->id, GRANT_SURPLUS);
    return has_token ? GRANT_UNWANTED : GRANT_LACKS_NM_TOKEN;
}

bool grant_matching_reserve_again(struct application *application, int subcluster,
                                  const struct container *container,
                                  struct grant_reservation *reservation)
{
    struct key *key = grant_reservation_find_key(&application->placed.demand, container);
    bool fits =
        key ? grant_reservation_take(key->demand, key, container, reservation)
            : ledger_reserve_again(&application->ledger, subcluster, container, reservation);
    application->matching.racks_unknown |=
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
    if (application->matching.racks_unknown == 0) {
        return;
    }
    application->matching.racks_unknown = 0;
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (application->grants.undelivered, grant, next) {
        if (grant_reservation_awaits_listing(&grant->reservation, grant->container)) {
            application->matching.racks_unknown |= subcluster_bit(grant->id.subcluster);
        } else if (grant_reservation_lacks_rack(&grant->reservation)) {
            grant_reservation_drop(grant->reservation.key->demand, &grant->reservation);
            reserve_or_release(application, step, grant);
        }
    }
}

/* The container as the AM would get it from one RM. */
static struct bytes as_asked(const struct application *application, const struct grant *grant,
                             struct arena *arena)
{
    const struct key *key = grant->reservation.key;
    struct bytes raw = arena_bytes(arena, grant->container->raw);
    int32_t vcores = key->any->spec->size->vcores;
    if (vcores > 1 && state_lacks_cores(application, grant->id.subcluster)) {
        /* That RM says one core whatever was asked, and MapReduce would give the container back. */
        raw = codec_set_container_vcores(arena, raw, vcores);
    }
    if (key_is_request(key)) {
        /* The RM knew nothing of its tags, and may have been asked under another id. */
        const struct grant_source *source = grant->source;
        raw =
            codec_relabel_container(arena, raw, source->allocation_request_id, source->place.tags);
    }
    return raw;
}

void grant_matching_deliver(struct application *application, const struct step *step,
                            struct allocate_response *response)
{
    struct grants *grants = &application->grants;
    struct gang *gang = &application->gang;
    struct grant *grant;
    struct grant *next;
    if (gang_is_whole(gang, grants)) {
        step_log(step, LOG_LEVEL_INFO, "gang_delivered", "%d containers, at try %d",
                 gang->current.terms.size, gang->current.tries + 1);
        gang_end(gang, &application->placed.demand);
    }
    DL_FOREACH_SAFE (grants->undelivered, grant, next) {
        if (gang_terms_of(gang, grant->reservation.key) != NULL ||
            grant_reservation_awaits_listing(&grant->reservation, grant->container)) {
            continue;
        }
        gang_note_delivery(gang);
        ARRAY_PUSH(step->arena, response->allocated)->raw =
            as_asked(application, grant, step->arena);
        grant_reservation_deliver(grant->reservation.key->demand, &grant->reservation);
        grants_set_state(grants, grant, GRANT_DELIVERED);
    }
}

void grant_matching_end_step(struct application *application, const struct step *step)
{
    application->matching.counts = NULL;
    step->update->inventory_wanted |= application->matching.racks_unknown;
    step->update->inventory_urgent |= application->matching.racks_unknown;
}
