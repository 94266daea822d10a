/* In how many seeds each check was in force. A check that holds only because it had nothing to look
 * at does not count. */
#ifndef TESTS_SIMULATION_COVERAGE_H
#define TESTS_SIMULATION_COVERAGE_H

#include <stdbool.h>
#include <stdint.h>

enum check {
    CHECK_EXACT_ASKS,
    CHECK_EXACT_PLACED_ASKS,
    CHECK_NO_SURPLUS,
    CHECK_STRICT_RACKS,
    CHECK_COMPLETIONS,
    CHECK_NM_TOKENS,
    CHECK_INHERITANCE,
    CHECK_WEIGHTS,
    CHECK_SMALL_JOBS,
    CHECK_NO_VAIN_WAIT,
    CHECK_ROOM_IN_CORES,
    CHECK_ROOM_IN_GPUS,
    CHECK_STRICT_ROUTES,
    CHECK_REST,
    CHECK_UNMANAGED_AMS_LIVE,
    CHECK_RELEASES,
    CHECK_SLOW_RM,
    CHECK_NOTHING_LEFT,
    CHECK_HEARTBEATS,
    CHECK_RETRIES,
    CHECK_RULES,
    CHECK_TIERS_AND_LADDERS,
    CHECK_BLOCKED_DEMAND,
    CHECK_NEIGHBOURS,
    CHECK_ROLLED_TOKENS,
    CHECK_OLD_CONNECTION,
    CHECK_REQUESTS,
    CHECK_REJECTIONS,
    CHECK_UPDATES,
    CHECK_PREEMPTION,
    CHECK_SECOND_NODE,
    CHECK_JOURNAL_LOSS,
    CHECK_NODE_LOSS,
    CHECK_MONTH,
    CHECK_TAG_GANG, /* the first of those on gangs */
    CHECK_QUEUE_GANG,
    CHECK_REQUEST_GANG,
    CHECK_SHARED_GANG,
    CHECK_MIXED_GANG,
    CHECK_WIDE_GANG,
    CHECK_LATER_GANG,
    CHECK_GANG_RULES,
    CHECK_GANG_RESTART,
    CHECK_GANG_LOSSES,
    CHECK_GANG_DRAINS,
    CHECK_GANG_EXPIRY,
    CHECK_GANG_WITHOUT_ROOM,
    CHECK_GANG_RELEASES,
    CHECK_SOFT_GANG_WAITS,
    CHECK_SOFT_GANG_ENDS,
    CHECK_COMPETING_GANGS,
    CHECK_COUNT,
};

/* Bit N stands for check N. */
typedef uint64_t check_set;

struct coverage {
    uint64_t seeds[CHECK_COUNT];
};

void coverage_add(struct coverage *coverage, check_set in_force);
void coverage_print(const struct coverage *coverage);

/* Prints and counts the checks that are below their floors, which are for the default seeds. */
int coverage_shortfalls(const struct coverage *coverage);

#endif
