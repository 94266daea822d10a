#include "proxy/core/state/link.h"

#include <assert.h>
#include <stdlib.h>

#include "common/base/alloc.h"

enum {
    FIRST_RETRY_MS = 200,
    LONGEST_RETRY_MS = 10000,
    MAX_DOUBLINGS = 6,
    SHORTEST_POLL_MS = 20,
    FAILURES_UNTIL_DOWN = 3,
};

#define FROM(state) (1U << LINK_##state)

/* The states from which each may be entered. Home falls idle with its attempt, and a report is
 * read whenever there is a doubt. */
__attribute__((unused)) static const unsigned entered_from[] = {
    [LINK_IDLE] = ~(FROM(SUBMITTING) | FROM(FINISHING) | FROM(KILLING)),
    [LINK_SUBMITTING] = FROM(IDLE),
    [LINK_READING_REPORT] = ~FROM(CLOSED),
    [LINK_REGISTERING] = FROM(IDLE) | FROM(READING_REPORT) | FROM(READY),
    [LINK_READY] = FROM(REGISTERING) | FROM(READING_REPORT),
    [LINK_FINISHING] = FROM(READY) | FROM(READING_REPORT),
    [LINK_KILLING] = FROM(READING_REPORT) | FROM(KILLING),
    [LINK_CLOSED] = FROM(READING_REPORT) | FROM(FINISHING) | FROM(KILLING) | FROM(CLOSED),
};

struct link *link_create(struct dirty_records *dirty, int subcluster)
{
    struct link *link = alloc_zeroed(1, sizeof(*link));
    *link = (struct link){
        .dirty = dirty,
        .subcluster = subcluster,
        .state = LINK_IDLE,
        .health.silent_since = NEVER,
        .queue = {.read_at = NEVER, .unserved_since = NEVER},
        .figures = {.epoch = -1, .room.read_at = NEVER},
    };
    dirty_records_add(dirty, &link->stored, RECORD_LINK);
    return link;
}

void link_destroy(struct link *link)
{
    dirty_records_delete(link->dirty, &link->stored);
    token_assign(&link->token.current, NULL);
    token_assign(&link->token.offered, NULL);
    bytes_free(&link->allocate.request);
    free(link->health.last_error);
    free(link);
}

void link_mark_dirty(struct link *link)
{
    dirty_records_mark(link->dirty, &link->stored);
}

void link_enter(struct link *link, enum link_state state)
{
    assert(entered_from[state] & 1U << link->state);
    link->state = state;
    link_note_answer(link);
    link_mark_dirty(link);
}

bool link_may_call(const struct link *link, const struct step *step)
{
    if (!link_is_calling(link) && step->now < link->call.next_at) {
        step_wake_at(step, link->call.next_at);
    }
    return !link_is_calling(link) && step->now >= link->call.next_at;
}

void link_call(struct link *link, const struct step *step, struct rm_call call)
{
    assert(!link_is_calling(link) && step->now >= link->call.next_at);
    call.subcluster = link->subcluster;
    *ARRAY_PUSH(step->arena, step->update->calls) = call;
    link->call.state = CALL_IN_FLIGHT;
    link->call.method = call.method;
    link->call.sent_at = step->now;
    if (link->health.silent_since == NEVER) {
        link->health.silent_since = step->now;
    }
}

void link_abandon_call(struct link *link)
{
    link->call.state = link_is_calling(link) ? CALL_ABANDONED : CALL_NONE;
}

bool link_end_call(struct link *link)
{
    assert(link_is_calling(link));
    bool is_wanted = link->call.state == CALL_IN_FLIGHT;
    link->call.state = CALL_NONE;
    return is_wanted;
}

void link_set_stray(struct link *link, enum stray_call stray)
{
    link->call.stray = stray;
}

void link_wait_until(struct link *link, int64_t time)
{
    link->call.next_at = time;
}

