#include "proxy/apps/table.h"

#include <sodium.h>
#include <stdlib.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"
#include "proxy/am/log_throttle.h"
#include "proxy/apps/deferred_free.h"
#include "proxy/apps/store_lookup.h"
#include "proxy/core/application.h"
#include "proxy/core/status.h"
#include "proxy/core/step/limits.h"
#include "proxy/journal/journal.h"

enum { MAX_APPLICATIONS = JOURNAL_SLOTS, EXTRA_NOTICES = 480, REGISTERS_KEPT = 256 };
enum { NS_IN_MS = 1000000, MAX_HEAD_START_MS = 4, WAIT_MS_FOR_A_HEAD_START_MS = 200 };

/* An application id without padding, for hashing. */
struct entry_key {
    int64_t cluster_timestamp;
    int64_t number;
};

struct entry {
    struct entry_key key;
    struct id_text name;
    struct table *table;
    struct application *application;
    int slot;                 /* in the journal */
    struct am_caller waiting; /* `end` is NULL if no call waits */
    enum method waiting_in;
    uint64_t waiting_since; /* in nanoseconds */
    uint64_t generation;    /* of the view at its last step */
    int64_t bulk_at;        /* when it last did bulk work */
    size_t memory;          /* its part of `counters.memory_used` */
    struct channel *channels[MAX_SUBCLUSTERS];
    struct log_throttle notices; /* an AM can cause them at will */
    uv_timer_t timer;
    UT_hash_handle hh;
};

struct table {
    const struct transport *transport;
    struct store *store;
    struct store_lookup *lookups;
    struct topology_discovery *discovery;
    struct journal *journal;
    struct entry *entries;
    struct deferred_free *deferred_free;
    struct arena arena; /* for one step; steps never nest */
    struct log_throttle refusals;
    struct log_throttle last_warnings; /* a token that home refuses makes a new entry at each try */
    struct counters counters;
    struct table_watcher watcher;
    struct attempt_id registered[REGISTERS_KEPT]; /* the latest, some of which have ended since */
    size_t register_count;
    uint64_t bulk_rests_until; /* in nanoseconds */
    uint64_t called_at;        /* when the latest call of an AM came, in nanoseconds */
};

static struct entry_key key_of(struct application_id id)
{
    return (struct entry_key){id.cluster_timestamp, id.number};
}

static struct application_id id_of(const struct entry *entry)
{
    return (struct application_id){entry->key.cluster_timestamp, (int32_t)entry->key.number};
}

static struct entry *find_entry(const struct table *table, struct application_id id)
{
    struct entry_key key = key_of(id);
    struct entry *entry;
    KEYED_FIND(&table->transport->view->hash_key, table->entries, &key, sizeof(key), entry);
    return entry;
}

static uint64_t new_seed(void)
{
    uint64_t seed;
    randombytes_buf(&seed, sizeof(seed));
    return seed;
}

static void count_memory(struct entry *entry, size_t memory)
{
    entry->table->counters.memory_used += memory - entry->memory;
    entry->memory = memory;
}

static struct memory_budget budget_for(const struct entry *entry)
{
    const struct table *table = entry->table;
    return (struct memory_budget){
        .total = topology_discovery_settings(table->discovery)->memory_budget,
        .used_by_others = table->counters.memory_used - entry->memory +
                          deferred_free_memory(table->deferred_free),
    };
}

static struct entry *add_entry(struct table *table, struct application_id id,
                               struct application *application)
{
    const struct view *view = table->transport->view;
    struct entry *entry = alloc_zeroed(1, sizeof(*entry));
    entry->key = key_of(id);
    entry->name = application_id_text(id);
    entry->table = table;
    entry->application = application;
    entry->notices =
        (struct log_throttle){.log = table->transport->log, .extra_burst = EXTRA_NOTICES};
    count_memory(entry, application_memory(application));
    uv_timer_init(table->transport->loop, &entry->timer);
    entry->timer.data = entry;
    KEYED_ADD(&view->hash_key, table->entries, &entry->key, sizeof(entry->key), entry);
    if (table_count(table) == 1) {
        table->store->operations->hold(table->store, true);
        table->watcher.on_busy(table->watcher.context);
    }
    return entry;
}

