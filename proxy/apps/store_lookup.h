/* What an attempt takes from the federation's store when it registers: its submission, and any
 * tokens. With a store that keeps nothing about applications, it does nothing. */
#ifndef PROXY_APPS_STORE_LOOKUP_H
#define PROXY_APPS_STORE_LOOKUP_H

#include "policies/subclusters.h"
#include "proxy/am/service.h"
#include "proxy/store/store.h"

struct store_lookup;

struct store_lookup_options {
    uv_loop_t *loop;
    const struct log *log;
    const struct subcluster_names *names;
    struct store *store;

    /* Takes a register as am_service's `call` does. */
    void (*pass_on)(void *context, const struct event *event, struct am_caller caller);
    void *context;
};

/* What the options point to outlives it. */
struct store_lookup *store_lookup_create(const struct store_lookup_options *options);

/* Passes an AM's register on, now or soon, with as much of the stored application as the store
 * gives in a short time. */
void store_lookup_fetch(struct store_lookup *lookups, const struct event *event,
                        struct am_caller caller);

/* Deletes the application's tokens from the store. */
void store_lookup_forget(struct store_lookup *lookups, struct application_id id);

/* Hangs up on the AMs that still wait. Some memory is freed as the loop runs on. */
void store_lookup_destroy(struct store_lookup *lookups);

#endif
