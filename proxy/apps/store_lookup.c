#include "proxy/apps/store_lookup.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"

/* Enough for an idle node to connect first, and short of any AM's patience. */
enum { LONGEST_WAIT_MS = 3000 };

static const struct outcome one_at_a_time = {
    .exception = EXCEPTION_RETRIABLE,
    .message = "only one register call of an application may wait for the federation's store",
};

/* A register that waits for the store. */
struct lookup {
    struct lookup *prev, *next;
    struct store_lookup *owner; /* NULL once the register has gone on */
    struct arena arena;
    struct event event;
    struct am_caller caller;
    uv_timer_t timer;
    int holders; /* the timer until it has closed, and the store until it has answered */
};

struct store_lookup {
    struct store_lookup_options options;
    struct lookup *waiting;
};

struct store_lookup *store_lookup_create(const struct store_lookup_options *options)
{
    struct store_lookup *lookups = alloc_zeroed(1, sizeof(*lookups));
    lookups->options = *options;
    return lookups;
}

static void release(struct lookup *lookup)
{
    if (--lookup->holders == 0) {
        arena_free(&lookup->arena);
        free(lookup);
    }
}

static void on_timer_closed(uv_handle_t *timer)
{
    release(timer->data);
}

static void stop_waiting(struct store_lookup *lookups, struct lookup *lookup)
{
    DL_DELETE(lookups->waiting, lookup);
    lookup->owner = NULL;
    uv_close((uv_handle_t *)&lookup->timer, on_timer_closed);
}

/* `failure` says why the stored application is missing, or is NULL. */
static void pass_on(struct lookup *lookup, const char *failure)
{
    const struct store_lookup_options *options = &lookup->owner->options;
    if (failure != NULL) {
        log_event(options->log, LOG_LEVEL_WARNING, "record_unread",
                  "%s: the attempt starts without the store's record of it: %s",
                  application_id_text(lookup->event.attempt.application).text, failure);
    }
    stop_waiting(lookup->owner, lookup);
    options->pass_on(options->context, &lookup->event, lookup->caller);
}

static void on_timeout(uv_timer_t *timer)
{
    pass_on(timer->data, "the store has not answered in time");
}

static void take_stored(struct lookup *lookup, const struct store_result *result)
{
    const struct subcluster_names *names = lookup->owner->options.names;
    struct stored_application *stored_application = &lookup->event.stored_application;
    stored_application->submission = result->submission;
    for (size_t i = 0; i < result->token_count; i++) {
        struct shared_token shared = {
            .subcluster = subcluster_find(names, result->tokens[i].subcluster),
        };
        if (shared.subcluster != NO_SUBCLUSTER &&
            codec_decode_token(&lookup->arena, result->tokens[i].value, &shared.token)) {
            *ARRAY_PUSH(&lookup->arena, stored_application->tokens) = shared;
        }
    }
}

static void on_read(void *context, const struct store_result *result)
{
    struct lookup *lookup = context;
    if (lookup->owner != NULL) {
        take_stored(lookup, result);
        pass_on(lookup, result->status == STORE_FAILED ? result->message : NULL);
    }
    release(lookup);
}

/* A view that the store's owner has refused is no reason to do without the application. */
static void on_refreshed(void *context, const struct store_result *result)
{
    struct lookup *lookup = context;
    struct store *store = lookup->owner != NULL ? lookup->owner->options.store : NULL;
    if (store == NULL || store->operations->health(store).unreachable) {
        on_read(lookup, result);
    } else {
        store->operations->read_application(store, lookup->event.attempt.application,
                                            (struct store_done){on_read, lookup});
    }
}

static struct event copy_register(struct arena *arena, const struct event *event)
{
    struct event copy = *event;
    copy.argument = arena_bytes(arena, event->argument);
    copy.block = NULL;
    copy.token = (struct token){
        .identifier = arena_bytes(arena, event->token.identifier),
        .password = arena_bytes(arena, event->token.password),
        .kind = AMRM_TOKEN_KIND,
        .service = "",
    };
    return copy;
}

static bool is_waiting(const struct store_lookup *lookups, struct application_id id)
{
    const struct lookup *lookup;
    DL_FOREACH (lookups->waiting, lookup) {
        if (application_id_equal(lookup->event.attempt.application, id)) {
            return true;
        }
    }
    return false;
}

void store_lookup_fetch(struct store_lookup *lookups, const struct event *event,
                        struct am_caller caller)
{
    struct store *store = lookups->options.store;
    if (store->operations->read_application == NULL) {
        lookups->options.pass_on(lookups->options.context, event, caller);
        return;
    }
    if (is_waiting(lookups, event->attempt.application)) {
        caller.end(caller.handle, &one_at_a_time);
        return;
    }
    struct lookup *lookup = alloc_zeroed(1, sizeof(*lookup));
    *lookup = (struct lookup){.owner = lookups, .caller = caller, .holders = 2};
    lookup->event = copy_register(&lookup->arena, event);
    DL_APPEND(lookups->waiting, lookup);
    uv_timer_init(lookups->options.loop, &lookup->timer);
    lookup->timer.data = lookup;
    uv_timer_start(&lookup->timer, on_timeout, LONGEST_WAIT_MS, 0);
    struct store_health health = store->operations->health(store);
    if (health.unreachable) {
        on_read(lookup, &(struct store_result){.status = STORE_FAILED, .message = health.message});
    } else {
        /* An idle node has followed no changes. */
        store->operations->refresh(store, (struct store_done){on_refreshed, lookup});
    }
}

void store_lookup_forget(struct store_lookup *lookups, struct application_id id)
{
    struct store *store = lookups->options.store;
    /* The journal may hold an application from a time with another store. */
    if (store->operations->forget_application != NULL) {
        store->operations->forget_application(store, id);
    }
}

void store_lookup_destroy(struct store_lookup *lookups)
{
    while (lookups->waiting != NULL) {
        struct lookup *lookup = lookups->waiting;
        stop_waiting(lookups, lookup);
        lookup->caller.end(lookup->caller.handle, NULL);
    }
    free(lookups);
}
