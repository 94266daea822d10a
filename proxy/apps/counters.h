/* What the daemon has counted since its start. A zeroed struct has counted nothing. */
#ifndef PROXY_APPS_COUNTERS_H
#define PROXY_APPS_COUNTERS_H

#include "policies/subclusters.h"
#include "proxy/core/step/event.h"

enum call_result { CALL_OK, CALL_EXCEPTION, CALL_ABANDONED, CALL_RESULT_COUNT };

enum { LATENCY_BOUND_COUNT = 12 };

/* In seconds, rising. */
extern const double counters_latency_bounds[LATENCY_BOUND_COUNT];

struct counters {
    int64_t am_calls[METHOD_COUNT][CALL_RESULT_COUNT];

    /* Answered allocate calls, each under the first bound that it kept, or behind the last. */
    int64_t latencies[LATENCY_BOUND_COUNT + 1];
    double latency_seconds;

    int64_t rm_calls[MAX_SUBCLUSTERS][METHOD_COUNT];
    int64_t rm_failures[MAX_SUBCLUSTERS];
    int64_t granted[MAX_SUBCLUSTERS];
    int64_t lost_uams[MAX_SUBCLUSTERS];
    int64_t surplus;
    int64_t moved;
    int64_t gang_timeouts;
    int64_t given_back;
    int64_t refused[REFUSAL_KIND_COUNT];

    size_t memory_used;   /* by the applications now, in bytes */
    size_t memory_budget; /* when they were last listed */
};

/* `outcome` is NULL for a call that got no answer. */
void counters_note_am_call(struct counters *counters, enum method method,
                           const struct outcome *outcome, uint64_t nanoseconds);

void counters_note_step(struct counters *counters, const struct event *event,
                        const struct update *update);

#endif
