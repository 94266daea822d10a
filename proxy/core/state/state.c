#include "proxy/core/state/state.h"

#include <stdlib.h>

#include "common/base/alloc.h"

void kept_exception_set(struct kept_exception *kept, const struct outcome *outcome)
{
    alloc_set_string(&kept->exception, outcome ? outcome->exception : NULL);
    alloc_set_string(&kept->message, outcome ? outcome->message : NULL);
}

struct link *state_link(struct application *application, int subcluster)
{
    if (application->links[subcluster] == NULL) {
        application->links[subcluster] = link_create(&application->dirty, subcluster);
        application->linked |= subcluster_bit(subcluster);
    }
    return application->links[subcluster];
}

bool state_is_home(const struct application *application, const struct link *link)
{
    return link->subcluster == application->view->home;
}

subcluster_set state_secondaries(const struct application *application)
{
    return application->linked & ~subcluster_bit(application->view->home);
}

uint64_t state_random(struct application *application)
{
    application->random++;
    return hash_of(&application->view->hash_key, &application->random, sizeof(application->random));
}

struct register_request state_registration(const struct application *application,
                                           struct arena *arena)
{
    const struct attempt *attempt = &application->attempt;
    struct register_request request = {0};
    codec_decode_register_request(arena, attempt->register_request, &request);
    request.placement_constraints.count = 0;
    request.tracking_url = attempt->tracking_url ?: (request.tracking_url ?: "");
    return request;
}

void state_outdate_uams(struct application *application, unsigned what)
{
    FOR_EACH_SUBCLUSTER (s, state_secondaries(application)) {
        struct link *link = application->links[s];
        if (!link_is_gone(link)) {
            link->outdated |= what;
            link->outdated_in_flight = true;
            dirty_records_mark(&application->dirty, &link->stored);
        }
    }
}

void state_doubt(struct application *application, const struct step *step)
{
    if (application->attempt.user != NULL) {
        application->doubted_at = step->now;
        application->suspect = true;
        step_wake_at(step, step->now + 1);
    }
}

void state_raise(struct application *application, const struct outcome *outcome)
{
    struct attempt *attempt = &application->attempt;
    if (attempt->raised.exception == NULL) {
        kept_exception_set(&attempt->raised, outcome);
        dirty_records_mark(&application->dirty, &attempt->stored);
    }
}

void state_drop_deferred(struct application *application)
{
    struct waiting_call *waiting = &application->waiting;
    growth_free(&waiting->slicing.growth);
    free(waiting->deferred_block);
    waiting->deferred_block = NULL;
    waiting->deferred = (struct bytes){0};
}

void state_answer(struct application *application, const struct step *step, struct outcome answer)
{
    state_drop_deferred(application);
    application->waiting = (struct waiting_call){0};
    application->am_heard_at = step->now;
    step->update->answered = true;
    step->update->answer = answer;
}

bool state_is_half_applied(const struct application *application)
{
    return application->waiting.deferred.size > 0 && application->waiting.slicing.admitted;
}

bool state_is_waiting(const struct application *application, enum method method)
{
    return application->waiting.active && application->waiting.method == method;
}
