#include "proxy/core/rm/uam_updates.h"

#include "common/codec/codec.h"

enum { RETRY_MS = 30 * 1000 };

void uam_updates_call(struct application *application, const struct step *step, struct link *link)
{
    if (link->outdated == 0 || step->now < link->update_at) {
        return;
    }
    const struct attempt *attempt = &application->attempt;
    struct rm_call call = {.user = attempt->user};
    /* They take turns, so that one which the RM keeps refusing does not hold up the other. */
    bool moves =
        link->outdated == OUTDATED_QUEUE || (link->outdated & OUTDATED_QUEUE && !link->moved_last);
    if (moves) {
        call.method = METHOD_MOVE;
        call.argument = codec_encode_move_request(
            step->arena, &(struct move_request){application->id, attempt->queue});
    } else {
        call.method = METHOD_UPDATE_PRIORITY;
        call.argument = codec_encode_priority_request(
            step->arena, &(struct priority_request){application->id, attempt->priority});
    }
    link->moved_last = moves;
    link->outdated_in_flight = false;
    link_call(link, step, call);
}

void uam_updates_take_reply(struct application *application, const struct step *step,
                            struct link *link, const struct outcome *outcome)
{
    link_end_side_call(link, step, outcome);
    if (outcome->exception != NULL) {
        step_log(step, link->update_at == 0 ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "rm_call_failed",
                 "%s at %s: %s", method_name(link->method),
                 step_subcluster_name(step, link->subcluster), step_describe(step, outcome));
        link->update_at = step->now + RETRY_MS;
    } else if (!link->outdated_in_flight) {
        link->outdated &= link->method == METHOD_MOVE ? OUTDATED_PRIORITY : OUTDATED_QUEUE;
        link->update_at = 0;
        dirty_records_mark(&application->dirty, &link->stored);
    }
}
