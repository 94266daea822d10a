#include "proxy/apps/counters.h"

const double counters_latency_bounds[LATENCY_BOUND_COUNT] = {
    0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5,
};

void counters_note_am_call(struct counters *counters, enum method method,
                           const struct outcome *outcome, uint64_t nanoseconds)
{
    if (outcome == NULL) {
        counters->am_calls[method][CALL_ABANDONED]++;
        return;
    }
    counters->am_calls[method][outcome->exception == NULL ? CALL_OK : CALL_EXCEPTION]++;
    if (method == METHOD_ALLOCATE) {
        double seconds = (double)nanoseconds / 1e9;
        size_t bucket = 0;
        while (bucket < LATENCY_BOUND_COUNT && seconds > counters_latency_bounds[bucket]) {
            bucket++;
        }
        counters->latencies[bucket]++;
        counters->latency_seconds += seconds;
    }
}

void counters_note_step(struct counters *counters, const struct event *event,
                        const struct update *update)
{
    if (event->kind == EVENT_RM_REPLY) {
        counters->rm_failures[event->subcluster] += event->outcome.exception != NULL;
        counters->granted[event->subcluster] += update->tally.granted;
        counters->lost_uams[event->subcluster] += update->tally.lost_uams;
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        const struct rm_call *call = &update->calls.items[i];
        counters->rm_calls[call->subcluster][call->method]++;
    }
    for (int kind = 0; kind < REFUSAL_KIND_COUNT; kind++) {
        counters->refused[kind] += update->tally.refused[kind];
    }
    counters->surplus += update->tally.surplus;
    counters->moved += update->tally.moved;
    counters->gang_timeouts += update->tally.gang_timeouts;
    counters->given_back += update->tally.given_back;
}
