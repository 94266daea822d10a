/* What an attempt takes from the federation's store when it registers: its submission, and any
 * tokens. With a store that keeps nothing about applications, it does nothing. */
#ifndef PROXY_DAEMON_HANDOVER_H
#define PROXY_DAEMON_HANDOVER_H

#include "policies/subclusters.h"
#include "proxy/am/service.h"
#include "proxy/store/store.h"

struct handover;

struct handover_options {
    uv_loop_t *loop;
    const struct log *log;
    const struct subcluster_names *names;
    struct store *store;

    /* Takes a register as am_service's `call` does. */
    void (*pass_on)(void *context, const struct event *event, struct am_caller caller);
    void *context;
};

/* What the options point to outlives it. */
struct handover *handover_create(const struct handover_options *options);

/* Passes an AM's register on, now or soon, with as much of the heritage as the store gives in a
 * short time. */
void handover_fetch(struct handover *handover, const struct event *event, struct am_caller caller);

/* Deletes the application's tokens from the store. */
void handover_forget(struct handover *handover, struct application_id id);

/* Hangs up on the AMs that still wait. Some memory is freed as the loop runs on. */
void handover_destroy(struct handover *handover);

#endif
