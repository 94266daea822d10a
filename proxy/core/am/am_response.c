#include "proxy/core/am/am_response.h"

#include <utlist.h>

#include "common/codec/codec.h"
#include "proxy/core/am/cluster_figures.h"
#include "proxy/core/ledger/grant_reservation.h"
#include "proxy/core/step/limits.h"

/* The container as the AM would get it from one RM. */
static struct bytes as_asked(const struct application *application, const struct grant *grant,
                             struct arena *arena)
{
    const struct key *key = grant->reservation.key;
    struct bytes raw = arena_bytes(arena, grant->container->raw);
    int32_t vcores = key->any->spec->size->vcores;
    if (vcores > 1 && cluster_figures_lack_cores(application, grant->id.subcluster)) {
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

static void add_grants(struct application *application, const struct step *step,
                       struct allocate_response *response)
{
    struct grants *grants = &application->grants;
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (grants->undelivered, grant, next) {
        if (grant_reservation_awaits_listing(&grant->reservation, grant->container)) {
            continue;
        }
        ARRAY_PUSH(step->arena, response->allocated)->raw =
            as_asked(application, grant, step->arena);
        grant_reservation_deliver(grant->reservation.key->demand, &grant->reservation);
        grants_set_state(grants, grant, GRANT_DELIVERED);
    }
}

/* The AM's own container is not booked, and an adopted attempt may have others. */
static bool may_hold(const struct application *application, struct container_id id)
{
    bool is_booked = false;
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        const struct grant *grant = grants_find(&application->grants, s, id);
        if (grant != NULL && grant->state == GRANT_DELIVERED) {
            return true;
        }
        is_booked |= grant != NULL;
    }
    return !is_booked &&
           (application->attempt.adopted || !id_ranges_have(&application->granted_ids, id.number));
}

/* Leaves out the containers that were on their way to the AM when the RM warned of them, and have
 * not reached it; and those that have ended since. */
static void keep_held(const struct application *application, container_id_array *ids)
{
    size_t kept = 0;
    for (size_t i = 0; i < ids->count; i++) {
        if (may_hold(application, ids->items[i])) {
            ids->items[kept++] = ids->items[i];
        }
    }
    ids->count = kept;
}

static void keep_reply(struct application *application, const struct step *step,
                       struct allocate_response *response)
{
    cluster_figures_add(application, step, response);
    response->has_priority = true;
    response->priority = application->attempt.priority;
    response->collector_info = application->collector_info;
    application->reply.response_id = response->response_id;
    bytes_assign(&application->reply.encoded,
                 codec_encode_allocate_response(step->arena, response));
}

void am_response_answer_allocate(struct application *application, const struct step *step)
{
    uint64_t marks_before = application->dirty.count;
    struct allocate_response response = {
        .response_id = response_id_next(application->reply.response_id),
    };
    /* An application that is ending is about to lose its containers. */
    if (application->attempt.phase == PHASE_RUNNING) {
        add_grants(application, step, &response);
    }
    nm_tokens_deliver(&application->nm_tokens, step->arena, &response.nm_tokens);
    pending_response_deliver(&application->pending, PENDING_BYTES_PER_ANSWER, step->arena,
                             &response);
    keep_held(application, &response.preemption.strict);
    keep_held(application, &response.preemption.negotiable);
    keep_reply(application, step, &response);
    if (application->waiting.changed_state || application->dirty.count != marks_before) {
        dirty_records_mark(&application->dirty, &application->reply.stored);
    }
    state_answer(application, step, (struct outcome){.result = application->reply.encoded});
}

static void complete_registration(struct application *application, const struct step *step)
{
    struct attempt *attempt = &application->attempt;
    struct register_response response = {0};
    codec_decode_register_response(step->arena, attempt->register_response, &response);
    response.queue = attempt->queue;

    struct allocate_response for_am = {0};
    pending_response_deliver(&application->pending, SIZE_MAX, step->arena, &for_am);
    response.previous_containers = for_am.previous_containers;
    for_am.previous_containers.count = 0;
    if (attempt->tokens.client_key.size > 0) {
        for_am.amrm_token = am_tokens_for_am(&attempt->tokens, step->arena);
    }
    pending_response_add(&application->pending, step->arena, &for_am);
    if (response.previous_containers.count > 0) {
        nm_tokens_deliver(&application->nm_tokens, step->arena, &response.previous_nm_tokens);
    }
    bytes_assign(&attempt->register_response,
                 codec_encode_register_response(step->arena, &response));
    attempt->phase = PHASE_RUNNING;
    dirty_records_mark(&application->dirty, &attempt->stored);

    keep_reply(application, step, &(struct allocate_response){0});
    dirty_records_mark(&application->dirty, &application->reply.stored);
    step_log(step, LOG_LEVEL_INFO, "am_registered", "attempt %d of user %s in queue %s, policy %s",
             attempt->number, attempt->user, attempt->queue,
             policy_name(application->policy->kind));
}

void am_response_answer_register(struct application *application, const struct step *step)
{
    if (application->attempt.phase == PHASE_REGISTERING) {
        complete_registration(application, step);
    }
    state_answer(application, step,
                 (struct outcome){.result = application->attempt.register_response});
}
