#include "proxy/core/rm/listed_containers.h"

#include "common/codec/codec.h"
#include "proxy/core/placement/grant_matching.h"
#include "proxy/core/rm/cluster_figures.h"
#include "proxy/core/state/uam_token.h"

bool listed_containers_is_of_earlier_attempt(const struct application *application,
                                             const struct link *link, struct container_id id)
{
    return state_is_home(application, link) && id.attempt.number < application->attempt.number;
}

enum guess listed_containers_drop_guess(struct application *application, const struct link *link,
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
        if (grant->state != GRANT_INHERITED || !link->takeover.must_rejoin ||
            link_is_taking_over(link) || !grant_matching_claim_id(application, container->id)) {
            return false;
        }
        grants_set_state(grants, grant, GRANT_DELIVERED);
        return true;
    }
    if (link_is_taking_over(link) && !state_is_home(application, link)) {
        bool is_own = application->attempt.resumed;
        if (is_own) {
            grant_matching_claim_id(application, container->id);
        }
        grants_add(grants, link->subcluster, container->id,
                   is_own ? GRANT_DELIVERED : GRANT_INHERITED);
        return false;
    }
    bool is_for_am = listed_containers_is_of_earlier_attempt(application, link, container->id) &&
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
    if (listed_containers_drop_guess(application, link, container->id) == GUESS_RELEASED) {
        grants_release(&application->grants, grant);
    }
    if (grant->source == NULL) {
        struct grant_source source = grant_source_of(step->view, link->subcluster, container, NULL);
        grant->source = grant_source_clone(&source);
        dirty_records_mark(&application->dirty, &grant->stored);
    }
}

container_array listed_containers_take(struct application *application, const struct step *step,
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

void listed_containers_inherit(struct application *application, const struct step *step, bool keeps)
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
            link_set_takeover(link, TAKEOVER_NONE);
        } else if ((uam_token_is_known(link) || link_is_taking_over(link)) && !link_is_lost(link)) {
            link_set_rejoin(link, true);
        }
    }
    attempt_set_keeping_unknown(&application->attempt, false);
}

void listed_containers_take_registration(struct application *application, const struct step *step,
                                         struct link *link,
                                         const struct register_response *response)
{
    cluster_figures_take_registration(application, link, response);
    nm_tokens_put_all(&application->nm_tokens, step->arena, response->previous_nm_tokens,
                      !state_is_home(application, link));
    struct allocate_response for_am = {
        .previous_containers =
            listed_containers_take(application, step, link, response->previous_containers),
    };
    pending_response_add(&application->pending, step->arena, &for_am);
    if (state_is_home(application, link) && application->attempt.phase == PHASE_REGISTERING) {
        resolve_inherited_at_home(application, false);
    } else if (link->takeover.must_rejoin && !link_is_taking_over(link)) {
        disown_inherited(application, link->subcluster);
        link_set_rejoin(link, false);
    }
}

void listed_containers_take_listing(struct application *application, const struct step *step,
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
            if (grant == NULL &&
                listed_containers_is_of_earlier_attempt(application, link, container->id)) {
                grants_add(&application->grants, link->subcluster, container->id, GRANT_INHERITED);
                note_place(application, step, link, container);
            }
            continue;
        }
        if (grant == NULL) {
            grants_add(&application->grants, link->subcluster, container->id, GRANT_DELIVERED);
        }
        if (!listed_containers_is_of_earlier_attempt(application, link, container->id)) {
            grant_matching_claim_id(application, container->id);
        }
        note_place(application, step, link, container);
    }
}

bool listed_containers_are_awaited(const struct application *application)
{
    const struct attempt *attempt = &application->attempt;
    return attempt->adopted && attempt->phase == PHASE_REGISTERING && !attempt->containers_listed;
}

void listed_containers_note_restart(struct application *application, struct link *link)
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

bool listed_containers_lose_all(struct application *application, const struct step *step,
                                struct link *link, const char *diagnostics)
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
