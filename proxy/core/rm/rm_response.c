#include "proxy/core/rm/rm_response.h"

#include "proxy/core/ledger/topology_hints.h"
#include "proxy/core/placement/grant_matching.h"

static void report_clash(struct application *application, const struct step *step,
                         const struct link *link, struct container_id id)
{
    step_log(step, application->clash_reported ? LOG_LEVEL_DEBUG : LOG_LEVEL_ERROR,
             "container_id_clash",
             "%s granted %s, a number that was granted before, so it is released. Give every "
             "RM its own, well-spaced yarn.resourcemanager.epoch (this one has %lld), and "
             "switch on RM recovery",
             step_subcluster_name(step, link->subcluster), container_id_text(id).text,
             (long long)container_id_epoch(id));
    application->clash_reported = true;
}

/* Claims a container's number for the attempt. False if the AM may know another by it. What the
 * attempt inherits at home is not among the claimed numbers, since home counts anew for each
 * attempt, but it can have the very id of an unmanaged AM's container. */
static bool claim_id(struct application *application, struct container_id id)
{
    const struct grant *at_home = grants_find(&application->grants, application->view->home, id);
    bool inherited = at_home != NULL && id.attempt.number < application->attempt.number;
    return !inherited && id_ranges_add(&application->granted_ids, id.number);
}

/* A stray registration may show only in this: the RM has put the NM token for a new grant into the
 * answer that nobody read. Such a grant cannot be launched. */
static bool lacks_nm_token(const struct application *application, const struct step *step,
                           const struct link *link, const struct container *container)
{
    return !state_is_home(application, link) &&
           !nm_tokens_have(&application->nm_tokens, step->arena, container->host, container->port);
}

/* While a link is taking over, `is_replay` marks the RM's last reply to our predecessor. Returns
 * false if the grant lacks its NM token. */
static bool take_grant(struct application *application, const struct step *step,
                       const struct link *link, const struct container *container, bool is_replay)
{
    int s = link->subcluster;
    struct grant *known = grants_find(&application->grants, s, container->id);
    step->update->tally.granted += known == NULL;
    if (known != NULL && link->taking_over && !is_replay &&
        (known->state == GRANT_INHERITED || known->state == GRANT_DELIVERED)) {
        /* The registration has listed it, but no AM has heard of it, so nobody has launched it. */
        ledger_reject_grant(&application->ledger, s, container);
        grants_set_state(&application->grants, known, GRANT_SURPLUS);
    } else if (known != NULL) {
        /* A repeated reply, or a container that a registration has listed. */
        ledger_reject_grant(&application->ledger, s, container);
    } else if (link->taking_over && is_replay &&
               (application->attempt.resumed || state_is_home(application, link))) {
        /* The reply is from before the adoption, so the AM may be running it. */
        claim_id(application, container->id);
        grants_add(&application->grants, s, container->id, GRANT_DELIVERED);
    } else if (lacks_nm_token(application, step, link, container)) {
        ledger_reject_grant(&application->ledger, s, container);
        grants_add(&application->grants, s, container->id, GRANT_SURPLUS);
        return false;
    } else if (!claim_id(application, container->id)) {
        report_clash(application, step, link, container->id);
        ledger_reject_grant(&application->ledger, s, container);
        grants_add(&application->grants, s, container->id, GRANT_SURPLUS);
    } else if (!grant_matching_take(application, step, s, container)) {
        step->update->tally.surplus++;
        step_log(step, LOG_LEVEL_DEBUG, "surplus_released", "%s from %s",
                 container_id_text(container->id).text, step_subcluster_name(step, s));
        grants_add(&application->grants, s, container->id, GRANT_SURPLUS);
    }
    return true;
}

static bool is_from_earlier_attempt(const struct application *application, const struct link *link,
                                    struct container_id id)
{
    return state_is_home(application, link) && id.attempt.number < application->attempt.number;
}

enum guess { GUESS_NONE, GUESS_HELD, GUESS_RELEASED };