static struct entry *begin_entry(struct table *table, struct application_id id)
{
    struct entry *entry =
        add_entry(table, id, application_create(table->transport->view, id, new_seed()));
    entry->slot = journal_admit(table->journal, id, entry);
    return entry;
}

static void *restore_entry(void *context, int slot, struct application_id id,
                           const struct record *records, size_t count, struct error *error)
{
    struct table *table = context;
    struct application *application =
        application_restore(table->transport->view, id, new_seed(), records, count, error);
    if (application == NULL) {
        return NULL;
    }
    struct entry *entry = add_entry(table, id, application);
    entry->slot = slot;
    log_event(table->transport->log, LOG_LEVEL_INFO, "application_restored", "%s: from %zu records",
              entry->name.text, count);
    return entry;
}

/* For the call that has just come. */
static void refuse_call(struct table *table, enum method method, const struct am_caller *caller,
                        const struct outcome *refusal)
{
    counters_note_am_call(&table->counters, method, refusal, uv_hrtime() - table->called_at);
    caller->end(caller->handle, refusal);
}

static void end_waiting_call(struct entry *entry, const struct outcome *outcome)
{
    if (entry->waiting.end != NULL) {
        counters_note_am_call(&entry->table->counters, entry->waiting_in, outcome,
                              uv_hrtime() - entry->waiting_since);
        entry->waiting.end(entry->waiting.handle, outcome);
        entry->waiting.end = NULL;
    }
}

static void remove_entry(struct table *table, struct entry *entry)
{
    HASH_DEL(table->entries, entry);
    if (table_count(table) == 0) {
        table->store->operations->hold(table->store, false);
    }
    end_waiting_call(entry, NULL);
    for (int subcluster = 0; subcluster < MAX_SUBCLUSTERS; subcluster++) {
        channel_destroy(entry->channels[subcluster]);
    }
    count_memory(entry, 0);
    deferred_free_add(table->deferred_free, entry->application);
    uv_close((uv_handle_t *)&entry->timer, handle_free_owner);
}

static void step(struct entry *entry, const struct event *event, const struct am_caller *caller);

static void on_reply(void *context, int subcluster, const struct outcome *outcome)
{
    struct event event = {.kind = EVENT_RM_REPLY, .subcluster = subcluster, .outcome = *outcome};
    step(context, &event, NULL);
}

static void on_timer(uv_timer_t *timer)
{
    step(timer->data, &(struct event){.kind = EVENT_TIMER}, NULL);
}

static void send_calls(struct entry *entry, const struct update *update)
{
    for (size_t i = 0; i < update->calls.count; i++) {
        const struct rm_call *call = &update->calls.items[i];
        struct channel **channel = &entry->channels[call->subcluster];
        if (*channel == NULL) {
            *channel = channel_create(entry->table->transport, call->subcluster, on_reply, entry);
        }
        channel_call(*channel, call);
    }
}

static void answer(struct entry *entry, const struct event *event, const struct update *update,
                   const struct am_caller *caller)
{
    if (caller != NULL && update->refused) {
        refuse_call(entry->table, event->method, caller, &update->refusal);
    } else if (caller != NULL) {
        end_waiting_call(entry, NULL);
        entry->waiting = *caller;
        entry->waiting_in = event->method;
        entry->waiting_since = entry->table->called_at;
    }
    if (update->answered) {
        end_waiting_call(entry, &update->answer);
    }
}

static void log_notices(struct entry *entry, const struct update *update, int64_t now)
{
    for (size_t i = 0; i < update->notices.count; i++) {
        const struct notice *notice = &update->notices.items[i];
        if (notice->level == LOG_LEVEL_DEBUG) {
            log_event(entry->notices.log, notice->level, notice->event, "%s: %s", entry->name.text,
                      notice->text);
        } else {
            bool is_last = update->ended && notice->level == LOG_LEVEL_WARNING;
            log_throttle_event(is_last ? &entry->table->last_warnings : &entry->notices,
                               (uint64_t)now, notice->level, notice->event, entry->name.text,
                               notice->text);
        }
    }
}

