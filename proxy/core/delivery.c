#include "proxy/core/delivery.h"

#include <utlist.h>

#include "common/codec/codec.h"
#include "proxy/core/cluster_figures.h"
#include "proxy/core/hold.h"
#include "proxy/core/limits.h"

/* The container as the AM would get it from one RM. */
static struct bytes as_asked(const struct application *application, const struct grant *grant,
                             struct arena *arena)
{
    const struct key *key = grant->hold.key;
    struct bytes raw = arena_bytes(arena, grant->container->raw);
    int32_t vcores = key->any->shape->size->vcores;
    if (vcores > 1 && cluster_figures_lack_cores(application, grant->id.subcluster)) {
        /* That RM says one core whatever was asked, and MapReduce would give the container back. */
        raw = codec_set_container_vcores(arena, raw, vcores);
    }
    if (key_is_request(key)) {
        /* The RM knew nothing of its tags, and may have been asked under another id. */
        const struct origin *origin = grant->origin;
        raw =
            codec_relabel_container(arena, raw, origin->allocation_request_id, origin->place.tags);
    }
    return raw;
}

static void add_grants(struct application *application, const struct turn *turn,
                       struct allocate_response *response)
{
    struct grants *grants = &application->grants;
    struct grant *grant;
    struct grant *next;
    DL_FOREACH_SAFE (grants->undelivered, grant, next) {
        if (hold_awaits_listing(&grant->hold, grant->container)) {
            continue;
        }
        ARRAY_PUSH(turn->arena, response->allocated)->raw =
            as_asked(application, grant, turn->arena);
        hold_deliver(grant->hold.key->demand, &grant->hold);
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

static void keep_reply(struct application *application, const struct turn *turn,
                       struct allocate_response *response)
{
    cluster_figures_add(application, turn, response);
    response->has_priority = true;
    response->priority = application->attempt.priority;
    response->collector_info = application->collector_info;
    application->reply.response_id = response->response_id;
    bytes_assign(&application->reply.encoded,
                 codec_encode_allocate_response(turn->arena, response));
}

void delivery_answer_allocate(struct application *application, const struct turn *turn)
{
    uint64_t changes_before = application->changes.count;
    struct allocate_response response = {
        .response_id = response_id_next(application->reply.response_id),
    };
    /* An application that is ending is about to lose its containers. */
    if (application->attempt.phase == PHASE_RUNNING) {
        add_grants(application, turn, &response);
    }
    nm_tokens_deliver(&application->nm_tokens, turn->arena, &response.nm_tokens);
    mailbox_deliver(&application->mailbox, MAIL_PER_ANSWER, turn->arena, &response);
    keep_held(application, &response.preemption.strict);
    keep_held(application, &response.preemption.negotiable);
    keep_reply(application, turn, &response);
    if (application->waiting.changed_state || application->changes.count != changes_before) {
        changes_touch(&application->changes, &application->reply.stored);
    }
    state_answer(application, turn, (struct outcome){.result = application->reply.encoded});
}

static void complete_registration(struct application *application, const struct turn *turn)
{
    struct attempt *attempt = &application->attempt;
    struct register_response response = {0};
    codec_decode_register_response(turn->arena, attempt->register_response, &response);
    response.queue = attempt->queue;

    struct allocate_response news = {0};
    mailbox_deliver(&application->mailbox, SIZE_MAX, turn->arena, &news);
    response.previous_containers = news.previous_containers;
    news.previous_containers.count = 0;
    if (attempt->tokens.client_key.size > 0) {
        news.amrm_token = am_tokens_for_am(&attempt->tokens, turn->arena);
    }
    mailbox_post(&application->mailbox, turn->arena, &news);
    if (response.previous_containers.count > 0) {
        nm_tokens_deliver(&application->nm_tokens, turn->arena, &response.previous_nm_tokens);
    }
    bytes_assign(&attempt->register_response,
                 codec_encode_register_response(turn->arena, &response));
    attempt->phase = PHASE_RUNNING;
    changes_touch(&application->changes, &attempt->stored);

    keep_reply(application, turn, &(struct allocate_response){0});
    changes_touch(&application->changes, &application->reply.stored);
    turn_notice(turn, LOG_LEVEL_INFO, "am_registered",
                "attempt %d of user %s in queue %s, policy %s", attempt->number, attempt->user,
                attempt->queue, policy_name(application->policy->kind));
}

void delivery_answer_register(struct application *application, const struct turn *turn)
{
    if (application->attempt.phase == PHASE_REGISTERING) {
        complete_registration(application, turn);
    }
    state_answer(application, turn,
                 (struct outcome){.result = application->attempt.register_response});
}
