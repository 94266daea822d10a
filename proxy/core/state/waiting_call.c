#include "proxy/core/state/waiting_call.h"

#include <assert.h>
#include <stdlib.h>

void waiting_call_start_clock(struct waiting_call *waiting, const struct step *step)
{
    if (waiting->answered_at == NEVER) {
        waiting->answered_at = step->now;
    }
}

void waiting_call_note_pause(struct waiting_call *waiting, const struct step *step)
{
    if (!waiting->active) {
        waiting->pause = step->now - waiting->answered_at;
    }
}

void waiting_call_begin(struct waiting_call *waiting, enum method method, int64_t deadline)
{
    /* A retry takes the place of its first try, whose changes still have to be stored with it. */
    bool changed_state = waiting->changed_state;
    waiting_call_cancel(waiting);
    waiting->active = true;
    waiting->method = method;
    waiting->deadline = deadline;
    waiting->changed_state = changed_state;
}

void waiting_call_await(struct waiting_call *waiting, subcluster_set rms, int64_t deadline)
{
    waiting->awaited = rms;
    waiting->deadline = deadline;
}

void waiting_call_stop_awaiting(struct waiting_call *waiting, subcluster_set rms)
{
    waiting->awaited &= ~rms;
}

void waiting_call_note_change(struct waiting_call *waiting)
{
    waiting->changed_state = true;
}

/* Copying the largest calls would take longer than any other step. */
void waiting_call_defer(struct waiting_call *waiting, const struct event *event)
{
    if (event->block != NULL) {
        waiting->deferred = event->argument;
        waiting->deferred_block = *event->block;
        *event->block = NULL;
    } else {
        waiting->deferred = bytes_clone(event->argument);
        waiting->deferred_block = (uint8_t *)waiting->deferred.data;
    }
}

void waiting_call_drop_deferred(struct waiting_call *waiting)
{
    call_cost_free(&waiting->slicing.cost);
    free(waiting->deferred_block);
    waiting->deferred_block = NULL;
    waiting->deferred = (struct bytes){0};
}

void waiting_call_cancel(struct waiting_call *waiting)
{
    waiting_call_drop_deferred(waiting);
    *waiting = (struct waiting_call){.answered_at = waiting->answered_at, .pause = waiting->pause};
}

void waiting_call_answer(struct waiting_call *waiting, const struct step *step,
                         struct outcome answer)
{
    assert(waiting->active && !step->update->answered);
    waiting_call_cancel(waiting);
    waiting->answered_at = step->now;
    step->update->answered = true;
    step->update->answer = answer;
}