static void set_timer(struct entry *entry, const struct event *event, int64_t wake_at, int64_t now)
{
    if (wake_at == NEVER) {
        uv_timer_stop(&entry->timer);
    } else {
        /* A timer of 0 spares the loop a sleep. If a timer set it, though, libuv would run it again
         * and again, before any socket. */
        uint64_t least = event->kind == EVENT_TIMER ? 1 : 0;
        uv_timer_start(&entry->timer, on_timer, wake_at > now ? (uint64_t)(wake_at - now) : least,
                       0);
    }
}

/* Many applications may have bulk work at one moment. A piece of it is followed by a quarter of its
 * time without any, in which the calls of the others get through. */
static void note_bulk(struct entry *entry, uint64_t began_at, int64_t now)
{
    struct table *table = entry->table;
    uint64_t from = table->bulk_rests_until > began_at ? table->bulk_rests_until : began_at;
    table->bulk_rests_until = from + (uv_hrtime() - began_at) * 5 / 4;
    entry->bulk_at = now;
}

/* One that has gone longer without its turn may begin a little earlier, and so comes first. */
static int64_t no_bulk_before(const struct entry *entry, int64_t now)
{
    int64_t head_start = 1 + (now - entry->bulk_at) / WAIT_MS_FOR_A_HEAD_START_MS;
    head_start = head_start < MAX_HEAD_START_MS ? head_start : MAX_HEAD_START_MS;
    return (int64_t)(entry->table->bulk_rests_until / NS_IN_MS) - head_start;
}

/* `caller` goes with an EVENT_AM_CALL. */
static void step(struct entry *entry, const struct event *event, const struct am_caller *caller)
{
    struct table *table = entry->table;
    uv_update_time(table->transport->loop);
    int64_t now = (int64_t)uv_now(table->transport->loop);
    struct update update;
    struct event paced = *event;
    paced.budget = budget_for(entry);
    paced.no_bulk_before = no_bulk_before(entry, now);
    uint64_t began_at = uv_hrtime();
    application_step(entry->application, &paced, now, &table->arena, &update);
    count_memory(entry, application_memory(entry->application));
    entry->generation = table->transport->view->generation;
    counters_note_step(&table->counters, event, &update);

    if (update.ended) {
        journal_forget(table->journal, entry->slot);
    } else {
        journal_store(table->journal, entry->slot, update.records.items, update.records.count);
    }
    if (update.forget_tokens) {
        store_lookup_forget(table->lookups, id_of(entry));
    }
    send_calls(entry, &update);
    answer(entry, event, &update, caller);
    log_notices(entry, &update, now);
    topology_discovery_note(table->discovery, &update);
    set_timer(entry, event, update.wake_at, now);
    if (update.bulk > 0) {
        note_bulk(entry, began_at, now);
    }
    if (update.ended) {
        remove_entry(table, entry);
    }
    arena_reset(&table->arena);
}

static void pass_call(void *context, const struct event *event, struct am_caller caller)
{
    struct table *table = context;
    table->called_at = uv_hrtime();
    if (event->method == METHOD_REGISTER) {
        table->registered[table->register_count++ % REGISTERS_KEPT] = event->attempt;
    }
    struct entry *entry = find_entry(table, event->attempt.application);
    if (entry == NULL && table_count(table) == MAX_APPLICATIONS) {
        struct error full;
        error_set(&full, "amrmproxy on this node has reached its limit of %d applications",
                  MAX_APPLICATIONS);
        log_throttle_warn(&table->refusals, uv_now(table->transport->loop),
                          application_id_text(event->attempt.application).text, full.message);
        refuse_call(table, event->method, &caller,
                    &(struct outcome){.exception = EXCEPTION_RETRIABLE, .message = full.message});
        return;
    }
    step(entry != NULL ? entry : begin_entry(table, event->attempt.application), event, &caller);
}

static void take_call(void *context, const struct event *event, struct am_caller caller)
{
    struct table *table = context;
    const struct entry *entry = find_entry(table, event->attempt.application);
    if (event->method == METHOD_REGISTER && event->argument.size <= MAX_OPAQUE_CALL_BYTES &&
        (entry == NULL || application_awaits_register(entry->application, event->attempt.number))) {
        store_lookup_fetch(table->lookups, event, caller);
    } else {
        pass_call(table, event, caller);
    }
}

