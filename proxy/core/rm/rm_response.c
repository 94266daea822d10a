#include "proxy/core/rm/rm_response.h"

#include "proxy/core/ledger/topology_hints.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/rm/cluster_figures.h"
#include "proxy/core/rm/listed_containers.h"
#include "proxy/core/rm/uam_updates.h"
#include "proxy/core/state/uam_token.h"

/* `is_replay` marks the RM's last reply to the daemon that this one takes over from. */
static enum grant_verdict take_grant(struct application *application, const struct step *step,
                                     const struct link *link, const struct container *container,
                                     bool is_replay)
{
    int s = link->subcluster;
    struct grant *known = grants_find(&application->grants, s, container->id);
    if (known != NULL) {
        /* The reply is a repeat, or a registration has listed the container. */
        ledger_reject_grant(&application->ledger, s, container);
        if (link_is_taking_over(link) && !is_replay &&
            (known->state == GRANT_INHERITED || known->state == GRANT_DELIVERED)) {
            /* No AM has heard of it, so nobody has launched it. */
            grants_set_state(&application->grants, known, GRANT_SURPLUS);
        }
        return GRANT_UNWANTED;
    }
    step->update->tally.granted++;
    if (is_replay && (application->attempt.resumed || state_is_home(application, link))) {
        /* The AM may be running it. */
        grant_matching_claim_id(application, container->id);
        grants_add(&application->grants, s, container->id, GRANT_DELIVERED);
        return GRANT_UNWANTED;
    }
    return grant_matching_take(application, step, s, container);
}

/* Returns true if the AM is to hear of it. An RM repeats completions after a restart. */
static bool take_completion(struct application *application, const struct link *link,
                            struct container_id id)
{
    struct grants *grants = &application->grants;
    struct grant *grant = grants_find(grants, link->subcluster, id);
    passthrough_take_completion(&application->passthrough, link->subcluster, id);
    if (listed_containers_is_of_earlier_attempt(application, link, id)) {
        /* Where epochs clash, the AM may know a secondary's container by an id that we do not. */
        bool is_for_am =
            grant != NULL && grant->state != GRANT_INHERITED && grant->state != GRANT_UNLISTED
                ? grant->state == GRANT_DELIVERED
                : grants_find_delivered(grants, application->linked, id) == NULL;
        grant = grant ? grant : grants_add(grants, link->subcluster, id, GRANT_ENDED);
        grants_set_state(grants, grant, GRANT_ENDED);
        return is_for_am;
    }
    bool maybe_unknown = state_is_home(application, link) ? application->attempt.adopted
                                                          : application->attempt.resumed;
    bool is_new_number = maybe_unknown && id_ranges_add(&application->granted_ids, id.number);
    bool guessed = listed_containers_drop_guess(application, link, id) != GUESS_NONE;
    if (grant == NULL) {
        return is_new_number || guessed;
    }
    bool delivered = grant->state == GRANT_DELIVERED;
    grant_matching_drop(application, grant);
    grants_remove(grants, grant);
    return delivered;
}

/* False for a container that the AM never hears of. */
static bool is_visible(const struct application *application, const struct link *link,
                       struct container_id id)
{
    const struct grant *grant = grants_find(&application->grants, link->subcluster, id);
    return grant ? grant->state <= GRANT_DELIVERED : state_is_home(application, link);
}

static container_id_array visible(const struct application *application, const struct step *step,
                                  const struct link *link, container_id_array ids)
{
    container_id_array kept = {0};
    for (size_t i = 0; i < ids.count; i++) {
        if (is_visible(application, link, ids.items[i])) {
            *ARRAY_PUSH(step->arena, kept) = ids.items[i];
        }
    }
    return kept;
}

static struct preemption visible_preemption(const struct application *application,
                                            const struct step *step, const struct link *link,
                                            const struct preemption *all)
{
    struct preemption preemption = {.strict = visible(application, step, link, all->strict),
                                    .negotiable =
                                        visible(application, step, link, all->negotiable)};
    if (preemption.negotiable.count > 0) {
        /* Otherwise our own releases meet the contract. */
        preemption.resources = all->resources;
    }
    return preemption;
}

static void take_update_answers(struct application *application, const struct step *step,
                                const struct link *link, const struct allocate_response *reply,
                                struct allocate_response *for_am)
{
    struct passthrough *passthrough = &application->passthrough;
    for (size_t i = 0; i < reply->update_errors.count; i++) {
        const struct update_error *error = &reply->update_errors.items[i];
        if (passthrough_take_error(passthrough, step->arena, link->subcluster, error)) {
            *ARRAY_PUSH(step->arena, for_am->update_errors) = *error;
        }
    }
    for (size_t i = 0; i < reply->updated_containers.count; i++) {
        const struct updated_container *updated = &reply->updated_containers.items[i];
        passthrough_take_updated(passthrough, step->arena, link->subcluster, updated);
        if (is_visible(application, link, updated->container.id)) {
            *ARRAY_PUSH(step->arena, for_am->updated_containers) = *updated;
        }
    }
}

static void take_uam_token(const struct step *step, struct link *link, const struct token *token)
{
    if (token->identifier.size > 0 &&
        !bytes_equal(token->identifier, link->token.current.identifier)) {
        uam_token_set(link, token);
        step_log(step, LOG_LEVEL_INFO, "token_rolled", "%s has replaced the unmanaged AM's token",
                 step_subcluster_name(step, link->subcluster));
    }
}

enum rm_response_state rm_response_take(struct application *application, const struct step *step,
                                        struct link *link, const struct allocate_response *reply)
{
    struct allocate_response for_am = {.updated_nodes = reply->updated_nodes};
    bool is_home = state_is_home(application, link);
    bool is_replay = is_home ? link->takeover.state == TAKEOVER_BEGUN
                             : link_is_taking_over(link) && reply->response_id == 0;

    cluster_figures_take_reply(application, link, reply);
    topology_hints_note_reply(step, link->subcluster, reply);
    nm_tokens_put_all(&application->nm_tokens, step->arena, reply->nm_tokens, !is_home);
    bool lacks_nm_tokens = false;
    for (size_t i = 0; i < reply->allocated.count; i++) {
        lacks_nm_tokens |= take_grant(application, step, link, &reply->allocated.items[i],
                                      is_replay) == GRANT_LACKS_NM_TOKEN;
    }
    for_am.previous_containers =
        listed_containers_take(application, step, link, reply->previous_containers);
    for_am.preemption = visible_preemption(application, step, link, &reply->preemption);
    take_update_answers(application, step, link, reply, &for_am);
    for (size_t i = 0; i < reply->completed.count; i++) {
        if (take_completion(application, link, reply->completed.items[i].id)) {
            *ARRAY_PUSH(step->arena, for_am.completed) = reply->completed.items[i];
        }
    }

    if (is_home) {
        for_am.command = reply->command;
        for_am.unknown = reply->unknown;
        uam_updates_note(application,
                         attempt_take_reply(&application->attempt, step, reply, &for_am));
    } else {
        take_uam_token(step, link, &reply->amrm_token);
    }
    if (link_is_taking_over(link)) {
        link_set_takeover(link, is_replay ? TAKEOVER_REPLAYED : TAKEOVER_NONE);
    }
    if (application->attempt.phase != PHASE_RETIRED) {
        pending_response_add(&application->pending, step->arena, &for_am);
    }
    return lacks_nm_tokens ? RM_RESPONSE_LACKS_NM_TOKENS : RM_RESPONSE_WHOLE;
}
