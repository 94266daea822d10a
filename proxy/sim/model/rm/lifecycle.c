/* Applications and their attempts, from submission until the RM forgets them. */
#include "proxy/sim/model/rm/state.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

static void announce_am(const struct rm *rm, const struct rm_application *application, bool started)
{
    if (rm->config.on_am == NULL || application->submission.unmanaged) {
        return;
    }
    struct arena arena = {0};
    struct rm_am_event event = {started, application->am_container,
                                tokens_for_am(rm, application, &arena)};
    rm->config.on_am(rm->config.context, &event);
    arena_free(&arena);
}

static void launch_attempt(struct rm *rm, struct rm_application *application, int64_t now)
{
    application->state = YARN_ACCEPTED;
    if (!application->submission.unmanaged) {
        const struct held_container *am = scheduler_place_am(rm, application);
        if (am == NULL) {
            return;
        }
        application->am_container = containers_id(application, am);
    }
    application->launched = true;
    application->used_key_id = application->key_id = rm->newest_key_id;
    application->expires_at = now + rm->config.am_expiry;
    announce_am(rm, application, true);
}

/* Drops what only the RM's memory holds of an attempt. */
static void forget_session(struct rm_application *application, bool keep_launched)
{
    containers_clear(application, keep_launched);
    requests_clear(application);
    names_clear(&application->blacklist);
    names_clear(&application->tokened_hosts);
    names_clear(&application->changed_hosts);
    bytes_free(&application->last_response);
    application->tracking_url = "N/A";
    application->registered = false;
    application->response_id = 0;
    application->headroom_known = false;
    application->sequence = 0;
}

static void end_attempt(const struct rm *rm, struct rm_application *application, bool keep_launched)
{
    struct held_container *am = containers_find(application, application->am_container);
    if (am != NULL) {
        containers_drop(application, am);
    }
    forget_session(application, keep_launched);
    if (application->launched) {
        announce_am(rm, application, false);
    }
    application->launched = false;
}

static void forget_oldest(struct rm *rm)
{
    struct rm_application *application = rm->finished;
    DL_DELETE(rm->finished, application);
    rm->finished_count--;
    HASH_DEL(rm->applications, application);
    arena_free(&application->arena);
    free(application);
}

static void retire(struct rm *rm, struct rm_application *application)
{
    end_attempt(rm, application, false);
    DL_DELETE(rm->active, application);
    DL_APPEND(rm->finished, application);
    rm->finished_count++;
}

static void abort_application(struct rm *rm, struct rm_application *application,
                              enum yarn_state state, const char *diagnostics)
{
    application->state = state;
    application->final_status = state == YARN_KILLED ? FINAL_KILLED : FINAL_FAILED;
    application->diagnostics = diagnostics;
    retire(rm, application);
}

struct application_id rm_new_application(struct rm *rm)
{
    return (struct application_id){rm->cluster_timestamp, ++rm->last_number};
}

static const char *copy_or(struct arena *arena, const char *text, const char *otherwise)
{
    return text != NULL ? arena_string(arena, text) : otherwise;
}

static struct submission copy_submission(struct arena *arena, const struct submission *submission)
{
    struct submission copy = *submission;
    copy.name = copy_or(arena, submission->name, "N/A");
    copy.queue = copy_or(arena, submission->queue, "default");
    copy.type = copy_or(arena, submission->type, "YARN");
    copy.label = copy_or(arena, submission->label, NULL);
    copy.tags = (string_array){0};
    for (size_t i = 0; i < submission->tags.count; i++) {
        *ARRAY_PUSH(arena, copy.tags) = arena_string(arena, submission->tags.items[i]);
    }
    copy.resource = (struct resource){0};
    resource_add(arena, &copy.resource, &submission->resource);
    for (size_t i = 0; i < copy.resource.custom.count; i++) {
        struct custom_resource *custom = &copy.resource.custom.items[i];
        custom->name = arena_string(arena, custom->name);
        custom->units = arena_string(arena, custom->units);
    }
    copy.unknown = (struct bytes){0};
    return copy;
}