/* A container that a resumed AM names before any RM has is booked at home. Now that this RM has
 * named it, drops that booking if the RM is another, and returns what it said. */
static enum guess drop_guess(struct application *application, const struct link *link,
                             struct container_id id)
{
    struct grant *grant = grants_find(&application->grants, application->view->home, id);
    if (!application->attempt.resumed || state_is_home(application, link) || grant == NULL ||
        grant->source != NULL ||
        (grant->state != GRANT_DELIVERED && grant->state != GRANT_UNLISTED)) {
        return GUESS_NONE;
    }
    bool released = grant->state == GRANT_UNLISTED || grant->release != RELEASE_NONE;
    grants_remove(&application->grants, grant);
    return released ? GUESS_RELEASED : GUESS_HELD;
}

/* Returns true if the AM is to hear of it. An RM repeats completions after a restart. */
static bool take_completion(struct application *application, const struct link *link,
                            struct container_id id)
{
    struct grants *grants = &application->grants;
    struct grant *grant = grants_find(grants, link->subcluster, id);
    passthrough_take_completion(&application->passthrough, link->subcluster, id);
    if (is_from_earlier_attempt(application, link, id)) {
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
    bool guessed = drop_guess(application, link, id) != GUESS_NONE;
    if (grant == NULL) {
        return is_new_number || guessed;
    }
    bool delivered = grant->state == GRANT_DELIVERED;
    grant_matching_drop(application, grant);
    grants_remove(grants, grant);
    return delivered;
}

/* Where epochs clash, an unmanaged AM's container can have the id of one that home lists late. */
static bool is_taken_by_secondary(const struct application *application, struct container_id id)
{
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        const struct grant *grant = grants_find(&application->grants, s, id);
        if (grant != NULL && grant->state <= GRANT_DELIVERED) {
            return true;
        }
    }
    return false;
}

/* Returns true if the AM is to be given this running container. */
static bool take_running(struct application *application, const struct link *link,
                         const struct container *container)
{
    struct grants *grants = &application->grants;
    struct grant *grant = grants_find(grants, link->subcluster, container->id);
    if (grant != NULL && grant->state == GRANT_UNLISTED) {
        grants_set_state(grants, grant, GRANT_DELIVERED);
        grants_release(grants, grant);
        return false;
    }
    if (grant != NULL && grant->state == GRANT_INHERITED && state_is_home(application, link)) {
        if (grant->source == NULL) {
            grants_set_state(grants, grant, GRANT_SURPLUS);
            return false;
        }
        /* It keeps its source, which has the tags that the RM never knew. */
        bool is_kept = !is_taken_by_secondary(application, container->id);
        grants_set_state(grants, grant, is_kept ? GRANT_DELIVERED : GRANT_DISOWNED);
        return is_kept;
    }
    if (grant != NULL) {
        if (grant->state != GRANT_INHERITED || !link->rejoin || link->taking_over ||
            !claim_id(application, container->id)) {
            return false;
        }
        grants_set_state(grants, grant, GRANT_DELIVERED);
        return true;
    }
    if (link->taking_over && !state_is_home(application, link)) {
        bool is_own = application->attempt.resumed;
        if (is_own) {
            claim_id(application, container->id);
        }
        grants_add(grants, link->subcluster, container->id,
                   is_own ? GRANT_DELIVERED : GRANT_INHERITED);
        return false;
    }
    bool is_for_am = is_from_earlier_attempt(application, link, container->id) &&
                     !is_taken_by_secondary(application, container->id) &&
                     !(application->attempt.resumed && link->state == LINK_REGISTERING);
    bool is_known_to_am = application->attempt.adopted && state_is_home(application, link);
    grants_add(grants, link->subcluster, container->id,
               is_for_am || is_known_to_am ? GRANT_DELIVERED : GRANT_DISOWNED);
    return is_for_am;
}

