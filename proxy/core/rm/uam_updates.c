#include "proxy/core/rm/uam_updates.h"

#include "common/codec/codec.h"

enum { RETRY_MS = 30 * 1000 };

void uam_updates_note(struct application *application, unsigned outdated)
{
    FOR_EACH_SUBCLUSTER (s, outdated ? state_secondaries(application) : 0) {
        struct link *link = application->links[s];
        if (!link_is_gone(link)) {
            uam_updates_set(link, link->updates.outdated | outdated);
        }
    }
}

void uam_updates_set(struct link *link, unsigned outdated)
{
    link->updates.outdated = outdated;
    link->updates.changed_again = true;
    link_mark_dirty(link);
}

void uam_updates_call(struct application *application, const struct step *step, struct link *link)
{
    if (link->updates.outdated == 0 || step->now < link->updates.retry_at) {
        return;
    }
    const struct attempt *attempt = &application->attempt;
    struct rm_call call = {.user = attempt->user};
    /* They take turns, so that one which the RM keeps refusing does not hold up the other. */
    bool moves = link->updates.outdated == OUTDATED_QUEUE ||
                 (link->updates.outdated & OUTDATED_QUEUE && !link->updates.moved_last);
    if (moves) {
        call.method = METHOD_MOVE;
        call.argument = codec_encode_move_request(
            step->arena, &(struct move_request){application->id, attempt->queue});
    } else {
        call.method = METHOD_UPDATE_PRIORITY;
        call.argument = codec_encode_priority_request(
            step->arena, &(struct priority_request){application->id, attempt->priority});
    }
    link->updates.moved_last = moves;
    link->updates.changed_again = false;
    link_call(link, step, call);
}

void uam_updates_take_reply(const struct step *step, struct link *link,
                            const struct outcome *outcome)
{
    link_end_side_call(link, step, outcome);
    if (outcome->exception != NULL) {
        step_log(step, link->updates.retry_at == 0 ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
                 "rm_call_failed", "%s at %s: %s", method_name(link->call.method),
                 step_subcluster_name(step, link->subcluster), step_describe(step, outcome));
        link->updates.retry_at = step->now + RETRY_MS;
    } else if (!link->updates.changed_again) {
        link->updates.outdated &=
            link->call.method == METHOD_MOVE ? OUTDATED_PRIORITY : OUTDATED_QUEUE;
        link->updates.retry_at = 0;
        link_mark_dirty(link);
    }
}
