/* What an attempt takes from the federation's store when it registers: its submission, and any
 * tokens. With a store that keeps nothing about applications, it does nothing. */
#ifndef PROXY_APPS_TOKEN_SHARING_H
#define PROXY_APPS_TOKEN_SHARING_H

#include "policies/subclusters.h"
#include "proxy/am/service.h"
#include "proxy/store/store.h"

struct token_sharing;

struct token_sharing_options {
    uv_loop_t *loop;
    const struct log *log;
    const struct subcluster_names *names;
    struct store *store;

    /* Takes a register as am_service's `call` does. */
    void (*pass_on)(void *context, const struct event *event, struct am_caller caller);
    void *context;
};

/* What the options point to outlives it. */
struct token_sharing *token_sharing_create(const struct token_sharing_options *options);

/* Passes an AM's register on, now or soon, with as much of the stored application as the store
 * gives in a short time. */
void token_sharing_fetch(struct token_sharing *sharing, const struct event *event,
                         struct am_caller caller);

/* Deletes the application's tokens from the store. */
void token_sharing_forget(struct token_sharing *sharing, struct application_id id);

/* Hangs up on the AMs that still wait. Some memory is freed as the loop runs on. */
void token_sharing_destroy(struct token_sharing *sharing);

#endif