/* The RM has shown where a container that is booked runs. */
static void note_place(struct application *application, const struct step *step,
                       const struct link *link, const struct container *container)
{
    struct grant *grant = grants_find(&application->grants, link->subcluster, container->id);
    if (drop_guess(application, link, container->id) == GUESS_RELEASED) {
        grants_release(&application->grants, grant);
    }
    if (grant->source == NULL) {
        struct grant_source source = grant_source_of(step->view, link->subcluster, container, NULL);
        grant->source = grant_source_clone(&source);
        dirty_records_mark(&application->dirty, &grant->stored);
    }
}

static container_array take_all_running(struct application *application, const struct step *step,
                                        const struct link *link, container_array running)
{
    container_array given = {0};
    for (size_t i = 0; i < running.count; i++) {
        if (take_running(application, link, &running.items[i])) {
            *ARRAY_PUSH(step->arena, given) = running.items[i];
        }
        note_place(application, step, link, &running.items[i]);
    }
    return given;
}

static void take_nm_tokens(struct application *application, const struct step *step,
                           const struct link *link, nm_token_array tokens)
{
    for (size_t i = 0; i < tokens.count; i++) {
        nm_tokens_put(&application->nm_tokens, step->arena, &tokens.items[i],
                      !state_is_home(application, link));
    }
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

static void take_figures(struct application *application, struct link *link,
                         const struct allocate_response *reply)
{
    struct ask_targets *targets = &application->ledger.targets;
    struct target_rm *rm = &targets->rms[link->subcluster];
    uint32_t room_signs_before = rm->room_signs;
    if (reply->has_headroom) {
        ask_targets_note_headroom(targets, link->subcluster, &reply->headroom,
                                  reply->allocated.count > 0);
        link->tells_headroom |= reply->allocated.count > 0 || reply->headroom.memory_mb > 0;
    }
    bool more_room = rm->room_signs != room_signs_before || reply->completed.count > 0;
    bool other_nodes =
        reply->updated_nodes.count > 0 || (link->answered && link->nodes != reply->cluster_nodes);
    /* Room is of no use to asks that a rule leaves no host. */
    if (other_nodes || (more_room && application->ledger.demand.need > 0)) {
        application->placed.listings_urgent |= subcluster_bit(link->subcluster);
    }
    rm->room_signs += reply->allocated.count > 0 || reply->completed.count > 0;
    rm->polled_at = link->sent_at;
    if (reply->allocated.count > 0) {
        link->epoch = container_id_epoch(reply->allocated.items[0].id);
    }
    if (link->nodes != reply->cluster_nodes) {
        link->nodes = reply->cluster_nodes;
        dirty_records_mark(&application->dirty, &link->stored);
    }
    for (size_t i = 0; i < reply->updated_nodes.count; i++) {
        const struct node_report *node = &reply->updated_nodes.items[i];
        if (node->state == NODE_RUNNING &&
            ask_targets_note_node(targets, link->subcluster, &node->capability)) {
            dirty_records_mark(&application->dirty, &link->stored);
        }
    }
    link->has_load = reply->has_load;
    link->pending_containers = reply->pending_containers;
    link->active_cores = reply->active_cores;
}

/* What only home may say about the application. */
static void take_home_fields(struct application *application, const struct step *step,
                             const struct allocate_response *reply,
                             struct allocate_response *for_am)
{
    struct attempt *attempt = &application->attempt;
    for_am->command = reply->command;
    for_am->unknown = reply->unknown;
    if (am_tokens_roll(&attempt->tokens, &reply->amrm_token)) {
        for_am->amrm_token = am_tokens_for_am(&attempt->tokens, step->arena);
        dirty_records_mark(&application->dirty, &attempt->stored);
        step_log(step, LOG_LEVEL_INFO, "token_rolled", "home has replaced the AM's token");
    }
    if (reply->has_priority && reply->priority != attempt->priority) {
        attempt->priority = reply->priority;
        state_outdate_uams(application, OUTDATED_PRIORITY);
        dirty_records_mark(&application->dirty, &attempt->stored);
    }
    if (!bytes_equal(application->collector_info, reply->collector_info)) {
        bytes_assign(&application->collector_info, reply->collector_info);
    }
}

static void take_uam_token(struct application *application, const struct step *step,
                           struct link *link, const struct token *token)
{
    if (token->identifier.size > 0 &&
        !bytes_equal(token->identifier, link->token.token.identifier)) {
        kept_token_set(&link->token, token);
        dirty_records_mark(&application->dirty, &link->stored);
        step_log(step, LOG_LEVEL_INFO, "token_rolled", "%s has replaced the unmanaged AM's token",
                 step_subcluster_name(step, link->subcluster));
    }
}

bool rm_response_reply(struct application *application, const struct step *step, struct link *link,
                       const struct allocate_response *reply)
{
    struct allocate_response for_am = {.updated_nodes = reply->updated_nodes};
    bool is_home = state_is_home(application, link);
    bool is_replay = is_home ? !link->replay_taken : reply->response_id == 0;
    take_figures(application, link, reply);
    topology_hints_note_reply(step, link->subcluster, reply);
    take_nm_tokens(application, step, link, reply->nm_tokens);
    bool has_tokens = true;
    for (size_t i = 0; i < reply->allocated.count; i++) {
        has_tokens &= take_grant(application, step, link, &reply->allocated.items[i], is_replay);
    }
    for_am.previous_containers =
        take_all_running(application, step, link, reply->previous_containers);
    for_am.preemption.strict = visible(application, step, link, reply->preemption.strict);
    for_am.preemption.negotiable = visible(application, step, link, reply->preemption.negotiable);
    if (for_am.preemption.negotiable.count > 0) {
        /* Otherwise our own releases meet the contract. */
        for_am.preemption.resources = reply->preemption.resources;
    }
    take_update_answers(application, step, link, reply, &for_am);
    for (size_t i = 0; i < reply->completed.count; i++) {
        if (take_completion(application, link, reply->completed.items[i].id)) {
            *ARRAY_PUSH(step->arena, for_am.completed) = reply->completed.items[i];
        }
    }
    if (is_home) {
        take_home_fields(application, step, reply, &for_am);
    } else {
        take_uam_token(application, step, link, &reply->amrm_token);
    }
    if (link->taking_over) {
        link->taking_over = link->replay_taken = is_replay;
        dirty_records_mark(&application->dirty, &link->stored);
    }
    if (application->attempt.phase != PHASE_RETIRED) {
        pending_response_add(&application->pending, step->arena, &for_am);
    }
    return has_tokens;
}

/* Releases what is left of an earlier attempt at the sub-cluster. */
static void disown_inherited(struct application *application, int subcluster)
{
    for (struct grant *grant = application->grants.table; grant != NULL; grant = grant->hh.next) {
        if (grant->id.subcluster == subcluster && grant->state == GRANT_INHERITED) {
            grants_set_state(&application->grants, grant, GRANT_DISOWNED);
        }
    }
}

/* Resolves earlier attempts' containers at home that no registration has listed. If they are
 * `kept`, those that an AM has seen count until they end, and the others are released. */
static void resolve_inherited_at_home(struct application *application, bool kept)
{
    struct grant *grant;
    struct grant *next;
    HASH_ITER (hh, application->grants.table, grant, next) {
        if (grant->id.subcluster != application->view->home || grant->state != GRANT_INHERITED) {
            continue;
        }
        if (!kept) {
            grants_remove(&application->grants, grant);
        } else if (grant->source == NULL) {
            grants_set_state(&application->grants, grant, GRANT_SURPLUS);
        }
    }
}

void rm_response_decide(struct application *application, const struct step *step, bool keeps)
{
    step_log(step, LOG_LEVEL_INFO, "containers_inherited", "attempt %d %s",
             application->attempt.number,
             keeps ? "keeps the remote containers, as the application asked"
                   : "releases the remote containers; the application did not ask to keep them");
    resolve_inherited_at_home(application, keeps);
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        struct link *link = application->links[s];
        if (!keeps) {
            disown_inherited(application, s);
            link->taking_over = false;
            dirty_records_mark(&application->dirty, &link->stored);
        } else if ((link->token.token.identifier.size > 0 || link->taking_over) &&
                   !link_is_lost(link)) {
            link->rejoin = true;
            dirty_records_mark(&application->dirty, &link->stored);
        }
    }
    application->attempt.undecided = false;
    dirty_records_mark(&application->dirty, &application->attempt.stored);
}

