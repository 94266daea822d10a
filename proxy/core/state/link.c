#include "proxy/core/state/link.h"

#include <stdlib.h>

#include "common/base/alloc.h"

enum {
    FIRST_RETRY_MS = 200,
    LONGEST_RETRY_MS = 10000,
    MAX_DOUBLINGS = 6,
    SHORTEST_POLL_MS = 20,
    FAILURES_UNTIL_DOWN = 3,
};

struct link *link_create(struct dirty_records *dirty, int subcluster)
{
    struct link *link = alloc_zeroed(1, sizeof(*link));
    link->subcluster = subcluster;
    link->state = LINK_IDLE;
    link->silent_since = NEVER;
    link->epoch = -1;
    link->queue = (struct secondary_queue){.read_at = NEVER, .unserved_since = NEVER};
    link->room.read_at = NEVER;
    dirty_records_add(dirty, &link->stored, RECORD_LINK);
    return link;
}

void link_destroy(struct dirty_records *dirty, struct link *link)
{
    dirty_records_delete(dirty, &link->stored);
    kept_token_set(&link->token, NULL);
    kept_token_set(&link->offered, NULL);
    bytes_free(&link->request);
    free(link->last_error);
    free(link);
}

void kept_token_set(struct kept_token *kept, const struct token *token)
{
    bytes_assign(&kept->token.identifier, token ? token->identifier : (struct bytes){0});
    bytes_assign(&kept->token.password, token ? token->password : (struct bytes){0});
    kept->token.kind = AMRM_TOKEN_KIND;
    kept->token.service = "";
    kept->recorded = false;
}

void link_enter(struct link *link, struct dirty_records *dirty, enum link_state state)
{
    link->state = state;
    link->silent_since = NEVER;
    dirty_records_mark(dirty, &link->stored);
}

bool link_is_lost(const struct link *link)
{
    return link->state >= LINK_FINISHING;
}

bool link_is_gone(const struct link *link)
{
    return link->state == LINK_IDLE || link->state == LINK_CLOSED;
}

bool link_may_call(const struct link *link, const struct step *step)
{
    if (!link->in_flight && step->now < link->next_call_at) {
        step_wake_at(step, link->next_call_at);
    }
    return !link->in_flight && step->now >= link->next_call_at;
}

void link_call(struct link *link, const struct step *step, struct rm_call call)
{
    call.subcluster = link->subcluster;
    *ARRAY_PUSH(step->arena, step->update->calls) = call;
    link->in_flight = true;
    link->method = call.method;
    link->sent_at = step->now;
    if (link->silent_since == NEVER) {
        link->silent_since = step->now;
    }
}

void link_back_off(struct link *link, const struct step *step, uint64_t random)
{
    int64_t delay = FIRST_RETRY_MS
                    << (link->failures < MAX_DOUBLINGS ? link->failures : MAX_DOUBLINGS);
    delay = delay < LONGEST_RETRY_MS ? delay : LONGEST_RETRY_MS;
    link->next_call_at = step->now + delay / 2 + (int64_t)(random % (uint64_t)(delay / 2));
    link->failures += link->failures <= MAX_DOUBLINGS;
}

void link_fail(struct link *link, const struct step *step, const struct outcome *outcome,
               uint64_t random)
{
    static const struct outcome garbled = {.exception = EXCEPTION_IO,
                                           .message = "the reply is malformed"};
    outcome = outcome->exception != NULL ? outcome : &garbled;
    step_log(step, link->failures == 0 ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "rm_call_failed",
             "%s at %s: %s", method_name(link->method),
             step_subcluster_name(step, link->subcluster), step_describe(step, outcome));
    link_back_off(link, step, random);
    link->has_failed = true;
    link->registration_astray |= link->method == METHOD_REGISTER;
    link->slow = true;
    alloc_set_string(&link->last_error, step_describe(step, outcome));
}

void link_poll_later(struct link *link, const struct step *step)
{
    int64_t waited = link->silent_since == NEVER ? 0 : step->now - link->silent_since;
    int64_t delay = SHORTEST_POLL_MS + waited / 2;
    link->next_call_at = step->now + (delay < LONGEST_RETRY_MS ? delay : LONGEST_RETRY_MS);
}

void link_end_side_call(struct link *link, const struct step *step, const struct outcome *outcome)
{
    if (outcome_is_transient(outcome)) {
        link->next_call_at = step->now + FIRST_RETRY_MS;
    }
    link->silent_since = NEVER;
}

void link_succeed(struct link *link, const struct step *step)
{
    if (link->down) {
        step_log(step, LOG_LEVEL_INFO, "subcluster_back", "%s answers again",
                 step_subcluster_name(step, link->subcluster));
    }
    link->slow = step->now - link->sent_at > step->view->timing.allocate_budget;
    link->silent_since = NEVER;
    link->failures = 0;
    link->exceptions = 0;
    link->token_refusals = 0;
    link->down = false;
    alloc_set_string(&link->last_error, NULL);
}

void link_check_health(struct link *link, const struct step *step)
{
    if (link->down || link->state == LINK_CLOSED) {
        return;
    }
    bool silent = link->silent_since != NEVER &&
                  step->now - link->silent_since >= step->view->timing.rm_timeout;
    if (silent || link->failures >= FAILURES_UNTIL_DOWN) {
        link->down = true;
        step_log(step, LOG_LEVEL_WARNING, "subcluster_down", "%s %s; its asks move to the others",
                 step_subcluster_name(step, link->subcluster),
                 silent ? "has not answered within rm_timeout" : "keeps failing");
    }
}
