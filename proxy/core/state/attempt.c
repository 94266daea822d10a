#include "proxy/core/state/attempt.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/core/state/link.h"

void kept_exception_set(struct kept_exception *kept, const struct outcome *outcome)
{
    alloc_set_string(&kept->exception, outcome ? outcome->exception : NULL);
    alloc_set_string(&kept->message, outcome ? outcome->message : NULL);
}

void attempt_init(struct attempt *attempt, struct dirty_records *dirty)
{
    *attempt = (struct attempt){.dirty = dirty, .phase = PHASE_UNREGISTERED};
    dirty_records_add(dirty, &attempt->stored, RECORD_ATTEMPT);
}

void attempt_free(struct attempt *attempt)
{
    am_tokens_begin(&attempt->tokens, NULL, NULL, (struct bytes){0});
    bytes_free(&attempt->register_request);
    bytes_free(&attempt->register_response);
    bytes_free(&attempt->finish_request);
    bytes_free(&attempt->report);
    bytes_free(&attempt->submission_rest);
    bytes_free(&attempt->collector_info);
    free(attempt->tracking_url);
    free(attempt->user);
    free(attempt->queue);
    kept_exception_set(&attempt->raised, NULL);
}

void attempt_mark_dirty(struct attempt *attempt)
{
    dirty_records_mark(attempt->dirty, &attempt->stored);
}

static void enter(struct attempt *attempt, enum phase phase)
{
    assert(attempt->phase != PHASE_ENDING);
    attempt->phase = phase;
    attempt_mark_dirty(attempt);
}

void attempt_begin(struct attempt *attempt, const struct step *step, const struct event *event)
{
    int32_t number = event->attempt.number;
    assert(number >= attempt->number && (attempt->number == 0 || attempt->phase == PHASE_RETIRED));
    am_tokens_begin(&attempt->tokens, step->arena, &event->token, event->real_password);
    attempt->number = number;
    attempt->adopted = attempt->containers_listed = false;
    alloc_set_string(&attempt->tracking_url, NULL);
    bytes_free(&attempt->register_response);
    bytes_free(&attempt->finish_request);
    kept_exception_set(&attempt->raised, NULL);
    enter(attempt, PHASE_UNREGISTERED);
}

void attempt_start_registering(struct attempt *attempt, const struct step *step,
                               const struct event *event)
{
    assert(attempt->phase == PHASE_UNREGISTERED);
    const struct stored_application *stored = &event->stored_application;
    struct submission submission;
    bytes_assign(&attempt->register_request, event->argument);
    attempt->tokens_in_store |= stored->tokens.count > 0;
    if (stored->submission.size > 0 &&
        codec_decode_submission_context(step->arena, stored->submission, &submission)) {
        bytes_assign(&attempt->submission_rest, submission.unknown);
    }
    enter(attempt, PHASE_REGISTERING);
}

void attempt_fail_registering(struct attempt *attempt)
{
    assert(attempt->phase == PHASE_REGISTERING);
    enter(attempt, PHASE_UNREGISTERED);
}

void attempt_start_running(struct attempt *attempt, const struct step *step,
                           const struct register_response *for_am)
{
    assert(attempt->phase == PHASE_REGISTERING && attempt->user != NULL);
    bytes_assign(&attempt->register_response, codec_encode_register_response(step->arena, for_am));
    enter(attempt, PHASE_RUNNING);
}

void attempt_retire(struct attempt *attempt)
{
    attempt->keeping_unknown = attempt->resumed = false;
    enter(attempt, PHASE_RETIRED);
}

void attempt_end_application(struct attempt *attempt, const struct step *step,
                             enum final_status status, const char *why)
{
    if (attempt->phase == PHASE_ENDING) {
        return;
    }
    step_log(step, LOG_LEVEL_INFO, "application_ended", "%s", why);
    if (attempt->finish_request.size == 0) {
        struct finish_request request = {.status = status, .diagnostics = why, .tracking_url = ""};
        attempt->finish_request = bytes_clone(codec_encode_finish_request(step->arena, &request));
    }
    attempt->ending_since = step->now;
    enter(attempt, PHASE_ENDING);
}

bool attempt_check_token(struct attempt *attempt, const struct step *step,
                         const struct token *token)
{
    bool changed;
    bool accepted = am_tokens_accept(&attempt->tokens, step->arena, token, &changed);
    if (changed) {
        attempt_mark_dirty(attempt);
    }
    return accepted;
}

void attempt_take_finish_request(struct attempt *attempt, struct bytes request)
{
    if (!bytes_equal(attempt->finish_request, request)) {
        bytes_assign(&attempt->finish_request, request);
        attempt_mark_dirty(attempt);
    }
}

void attempt_set_tracking_url(struct attempt *attempt, const char *url)
{
    alloc_set_string(&attempt->tracking_url, url);
    attempt_mark_dirty(attempt);
}

