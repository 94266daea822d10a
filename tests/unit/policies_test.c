/* Rounding, the topology and the choice of a policy by queue. */
#include <math.h>
#include <string.h>

#include "policies/queues.h"
#include "policies/split/rounding.h"
#include "tests/unit/check.h"

static double random_fraction(uint64_t *seed)
{
    return (double)(check_random(seed) >> 11) * 0x1p-53;
}

TEST(rounding_keeps_the_total_and_moves_no_share_by_one_or_more)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        subcluster_set over = check_random(&seed) | 1;
        int32_t total = (int32_t)(check_random(&seed) >> (33 + round % 31));
        struct policy policy = {.weights = {1}};
        for (int s = 1; s < MAX_SUBCLUSTERS; s++) {
            policy.weights[s] = (double)(check_random(&seed) % 4);
        }
        struct blend shares;
        policy_blend(&policy, over, 0, NULL, &shares);
        FOR_EACH_SUBCLUSTER (s, over) {
            shares.parts[s] *= total;
        }
        double offsets[] = {0, nextafter(1, 0), random_fraction(&seed)};
        int32_t counts[MAX_SUBCLUSTERS];
        rounding_split(over, shares.parts, total, offsets[round % 3], counts);
        int64_t sum = 0;
        FOR_EACH_SUBCLUSTER (s, over) {
            CHECK(counts[s] == floor(shares.parts[s]) || counts[s] == ceil(shares.parts[s]));
            sum += counts[s];
        }
        CHECK_INT(sum, total);
    }
}

static void adjust_one_by_one(int width, const double *goals, int32_t total, int32_t *counts)
{
    for (int s = 0; s < width; s++) {
        total -= counts[s];
    }
    for (int step = total > 0 ? 1 : -1; total != 0; total -= step) {
        int best = 0;
        double widest = -INFINITY;
        for (int s = 0; s < width; s++) {
            if (counts[s] + step >= 0 && step * (goals[s] - counts[s]) > widest) {
                widest = step * (goals[s] - counts[s]);
                best = s;
            }
        }
        counts[best] += step;
    }
}

TEST(adjusting_equals_moving_one_container_at_a_time)
{
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        int width = 1 + round % 8;
        double goals[8];
        int32_t counts[8] = {0};
        int32_t expected[8] = {0};
        for (int s = 0; s < width; s++) {
            goals[s] = (double)(check_random(&seed) % 1200) / 4 - 100;
            counts[s] = expected[s] = (int32_t)(check_random(&seed) % 100);
        }
        int32_t total = (int32_t)(check_random(&seed) % 600);
        rounding_adjust(subcluster_bit(width) - 1, goals, total, counts);
        adjust_one_by_one(width, goals, total, expected);
        CHECK(memcmp(counts, expected, sizeof(counts)) == 0);
    }
}

TEST(adjusting_reaches_the_largest_count_and_comes_back)
{
    double goals[] = {1500000000, -5, 647483647};
    int32_t counts[3] = {0};
    rounding_adjust(7, goals, INT32_MAX - 7, counts);
    CHECK_INT(counts[1], 0);
    CHECK_NEAR(counts[0], 1500000000, 4);
    rounding_adjust(7, goals, 0, counts);
    CHECK(counts[0] == 0 && counts[2] == 0);
}

TEST(a_rack_is_owned_by_those_with_hosts_in_it_however_hosts_move)
{
    enum { HOSTS = 200, RACKS = 80 };
    int racks[HOSTS] = {0}; /* 0 for none */
    int owners[HOSTS] = {0};
    uint64_t seed = 3;
    struct arena *arena = check_arena();
    struct topology *topology = topology_create(&(struct hash_key){0});
    for (int round = 0; round < 4000; round++) {
        int host = (int)(check_random(&seed) % HOSTS);
        int left = racks[host];
        racks[host] = (int)(check_random(&seed) % RACKS);
        owners[host] = (int)(check_random(&seed) % 4) * 21;
        topology_put_host(topology, arena_format(arena, "Worker-Node%d", host),
                          racks[host] ? arena_format(arena, "/Rack%d", racks[host]) : NULL,
                          owners[host]);

        CHECK(topology_locate(topology, arena_format(arena, "wORKER-nODE%d", host)).owners ==
              subcluster_bit(owners[host]));
        int rack = round % 2 ? left : racks[host];
        subcluster_set expected = 0;
        for (int h = 0; rack != 0 && h < HOSTS; h++) {
            expected |= racks[h] == rack ? subcluster_bit(owners[h]) : 0;
        }
        struct location location = topology_locate(topology, arena_format(arena, "/RACK%d", rack));
        CHECK(location.owners == expected);
        CHECK_INT(location.kind, expected ? LOCATION_RACK : LOCATION_UNKNOWN);
    }
    topology_destroy(topology);
}

static bool add_queue(struct queues *queues, const char *queue, double alpha)
{
    return queues_add(queues, queue, &(struct policy){.alpha = alpha}, &(struct error){0});
}

TEST(a_queue_takes_its_own_policy_then_a_parents_then_that_of_every_queue)
{
    struct queues *queues = queues_create();
    CHECK_NEAR(queues_find(queues, "a")->weights[MAX_SUBCLUSTERS - 1], 1, 0);
    CHECK(add_queue(queues, "*", 0.1) && add_queue(queues, "root.a", 0.2));
    CHECK(add_queue(queues, "a.b", 0.3));
    CHECK_NEAR(queues_find(queues, "a")->alpha, 0.2, 0);
    CHECK_NEAR(queues_find(queues, "root.a.b.c")->alpha, 0.3, 0);
    CHECK_NEAR(queues_find(queues, "root.a.bc")->alpha, 0.2, 0);
    CHECK_NEAR(queues_find(queues, "root.ab")->alpha, 0.1, 0);
    CHECK(add_queue(queues, "root", 0.4));
    CHECK_NEAR(queues_find(queues, "ab")->alpha, 0.4, 0);
    CHECK(!add_queue(queues, "a", 0) && !add_queue(queues, "a.*", 0) && !add_queue(queues, "", 0));
    queues_destroy(queues);
}
