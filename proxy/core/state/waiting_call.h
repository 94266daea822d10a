/* The AM's call that has no answer yet. There is at most one. */
#ifndef PROXY_CORE_STATE_WAITING_CALL_H
#define PROXY_CORE_STATE_WAITING_CALL_H

#include "common/codec/codec.h"
#include "proxy/core/state/call_cost.h"
#include "proxy/core/step/step.h"

/* How far a deferred allocate has come. am_allocate.c owns it. */
struct slicing {
    struct slice_cursor cursor;
    struct call_cost cost;
    size_t reserved;    /* the memory that the application may hold once it is applied */
    bool awaits_maxima; /* an ask is too large for the RMs that are known so far */
    bool admitted;      /* all its rows have been checked, and are being applied */
};

struct waiting_call {
    bool active;
    enum method method;
    int64_t deadline;
    subcluster_set awaited; /* the RMs whose reply is worth waiting for */
    bool changed_state;     /* so its answer has to be stored */

    struct bytes deferred;   /* an allocate that takes more than one step */
    uint8_t *deferred_block; /* the heap block that has it */
    struct slicing slicing;

    /* These outlast the call. */
    int64_t answered_at; /* the last one, or the application's first step; NEVER before that */
    int64_t pause;       /* between that and the AM's latest call */
};

/* Each counts the AM's silence: the first from a step on, unless it has begun, and the second up to
 * a call. */
void waiting_call_start_clock(struct waiting_call *waiting, const struct step *step);
void waiting_call_note_pause(struct waiting_call *waiting, const struct step *step);

/* Replaces any call that waits. */
void waiting_call_begin(struct waiting_call *waiting, enum method method, int64_t deadline);

void waiting_call_await(struct waiting_call *waiting, subcluster_set rms, int64_t deadline);
void waiting_call_stop_awaiting(struct waiting_call *waiting, subcluster_set rms);
void waiting_call_note_change(struct waiting_call *waiting);

/* Keeps the call's argument for later steps, and frees it again. */
void waiting_call_defer(struct waiting_call *waiting, const struct event *event);
void waiting_call_drop_deferred(struct waiting_call *waiting);

/* Each ends the call, the first without an answer. */
void waiting_call_cancel(struct waiting_call *waiting);
void waiting_call_answer(struct waiting_call *waiting, const struct step *step,
                         struct outcome answer);

static inline bool waiting_call_is(const struct waiting_call *waiting, enum method method)
{
    return waiting->active && waiting->method == method;
}

/* Whether the ledger holds some of a call's rows, and not yet all. */
static inline bool waiting_call_is_half_applied(const struct waiting_call *waiting)
{
    return waiting->deferred.size > 0 && waiting->slicing.admitted;
}

#endif