void attempt_take_registration(struct attempt *attempt, const struct step *step,
                               struct register_response response)
{
    /* These reach the AM through the pending response, together with the secondaries'. */
    response.previous_containers.count = 0;
    response.previous_nm_tokens.count = 0;
    bytes_assign(&attempt->register_response,
                 codec_encode_register_response(step->arena, &response));
    alloc_set_string(&attempt->queue, response.queue);
    if (response.client_key.size > 0) {
        bytes_assign(&attempt->tokens.client_key, response.client_key);
    }
    attempt_mark_dirty(attempt);
}

static unsigned take_priority(struct attempt *attempt, int32_t priority)
{
    if (attempt->priority == priority) {
        return 0;
    }
    attempt->priority = priority;
    attempt_mark_dirty(attempt);
    return OUTDATED_PRIORITY;
}

unsigned attempt_take_report(struct attempt *attempt, const struct step *step, struct bytes encoded,
                             const struct report *report)
{
    bool moved = attempt_has_moved(attempt, step, report);
    bytes_assign(&attempt->report, encoded);
    alloc_set_string(&attempt->user, report->user);
    if (moved || attempt->queue == NULL || attempt->queue[0] == '\0') {
        alloc_set_string(&attempt->queue, report->queue);
    }
    if (moved) {
        step_log(step, LOG_LEVEL_INFO, "queue_changed", "to %s", report->queue);
    }
    attempt_mark_dirty(attempt);
    return (moved ? OUTDATED_QUEUE : 0) | take_priority(attempt, report->priority);
}

unsigned attempt_take_reply(struct attempt *attempt, const struct step *step,
                            const struct allocate_response *reply, struct allocate_response *for_am)
{
    if (am_tokens_roll(&attempt->tokens, &reply->amrm_token)) {
        for_am->amrm_token = am_tokens_for_am(&attempt->tokens, step->arena);
        attempt_mark_dirty(attempt);
        step_log(step, LOG_LEVEL_INFO, "token_rolled", "home has replaced the AM's token");
    }
    if (!bytes_equal(attempt->collector_info, reply->collector_info)) {
        bytes_assign(&attempt->collector_info, reply->collector_info);
    }
    return reply->has_priority ? take_priority(attempt, reply->priority) : 0;
}

void attempt_take_finish_reply(struct attempt *attempt, const struct step *step)
{
    attempt->am_finished = true;
    attempt_end_application(attempt, step, FINAL_UNDEFINED, "the AM has finished");
}

void attempt_raise(struct attempt *attempt, const struct outcome *outcome)
{
    if (attempt->raised.exception == NULL) {
        kept_exception_set(&attempt->raised, outcome);
        attempt_mark_dirty(attempt);
    }
}

struct outcome attempt_take_raised(struct attempt *attempt, const struct step *step)
{
    struct outcome raised =
        step_exception(step, attempt->raised.exception, "%s", attempt->raised.message);
    kept_exception_set(&attempt->raised, NULL);
    attempt_mark_dirty(attempt);
    return raised;
}

void attempt_adopt(struct attempt *attempt, bool resumed)
{
    attempt->adopted = true;
    attempt->resumed |= resumed;
    attempt->containers_listed = false;
    attempt_mark_dirty(attempt);
}

void attempt_note_containers_listed(struct attempt *attempt)
{
    attempt->containers_listed = true;
    attempt_mark_dirty(attempt);
}

void attempt_set_keeping_unknown(struct attempt *attempt, bool unknown)
{
    attempt->keeping_unknown = unknown;
    attempt_mark_dirty(attempt);
}

void attempt_set_handed_over(struct attempt *attempt, bool handed_over)
{
    attempt->handed_over = handed_over;
    attempt_mark_dirty(attempt);
}

void attempt_note_restart(struct attempt *attempt, const struct step *step)
{
    attempt->ending_since = step->now;
}

bool attempt_has_moved(const struct attempt *attempt, const struct step *step,
                       const struct report *report)
{
    const char *last = attempt_report(attempt, step).queue;
    return last != NULL && strcmp(last, report->queue) != 0;
}

struct register_request attempt_registration(const struct attempt *attempt, const struct step *step)
{
    struct register_request request = {0};
    codec_decode_register_request(step->arena, attempt->register_request, &request);
    request.placement_constraints.count = 0;
    request.tracking_url = attempt->tracking_url ?: (request.tracking_url ?: "");
    return request;
}

struct report attempt_report(const struct attempt *attempt, const struct step *step)
{
    struct report report;
    bool known =
        attempt->report.size > 0 && codec_decode_report(step->arena, attempt->report, &report);
    return known ? report : (struct report){0};
}

/* A report spells out the two cases that are no label. */
const char *attempt_label(const struct attempt *attempt, const struct step *step)
{
    const char *label = attempt_report(attempt, step).label;
    if (label == NULL || strcmp(label, "<Not set>") == 0) {
        return NULL;
    }
    return strcmp(label, "<DEFAULT_PARTITION>") == 0 ? "" : label;
}
