#include "proxy/core/am/memory_budget.h"

#include "proxy/core/state/footprint.h"

enum {
    MIB = 1024 * 1024,
    ALWAYS_ALLOWED = MIB,
    /* Until home has accepted an attempt, its token may be made up, and there may be thousands. */
    ALWAYS_ALLOWED_UNVERIFIED = 16 * 1024,
};

/* What the others leave, less the part that is kept for the smallest applications. */
static size_t room_in(struct memory_budget budget)
{
    return size_above(budget.total - budget.total / 32, budget.used_by_others);
}

static size_t allowance_in(struct memory_budget budget)
{
    if (budget.total == 0) {
        return SIZE_MAX;
    }
    size_t medium = size_min(budget.total / 64, room_in(budget));
    size_t large = size_above(budget.total - budget.total / 8, budget.used_by_others) / 5 * 4;
    return size_max(ALWAYS_ALLOWED, size_max(medium, large));
}

/* Without the deferred call. */
static size_t state_size(const struct application *application)
{
    size_t unplanned = size_above(HASH_COUNT(application->placed.demand.keys),
                                  HASH_COUNT(application->ledger.demand.keys));
    return sizeof(*application) + application->dirty.bytes + unplanned * footprint_of_pick();
}

size_t memory_budget_used(const struct application *application)
{
    const struct waiting_call *waiting = &application->waiting;
    size_t size = state_size(application);
    if (waiting->deferred.size > 0) {
        size = size_max(size, waiting->slicing.reserved) + waiting->deferred.size;
    }
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        size += application->links[s]->allocate.request.size;
    }
    return size;
}

bool memory_budget_is_spent(const struct application *application)
{
    return state_size(application) > allowance_in(application->budget);
}

static struct outcome refusal(const struct application *application, const struct step *step,
                              size_t allowance)
{
    struct memory_budget budget = application->budget;
    return step_exception(step, EXCEPTION_YARN,
                          "amrmproxy on this node has no memory for this call, and has applied "
                          "none of it: the application holds %zu MiB and may hold %zu MiB, as "
                          "the others hold %zu MiB of a memory_budget of %zu MiB",
                          state_size(application) / MIB, allowance / MIB,
                          budget.used_by_others / MIB, budget.total / MIB);
}

struct outcome memory_budget_reserve(const struct application *application, const struct step *step,
                                     size_t growth, size_t *reserved)
{
    size_t wanted = state_size(application) + growth;
    size_t allowance = allowance_in(application->budget);
    if (growth > 0 && wanted > allowance) {
        return refusal(application, step, allowance);
    }
    *reserved = wanted;
    return (struct outcome){0};
}

struct outcome memory_budget_check_call(const struct application *application,
                                        const struct step *step, size_t size)
{
    struct memory_budget budget = application->budget;
    size_t always = application->attempt.user ? ALWAYS_ALLOWED : ALWAYS_ALLOWED_UNVERIFIED;
    /* A call that cancels all of an application's rows is smaller than they are. */
    if (budget.total == 0 || size <= always || size <= memory_budget_used(application) ||
        state_size(application) + size <= room_in(budget)) {
        return (struct outcome){0};
    }
    return refusal(application, step, size_max(always, room_in(budget)));
}
