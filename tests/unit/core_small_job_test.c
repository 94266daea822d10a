/* Small jobs that stay in one sub-cluster. */
#include "tests/unit/pools.h"

static struct fixture *fixture_begin_small_jobs(int32_t containers)
{
    struct policy policy = fixture_policy();
    policy.small_job_containers = containers;
    struct fixture *fixture = fixture_begin_joined(policy);
    fixture->view.timing.rebalance_after = (int64_t)PATIENCE_BEATS * FIXTURE_HEARTBEAT;
    return fixture;
}

static int subclusters_used(const struct pool *pools)
{
    return (pools[HOME].granted > 0) + (pools[EAST].granted > 0) + (pools[WEST].granted > 0);
}

TEST(a_small_job_stays_in_one_subcluster_until_it_grows)
{
    struct fixture *fixture = fixture_begin_small_jobs(20);
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};

    CHECK_INT(heartbeats(fixture, pools, 2, any(12)), 12);
    CHECK_INT(heartbeats(fixture, pools, 2, any(8)), 8);
    CHECK_INT(subclusters_used(pools), 1);

    CHECK_INT(heartbeats(fixture, pools, 2, any(80)), 80);
    CHECK_INT(subclusters_used(pools), 3);
    fixture_end(fixture);
}

TEST(a_small_job_takes_one_more_subcluster_when_its_own_is_full)
{
    struct fixture *fixture = fixture_begin_small_jobs(20);
    struct pool pools[FIXTURE_RMS] = {roomy_pool, roomy_pool, roomy_pool};
    heartbeats(fixture, pools, 2, any(1));
    for (int s = 0; s < FIXTURE_RMS; s++) {
        pools[s].room = pools[s].granted > 0 ? 0 : PLENTY;
    }

    CHECK_INT(heartbeats(fixture, pools, 2 * PATIENCE_BEATS, any(12)), 12);

    CHECK_INT(subclusters_used(pools), 2);
    fixture_end(fixture);
}