void link_back_off(struct link *link, const struct step *step, uint64_t random)
{
    int failures = link->health.failures;
    int64_t delay = FIRST_RETRY_MS << (failures < MAX_DOUBLINGS ? failures : MAX_DOUBLINGS);
    delay = delay < LONGEST_RETRY_MS ? delay : LONGEST_RETRY_MS;
    link->call.next_at = step->now + delay / 2 + (int64_t)(random % (uint64_t)(delay / 2));
    link->health.failures += failures <= MAX_DOUBLINGS;
}

void link_reset_back_off(struct link *link)
{
    link->health.failures = 0;
}

void link_poll_later(struct link *link, const struct step *step)
{
    int64_t since = link->health.silent_since;
    int64_t delay = SHORTEST_POLL_MS + (since == NEVER ? 0 : step->now - since) / 2;
    link->call.next_at = step->now + (delay < LONGEST_RETRY_MS ? delay : LONGEST_RETRY_MS);
}

void link_fail(struct link *link, const struct step *step, const struct outcome *outcome,
               uint64_t random)
{
    static const struct outcome garbled = {.exception = EXCEPTION_IO,
                                           .message = "the reply is malformed"};
    const char *cause = step_describe(step, outcome->exception != NULL ? outcome : &garbled);
    step_log(step, link->health.failures == 0 ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
             "rm_call_failed", "%s at %s: %s", method_name(link->call.method),
             step_subcluster_name(step, link->subcluster), cause);
    link_back_off(link, step, random);
    if (link->call.stray != STRAY_REGISTRATION) {
        link->call.stray = link->call.method == METHOD_REGISTER ? STRAY_REGISTRATION : STRAY_CALL;
    }
    link_lower_health(link, HEALTH_SLOW);
    link_set_error(link, cause);
}

void link_note_answer(struct link *link)
{
    link->health.silent_since = NEVER;
}

void link_end_side_call(struct link *link, const struct step *step, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        link->call.next_at = step->now + FIRST_RETRY_MS;
    }
    link_note_answer(link);
}

void link_succeed(struct link *link, const struct step *step)
{
    if (link_is_down(link)) {
        step_log(step, LOG_LEVEL_INFO, "subcluster_back", "%s answers again",
                 step_subcluster_name(step, link->subcluster));
    }
    bool was_late = step->now - link->call.sent_at > step->view->timing.allocate_budget;
    link->health.state = was_late ? HEALTH_SLOW : HEALTH_PROMPT;
    link_note_answer(link);
    link_reset_back_off(link);
    link_set_error(link, NULL);
}

void link_lower_health(struct link *link, enum health_state state)
{
    link->health.state = state > link->health.state ? state : link->health.state;
}

void link_set_error(struct link *link, const char *text)
{
    alloc_set_string(&link->health.last_error, text);
}

void link_check_health(struct link *link, const struct step *step)
{
    if (link_is_down(link) || link->state == LINK_CLOSED) {
        return;
    }
    int64_t since = link->health.silent_since;
    bool silent = since != NEVER && step->now - since >= step->view->timing.rm_timeout;
    if (silent || link->health.failures >= FAILURES_UNTIL_DOWN) {
        link_lower_health(link, HEALTH_DOWN);
        step_log(step, LOG_LEVEL_WARNING, "subcluster_down", "%s %s; its asks move to the others",
                 step_subcluster_name(step, link->subcluster),
                 silent ? "has not answered within rm_timeout" : "keeps failing");
    }
}

void link_set_takeover(struct link *link, enum takeover_state state)
{
    link->takeover.state = state;
    link->takeover.blacklist_unknown |= state == TAKEOVER_BEGUN;
    link_mark_dirty(link);
}

void link_set_rejoin(struct link *link, bool must_rejoin)
{
    if (link->takeover.must_rejoin != must_rejoin) {
        link->takeover.must_rejoin = must_rejoin;
        link_mark_dirty(link);
    }
}

void link_set_blacklist_unknown(struct link *link, bool unknown)
{
    link->takeover.blacklist_unknown = unknown;
    link_mark_dirty(link);
}