static const struct token *find_token(void *context, struct application_id application,
                                      struct bytes identifier, struct bytes *real_password)
{
    const struct entry *entry = find_entry(context, application);
    if (entry == NULL) {
        return NULL;
    }
    *real_password = application_real_password(entry->application);
    return application_find_token(entry->application, identifier);
}

static const char *level_met(void *context, struct container_id container)
{
    const struct entry *entry = find_entry(context, container.attempt.application);
    return entry != NULL ? status_level_met(entry->application, container) : NULL;
}

struct table *table_create(const struct transport *transport, struct topology_discovery *discovery,
                           struct store *store)
{
    struct table *table = alloc_zeroed(1, sizeof(*table));
    table->transport = transport;
    table->discovery = discovery;
    table->store = store;
    table->lookups = store_lookup_create(&(struct store_lookup_options){
        .loop = transport->loop,
        .log = transport->log,
        .names = transport->view->subclusters,
        .store = store,
        .pass_on = pass_call,
        .context = table,
    });
    table->refusals = (struct log_throttle){.log = transport->log, .event = "application_refused"};
    table->last_warnings = (struct log_throttle){.log = transport->log};
    table->deferred_free = deferred_free_create(transport->loop);
    return table;
}

static void store_all(void *owner)
{
    struct entry *entry = owner;
    application_store_all(entry->application);
    on_timer(&entry->timer);
}

bool table_restore(struct table *table, const char *state_dir, struct table_watcher watcher,
                   struct error *error)
{
    table->watcher = watcher;
    struct journal_options options = {
        .folder = state_dir,
        .log = table->transport->log,
        .restore = restore_entry,
        .context = table,
        .store_all = store_all,
    };
    table->journal = journal_open(table->transport->loop, &options, error);
    if (table->journal == NULL) {
        return error_prefix(error, "state_dir");
    }
    journal_catch_up(table->journal);
    struct entry *entry;
    struct entry *next;
    HASH_ITER (hh, table->entries, entry, next) {
        on_timer(&entry->timer);
    }
    /* The records of large applications have taken nearly as much again. */
    alloc_trim();
    return true;
}

struct am_service table_service(struct table *table)
{
    return (struct am_service){
        .find_token = find_token, .call = take_call, .level_met = level_met, .context = table};
}

size_t table_count(const struct table *table)
{
    return HASH_COUNT(table->entries);
}

/* The step may end the application. */
static void follow_view(struct entry *entry)
{
    if (entry != NULL && entry->generation != entry->table->transport->view->generation) {
        on_timer(&entry->timer);
    }
}

application_array table_applications(struct table *table, struct arena *arena)
{
    struct entry *entry;
    struct entry *next;
    HASH_ITER (hh, table->entries, entry, next) {
        follow_view(entry);
    }
    table->counters.memory_budget = topology_discovery_settings(table->discovery)->memory_budget;
    application_array applications = {0};
    HASH_ITER (hh, table->entries, entry, next) {
        *ARRAY_PUSH(arena, applications) = entry->application;
    }
    return applications;
}

const struct application *table_find(struct table *table, struct application_id id)
{
    follow_view(find_entry(table, id));
    const struct entry *entry = find_entry(table, id);
    return entry != NULL ? entry->application : NULL;
}

bool table_has_heard_from(const struct table *table, struct attempt_id attempt)
{
    for (size_t i = 0; i < REGISTERS_KEPT; i++) {
        if (attempt_id_equal(table->registered[i], attempt)) {
            return true;
        }
    }
    const struct entry *entry = find_entry(table, attempt.application);
    return entry != NULL && !application_awaits_register(entry->application, attempt.number);
}

const struct counters *table_counters(const struct table *table)
{
    return &table->counters;
}

bool table_journal_is_healthy(const struct table *table)
{
    return journal_is_healthy(table->journal);
}

void table_destroy(struct table *table)
{
    struct entry *entry;
    struct entry *next;
    HASH_ITER (hh, table->entries, entry, next) {
        remove_entry(table, entry);
    }
    deferred_free_destroy(table->deferred_free);
    store_lookup_destroy(table->lookups);
    journal_close(table->journal);
    arena_free(&table->arena);
    free(table);
}