void rm_response_registration(struct application *application, const struct step *step,
                              struct link *link, const struct register_response *response)
{
    ledger_note_maximum(&application->ledger, link->subcluster, &response->maximum);
    link->ignores_cores = response->ignores_cores;
    take_nm_tokens(application, step, link, response->previous_nm_tokens);
    struct allocate_response for_am = {
        .previous_containers =
            take_all_running(application, step, link, response->previous_containers),
    };
    pending_response_add(&application->pending, step->arena, &for_am);
    if (state_is_home(application, link) && application->attempt.phase == PHASE_REGISTERING) {
        resolve_inherited_at_home(application, false);
    } else if (link->rejoin && !link->taking_over) {
        disown_inherited(application, link->subcluster);
        link->rejoin = false;
    }
}

void rm_response_listing(struct application *application, const struct step *step,
                         const struct link *link, const struct outcome *outcome)
{
    struct container_listing listing;
    if (outcome->exception ||
        !codec_decode_container_listing(step->arena, outcome->result, &listing)) {
        return;
    }
    container_array running = listing.containers;
    /* Home lists the AM's own container too, which is the attempt's first. */
    const struct container *own = NULL;
    for (size_t i = 0; i < running.count && state_is_home(application, link); i++) {
        const struct container *container = &running.items[i];
        if (container->id.attempt.number == application->attempt.number &&
            (own == NULL || container->id.number < own->id.number)) {
            own = container;
        }
    }
    for (size_t i = 0; i < running.count; i++) {
        const struct container *container = &running.items[i];
        if (container == own) {
            continue;
        }
        struct grant *grant = grants_find(&application->grants, link->subcluster, container->id);
        if (!application->attempt.resumed) {
            /* The AM was never told of what it inherits, but the rules have to count it. */
            if (grant == NULL && is_from_earlier_attempt(application, link, container->id)) {
                grants_add(&application->grants, link->subcluster, container->id, GRANT_INHERITED);
                note_place(application, step, link, container);
            }
            continue;
        }
        if (grant == NULL) {
            grants_add(&application->grants, link->subcluster, container->id, GRANT_DELIVERED);
        }
        if (!is_from_earlier_attempt(application, link, container->id)) {
            claim_id(application, container->id);
        }
        note_place(application, step, link, container);
    }
}

void rm_response_restart(struct application *application, struct link *link)
{
    struct grant *grant;
    struct grant *next;
    HASH_ITER (hh, application->grants.table, grant, next) {
        if (grant->id.subcluster == link->subcluster &&
            (grant->state == GRANT_UNDELIVERED || grant->state == GRANT_SURPLUS)) {
            grant_matching_drop(application, grant);
            grants_remove(&application->grants, grant);
        }
    }
}

bool rm_response_loss(struct application *application, const struct step *step, struct link *link,
                      const char *diagnostics)
{
    struct allocate_response for_am = {0};
    struct grant *grant;
    struct grant *next;
    HASH_ITER (hh, application->grants.table, grant, next) {
        if (grant->id.subcluster != link->subcluster) {
            continue;
        }
        if (grant->state == GRANT_DELIVERED) {
            *ARRAY_PUSH(step->arena, for_am.completed) = (struct completion){
                .id = grants_container_id(grant, application->id),
                .exit_status = EXIT_STATUS_ABORTED,
                .diagnostics = diagnostics,
            };
        }
        grant_matching_drop(application, grant);
        grants_remove(&application->grants, grant);
    }
    pending_response_add(&application->pending, step->arena, &for_am);
    return for_am.completed.count > 0;
}
