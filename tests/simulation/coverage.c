#include "tests/simulation/coverage.h"

#include <inttypes.h>
#include <stdio.h>

/* A floor is well below its count, so that it outlasts a change in the random numbers. */
static const struct {
    const char *name;
    uint64_t floor;
} checks[CHECK_COUNT] = {
    [CHECK_EXACT_ASKS] = {"exact asks", 460},
    [CHECK_EXACT_PLACED_ASKS] = {"exact asks, steered", 180},
    [CHECK_NO_SURPLUS] = {"no surplus", 1310},
    [CHECK_STRICT_RACKS] = {"no surplus in a rack that the machine list lacks", 90},
    [CHECK_COMPLETIONS] = {"completions come once", 710},
    [CHECK_NM_TOKENS] = {"NM tokens come once", 1310},
    [CHECK_INHERITANCE] = {"a new attempt inherits its containers", 50},
    [CHECK_WEIGHTS] = {"weights hold", 140},
    [CHECK_SMALL_JOBS] = {"a small job stays in one sub-cluster", 40},
    [CHECK_NO_VAIN_WAIT] = {"nothing waits in vain beside a full or dead sub-cluster", 480},
    [CHECK_ROOM_IN_CORES] = {"an ask does not wait where cores are lacking", 20},
    [CHECK_ROOM_IN_GPUS] = {"an ask does not wait where GPUs are lacking", 20},
    [CHECK_STRICT_ROUTES] = {"strict asks go only where they can be served", 190},
    [CHECK_REST] = {"asks come to rest", 13},
    [CHECK_UNMANAGED_AMS_LIVE] = {"no sub-cluster is closed for good", 520},
    [CHECK_RELEASES] = {"releases arrive", 640},
    [CHECK_SLOW_RM] = {"a slow RM slows nobody", 810},
    [CHECK_NOTHING_LEFT] = {"no unmanaged AM is left behind", 1130},
    [CHECK_HEARTBEATS] = {"no more heartbeats than the AM makes", 1330},
    [CHECK_RETRIES] = {"retries back off, unchanged", 340},
    [CHECK_RULES] = {"required rules hold", 200},
    [CHECK_TIERS_AND_LADDERS] = {"tiers and ladders hold", 120},
    [CHECK_BLOCKED_DEMAND] = {"what the rules forbid is not asked for", 90},
    [CHECK_NEIGHBOURS] = {"applications on one node keep apart", 140},
    [CHECK_ROLLED_TOKENS] = {"rolled tokens are taken up", 270},
    [CHECK_OLD_CONNECTION] = {"a connection outlives ten key roll-overs", 60},
    [CHECK_REQUESTS] = {"grants have their SchedulingRequest's tags", 200},
    [CHECK_REJECTIONS] = {"a SchedulingRequest is rejected once", 10},
    [CHECK_UPDATES] = {"container updates are answered once", 200},
    [CHECK_PREEMPTION] = {"preemption warnings come once", 20},
    [CHECK_SECOND_NODE] = {"an attempt on another node keeps the secondaries", 130},
    [CHECK_JOURNAL_LOSS] = {"a lost journal costs no container and no secondary", 80},
    [CHECK_NODE_LOSS] = {"a lost node costs no secondary", 70},
    [CHECK_MONTH] = {"nothing piles up in a month", 2},
    [CHECK_TAG_GANG] = {"a tag's gang comes whole", 460},
    [CHECK_QUEUE_GANG] = {"a queue's gang comes whole", 300},
    [CHECK_REQUEST_GANG] = {"a request's gang comes whole", 280},
    [CHECK_SHARED_GANG] = {"a gang of several requests comes whole", 350},
    [CHECK_MIXED_GANG] = {"a gang of several sizes comes whole", 570},
    [CHECK_WIDE_GANG] = {"a gang from several sub-clusters comes whole", 570},
    [CHECK_LATER_GANG] = {"a later attempt's gang comes whole", 290},
    [CHECK_GANG_RULES] = {"a gang keeps to required rules or tiers", 150},
    [CHECK_GANG_RESTART] = {"a gang holds containers through a restart of the daemon", 35},
    [CHECK_GANG_LOSSES] = {"a gang replaces a container that has ended", 14},
    [CHECK_GANG_DRAINS] = {"a gang replaces a container in a drain", 10},
    [CHECK_GANG_EXPIRY] = {"a gang gives back before the RM's expiry", 22},
    [CHECK_GANG_WITHOUT_ROOM] = {"a gang without room holds and asks for nothing", 6},
    [CHECK_GANG_RELEASES] = {"what a gang gives back is released", 720},
    [CHECK_SOFT_GANG_WAITS] = {"a soft gang comes whole before its timeout", 240},
    [CHECK_SOFT_GANG_ENDS] = {"a soft gang ends at its timeout", 210},
    [CHECK_COMPETING_GANGS] = {"competing gangs all finish", 430},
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
