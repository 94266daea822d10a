#include "tests/simulation/coverage.h"

#include <inttypes.h>
#include <stdio.h>

/* Each floor is about two thirds of the count, so that it outlasts a change in the dice. */
static const struct {
    const char *name;
    uint64_t floor;
} checks[CHECK_COUNT] = {
    [CHECK_EXACT_ASKS] = {"exact asks", 1},
    [CHECK_EXACT_STEERED_ASKS] = {"exact asks, steered", 1},
    [CHECK_NO_SURPLUS] = {"no surplus", 1},
    [CHECK_STRICT_RACKS] = {"no surplus in a rack that the machine list lacks", 1},
    [CHECK_COMPLETIONS] = {"completions come once", 1},
    [CHECK_NM_TOKENS] = {"NM tokens come once", 1},
    [CHECK_INHERITANCE] = {"a new attempt inherits its containers", 1},
    [CHECK_WEIGHTS] = {"weights hold", 1},
    [CHECK_NO_VAIN_WAIT] = {"nothing waits in vain beside a full or dead sub-cluster", 1},
    [CHECK_STRICT_ROUTES] = {"strict asks go only where they can be served", 1},
    [CHECK_REST] = {"asks come to rest", 1},
    [CHECK_UNMANAGED_AMS_LIVE] = {"no sub-cluster is closed for good", 1},
    [CHECK_RELEASES] = {"releases arrive", 1},
    [CHECK_SLOW_RM] = {"a slow RM slows nobody", 1},
    [CHECK_NOTHING_LEFT] = {"no unmanaged AM is left behind", 1},
    [CHECK_HEARTBEATS] = {"no more heartbeats than the AM makes", 1},
    [CHECK_RETRIES] = {"retries back off, unchanged", 1},
    [CHECK_RULES] = {"required rules hold", 1},
    [CHECK_TIERS_AND_LADDERS] = {"tiers and ladders hold", 1},
    [CHECK_BLOCKED_DEMAND] = {"what the rules forbid is not asked for", 1},
    [CHECK_NEIGHBOURS] = {"applications on one node keep apart", 1},
    [CHECK_ROLLED_TOKENS] = {"rolled tokens are taken up", 1},
    [CHECK_OLD_CONNECTION] = {"a connection outlives ten key roll-overs", 1},
    [CHECK_REQUESTS] = {"grants have their SchedulingRequest's tags", 1},
    [CHECK_REJECTIONS] = {"a SchedulingRequest is rejected once", 1},
    [CHECK_UPDATES] = {"container updates are answered once", 1},
    [CHECK_PREEMPTION] = {"preemption warnings come once", 1},
    [CHECK_MONTH] = {"nothing piles up in a month", 1},
};

void coverage_add(struct coverage *coverage, check_set in_force)
{
    for (int check = 0; check < CHECK_COUNT; check++) {
        coverage->seeds[check] += in_force >> check & 1;
    }
}

void coverage_print(const struct coverage *coverage)
{
    puts("   seeds  in which the check was in force");
    for (int check = 0; check < CHECK_COUNT; check++) {
        printf("%8" PRIu64 "  %s\n", coverage->seeds[check], checks[check].name);
    }
}

int coverage_shortfalls(const struct coverage *coverage)
{
    int shortfalls = 0;
    for (int check = 0; check < CHECK_COUNT; check++) {
        if (coverage->seeds[check] < checks[check].floor) {
            printf("FAIL \"%s\" is below its floor of %" PRIu64 " seeds\n", checks[check].name,
                   checks[check].floor);
            shortfalls++;
        }
    }
    return shortfalls;
}