static bool has_queue(const struct rm *rm, const char *name)
{
    const char *const *queue = rm->config.queues;
    while (queue != NULL && *queue != NULL && strcmp(*queue, name) != 0) {
        queue++;
    }
    return queue == NULL || *queue != NULL;
}

void rm_submit(struct rm *rm, const struct submission *submission, const char *user, int64_t now)
{
    if (state_find_application(rm, submission->id) != NULL) {
        return;
    }
    struct rm_application *application = alloc_zeroed(1, sizeof(*application));
    application->key =
        (struct application_key){submission->id.cluster_timestamp, submission->id.number};
    application->submission = copy_submission(&application->arena, submission);
    application->user = copy_or(&application->arena, user, "");
    application->state = YARN_SUBMITTED;
    application->diagnostics = "";
    application->tracking_url = "N/A";
    application->attempt = (struct attempt_id){submission->id, 1};
    HASH_ADD(hh, rm->applications, key, sizeof(application->key), application);
    DL_APPEND(rm->active, application);

    if (!has_queue(rm, application->submission.queue)) {
        abort_application(rm, application, YARN_FAILED, "Submitted to an unknown queue");
    } else if (!submission->unmanaged) {
        launch_attempt(rm, application, now);
    }
}

bool rm_kill(struct rm *rm, struct application_id id)
{
    struct rm_application *application = state_find_application(rm, id);
    if (!state_is_live(application)) {
        return false;
    }
    abort_application(rm, application, YARN_KILLED, "Killed by a user");
    return true;
}

bool rm_fail_attempt(struct rm *rm, struct application_id id, int64_t now)
{
    struct rm_application *application = state_find_application(rm, id);
    if (!state_is_live(application) || !application->launched) {
        return false;
    }
    const struct submission *submission = &application->submission;
    int32_t allowed =
        submission->max_attempts > 0 ? submission->max_attempts : rm->config.max_attempts;
    if (submission->unmanaged || application->attempt.number >= allowed) {
        abort_application(rm, application, YARN_FAILED, "The last attempt failed or expired");
    } else {
        end_attempt(rm, application, submission->keep_containers);
        application->attempt.number++;
        launch_attempt(rm, application, now);
    }
    return true;
}

void lifecycle_finish(struct rm *rm, struct rm_application *application, enum final_status status,
                      int64_t now)
{
    application->state = YARN_FINISHED;
    application->final_status = status;
    if (application->submission.unmanaged) {
        retire(rm, application);
    } else {
        containers_clear(application, false);
        requests_clear(application);
        application->expires_at = now + rm->config.am_exit_delay;
    }
}

void lifecycle_set_tracking_url(struct rm_application *application, const char *url)
{
    if (url != NULL && strcmp(url, application->tracking_url) != 0) {
        application->tracking_url = arena_string(&application->arena, url);
        application->url_key_id = application->used_key_id;
    }
}

void lifecycle_tick(struct rm *rm, int64_t now)
{
    struct rm_application *application, *next;
    DL_FOREACH_SAFE (rm->active, application, next) {
        if (rm->config.container_expiry > 0) {
            containers_expire(rm, application, now);
        }
        if (!application->launched) {
            launch_attempt(rm, application, now);
        } else if (now >= application->expires_at &&
                   !rm_fail_attempt(rm, application->attempt.application, now)) {
            retire(rm, application);
        }
    }
    while (rm->finished_count > rm->config.max_finished) {
        forget_oldest(rm);
    }
}

void lifecycle_recover(struct rm *rm, int64_t now)
{
    struct rm_application *application, *next;
    DL_FOREACH_SAFE (rm->active, application, next) {
        if (state_is_live(application)) {
            forget_session(application, true);
            application->state = YARN_ACCEPTED;
            application->key_id = rm->newest_key_id;
            application->expires_at = now + rm->config.am_expiry;
        } else {
            retire(rm, application);
        }
    }
}

void lifecycle_forget_all(struct rm *rm)
{
    while (rm->active != NULL) {
        retire(rm, rm->active);
    }
    while (rm->finished != NULL) {
        forget_oldest(rm);
    }
}
