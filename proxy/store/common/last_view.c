#include "proxy/store/common/last_view.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "proxy/config/json_loops.h"
#include "proxy/config/text_file.h"
#include "proxy/store/common/formats.h"

enum {
    MAX_CACHE_SIZE = 64 * MIB,
    FIRST_RETRY_MS = 200,
    LAST_RETRY_HELD_MS = 5000,
    LAST_RETRY_IDLE_MS = 30000,
};

static bool read_member(json_t *json, struct store_member *member, struct error *error)
{
    const char *scheduler = NULL;
    const char *client = NULL;
    if (json_unpack(json, "{ss ss ss}", "state", &member->state, "scheduler_address", &scheduler,
                    "client_address", &client) != 0) {
        return error_set(error, "the sub-cluster \"%s\" is incomplete", member->id);
    }
    member->active = formats_state_is_active(member->state);
    return address_parse(&member->address.scheduler, scheduler, error) &&
           address_parse(&member->address.client, client, error);
}

/* If the owner takes them, they are the store's contents from then on. */
static bool offer(struct last_view *view, json_t *contents, struct error *error)
{
    struct arena arena = {0};
    json_t *listed = json_object_get(contents, "members");
    struct store_member *members = arena_alloc(&arena, json_object_size(listed), sizeof(*members));
    struct store_snapshot snapshot = {
        .version = json_integer_value(json_object_get(contents, "version")),
        .queues = json_object_get(contents, "queues"),
        .tiers = json_object_get(contents, "tiers"),
        .drains = json_object_get(contents, "drains"),
        .router = json_object_get(contents, "router"),
        .has_members = true,
        .members = members,
    };
    bool taken = (json_is_object(snapshot.queues) && json_is_object(snapshot.drains)) ||
                 error_set(error, "the view is incomplete");
    FOR_EACH_MEMBER (id, member, listed) {
        members[snapshot.member_count].id = id;
        taken = taken && read_member(member, &members[snapshot.member_count++], error);
    }
    if (taken) {
        unregistered_follow(view->unregistered, members, snapshot.member_count);
    }
    taken = taken && view->options->apply(view->options->context, &snapshot, error);
    if (taken && contents != view->contents) {
        json_decref(view->contents);
        view->contents = json_incref(contents);
    }
    arena_free(&arena);
    return taken;
}

/* For the sake of members that take asks now, or no longer. */
static void offer_again(void *context)
{
    struct last_view *view = context;
    offer(view, view->contents, &(struct error){0});
}

static void resume(struct last_view *view, const char *path)
{
    const struct log *log = view->options->log;
    struct error error;
    char *text = text_file_load(path, MAX_CACHE_SIZE, &error);
    json_t *contents = text != NULL ? formats_read_view(bytes_of_string(text), &error) : NULL;
    if (contents == NULL) {
        log_event(log, LOG_LEVEL_WARNING, "store_cache_failed", "%s: %s", path, error.message);
    } else if (!offer(view, contents, &error)) {
        log_event(log, LOG_LEVEL_WARNING, "store_cache_failed",
                  "the view of the last run is not used: %s", error.message);
    }
    json_decref(contents);
    free(text);
}

void last_view_open(struct last_view *view, const struct store_options *options, const char *server,
                    const char *cache_name)
{
    *view = (struct last_view){
        .options = options,
        .server = server,
        .cache = state_file_create(options->loop, options->log, "store_cache_failed",
                                   options->settings->state_dir, cache_name),
        .unregistered = unregistered_create(options->loop, offer_again, view),
    };
    if (access(state_file_path(view->cache), F_OK) == 0) {
        resume(view, state_file_path(view->cache));
    }
    error_set(&view->health, "%s has not answered yet%s", server,
              view->contents != NULL ? "; the last good view is in use" : "");
}

void last_view_hold(struct last_view *view, bool held)
{
    if (held && !view->held) {
        view->retry_at = 0;
    }
    view->held = held;
    unregistered_hold(view->unregistered, held);
}

/* Most changes are the RMs' heartbeats, which leave the contents as they were. */
void last_view_interpret(struct view_reading *reading, struct arena *arena,
                         struct store_records records)
{
    json_decref(reading->contents);
    reading->contents = contents_read(records, reading->last, &reading->faults);
    reading->cache_text = json_equal(reading->contents, reading->last)
                              ? (struct bytes){0}
                              : formats_write_view(arena, reading->contents);
}

void last_view_release(struct view_reading *reading)
{
    json_decref(reading->last);
    json_decref(reading->contents);
}

static void set_health(struct last_view *view, bool healthy, const char *message)
{
    /* An outage is logged once, though each attempt may name another server. */
    if (strcmp(message, view->health.message) != 0 && view->failures == 0) {
        log_event(view->options->log, healthy ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
                  healthy ? "store_healthy" : "store_unhealthy", "%s", message);
    }
    view->healthy = healthy;
    error_set(&view->health, "%s", message);
}

bool last_view_publish(struct last_view *view, const struct view_reading *reading,
                       struct error *error)
{
    if (reading->cache_text.size > 0) {
        if (!offer(view, reading->contents, error)) {
            last_view_failed(view, error->message);
            return false;
        }
        state_file_save(view->cache, reading->cache_text);
    }
    const char *faults = reading->faults.message;
    struct error good;
    error_set(&good, "the last read of %s succeeded", view->server);
    view->failures = 0;
    view->retry_at = 0;
    set_health(view, faults[0] == '\0', faults[0] == '\0' ? good.message : faults);
    return true;
}

void last_view_failed(struct last_view *view, const char *why)
{
    struct error fault;
    error_set(&fault, "%s; %s", why,
              view->contents != NULL ? "the last good view is in use" : "there is no view yet");
    set_health(view, false, fault.message);
    uint32_t limit = view->held ? LAST_RETRY_HELD_MS : LAST_RETRY_IDLE_MS;
    uint32_t wait = FIRST_RETRY_MS;
    for (int i = 0; i < view->failures && wait < limit; i++) {
        wait = MIN(2 * wait, limit);
    }
    view->failures++;
    view->retry_at = uv_now(view->options->loop) + wait / 2 + randombytes_uniform(wait / 2);
}

void last_view_restore_file(struct last_view *view)
{
    if (view->contents != NULL && state_file_is_gone(view->cache)) {
        struct arena arena = {0};
        state_file_save(view->cache, formats_write_view(&arena, view->contents));
        arena_free(&arena);
    }
}

void last_view_close(struct last_view *view)
{
    state_file_destroy(view->cache);
    unregistered_destroy(view->unregistered);
}
