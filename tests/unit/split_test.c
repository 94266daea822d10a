/* The rules of docs/policies.md, over random federations and asks. */
#include <math.h>

#include "policies/split/split.h"
#include "tests/unit/check.h"

enum { WIDTH = 5, HOSTS = 8, RACKS = 4, KEYS = 3 };

/* The rows of a key: every host, every rack, an unknown name and ANY. The keys are interleaved. */
enum { UNKNOWN = HOSTS + RACKS, ANY, ROWS };

struct world {
    struct policy policy;
    struct split_view view;
    subcluster_set usable;
    subcluster_set owners[UNKNOWN];
    struct ask asks[ROWS * KEYS];
    const struct split_row *rows;
    struct error error;
};

static int below(uint64_t *seed, int limit)
{
    return (int)(check_random(seed) % (uint64_t)limit);
}

static const char *name_of(int row)
{
    return row == ANY ? "*" : arena_format(check_arena(), "%s%d", row < HOSTS ? "h" : "/r", row);
}

static void split_random_world(uint64_t seed, enum policy_kind kind, struct world *world)
{
    struct topology *topology = topology_create(&(struct hash_key){0});
    *world = (struct world){.policy = {.kind = kind, .alpha = below(&seed, 5) / 4.0}};
    struct split_view *view = &world->view;
    *view = (struct split_view){"root.q", &world->policy, topology, .home = below(&seed, WIDTH)};
    for (int s = 0; s < WIDTH; s++) {
        world->policy.weights[s] = below(&seed, 4);
        view->headroom_mb[s] = below(&seed, 3) * 1024;
        view->heard |= below(&seed, 2) ? subcluster_bit(s) : 0;
        view->active |= below(&seed, 4) ? subcluster_bit(s) : 0;
        world->usable |= world->policy.weights[s] > 0 ? view->active & subcluster_bit(s) : 0;
    }
    for (int host = 0; host < HOSTS; host++) {
        int rack = HOSTS + host % RACKS;
        int owner = below(&seed, WIDTH);
        topology_put_host(topology, name_of(host), name_of(rack), owner);
        world->owners[host] = subcluster_bit(owner);
        world->owners[rack] |= subcluster_bit(owner);
    }
    for (int i = 0; i < ROWS * KEYS; i++) {
        world->asks[i] = (struct ask){
            .priority = i % KEYS == 1,
            .execution_type = i % KEYS == 2 ? EXECUTION_OPPORTUNISTIC : EXECUTION_GUARANTEED,
            .resource_name = name_of(i / KEYS),
            .containers = below(&seed, i / KEYS == ANY ? 40 : 4),
            .relax_locality = below(&seed, 3) > 0,
        };
    }
    world->rows = split_asks(check_arena(), view, world->asks, ROWS * KEYS, &world->error);
    topology_destroy(topology);
}

static double expected_blend(const struct world *world, int s)
{
    subcluster_set heard = world->usable & world->view.heard;
    double weight = 0;
    double headroom = 0;
    FOR_EACH_SUBCLUSTER (t, world->usable) {
        weight += world->policy.weights[t];
        headroom += subcluster_in(t, heard) ? (double)world->view.headroom_mb[t] : 0;
    }
    double room = 1.0 / subcluster_count(world->usable);
    if (subcluster_in(s, heard) && headroom > 0) {
        room *= (double)world->view.headroom_mb[s] / headroom * subcluster_count(heard);
    }
    return world->policy.alpha * room +
           (1 - world->policy.alpha) * world->policy.weights[s] / weight;
}

/* The local demand of a relaxed key at `s`, or the limit of a strict one. */
static double expected_demand(const struct world *world, int key, int s)
{
    double hosts = 0;
    double racks = 0;
    bool strict = !world->asks[ANY * KEYS + key].relax_locality;
    for (int row = 0; row <= UNKNOWN; row++) {
        const struct ask *ask = &world->asks[row * KEYS + key];
        subcluster_set owners = row < UNKNOWN ? world->owners[row] : 0;
        bool serves = row < UNKNOWN ? subcluster_in(s, owners) : s == world->view.home;
        if (row < HOSTS) {
            hosts += serves ? ask->containers : 0;
        } else if (strict ? serves && ask->relax_locality : owners == subcluster_bit(s)) {
            racks += ask->containers;
        }
    }
    return strict ? hosts + racks : fmax(hosts, racks);
}

/* Returns the sub-clusters with a positive count. */
static subcluster_set check_any(const struct world *world, int key)
{
    const struct ask *ask = &world->asks[ANY * KEYS + key];
    const struct split_row *row = &world->rows[ANY * KEYS + key];
    double demand = 0;
    FOR_EACH_SUBCLUSTER (s, world->usable) {
        demand += expected_demand(world, key, s);
    }
    double local = fmin(ask->containers, demand);
    double rest = ask->relax_locality ? ask->containers - local : 0;
    int sum = 0;
    subcluster_set asked = 0;
    for (int s = 0; s < WIDTH; s++) {
        int count = split_count(row, ask, s);
        double share = 0;
        if (subcluster_in(s, world->usable)) {
            share = local * expected_demand(world, key, s) / fmax(demand, 1) +
                    rest * expected_blend(world, s);
        }
        CHECK_NEAR(count, share, 1 - 1e-9);
        sum += count;
        asked |= count > 0 ? subcluster_bit(s) : 0;
    }
    CHECK_INT(sum, local + rest);
    CHECK(ask->containers > 0 || (row->to & world->view.heard) == world->view.heard);
    return asked;
}

TEST(multicast_follows_owners_and_shares_each_key_by_itself)
{
    for (uint64_t seed = 1; seed <= 1500; seed++) {
        struct world world;
        split_random_world(seed, POLICY_LOCALITY_MULTICAST, &world);
        CHECK_INT(world.rows != NULL, world.usable != 0);
        for (int key = 0; world.rows != NULL && key < KEYS; key++) {
            subcluster_set asked = check_any(&world, key);
            for (int row = 0; row <= UNKNOWN; row++) {
                int i = row * KEYS + key;
                subcluster_set to = world.usable & (row < UNKNOWN ? world.owners[row] : UINT64_MAX);
                bool needs_any = row >= HOSTS && world.asks[i].containers > 0;
                CHECK_INT(world.rows[i].to, needs_any ? to & asked : to);
                CHECK(world.rows[i].counts == NULL);
            }
        }
    }
}

TEST(broadcast_and_home_copy_every_row)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct world world;
        split_random_world(seed, seed % 2 ? POLICY_BROADCAST : POLICY_HOME, &world);
        subcluster_set to = world.view.active & (seed % 2 ? UINT64_MAX : 1U << world.view.home);
        CHECK_INT(world.rows != NULL, to != 0);
        for (int i = 0; world.rows != NULL && i < ROWS * KEYS; i++) {
            CHECK(world.rows[i].to == to && world.rows[i].counts == NULL);
        }
    }
}

TEST(reject_names_the_queue)
{
    struct world world;
    split_random_world(1, POLICY_REJECT, &world);
    CHECK(world.rows == NULL);
    CHECK_CONTAINS(world.error.message, "root.q");
}

TEST(many_keys_of_one_container_follow_the_weights)
{
    enum { COUNT = 1000 };
    struct policy policy = {.weights = {5e307, 3e307, 1.2e308}}; /* whose sum is not finite */
    struct ask *asks = arena_alloc(check_arena(), COUNT, sizeof(*asks));
    for (int by_priority = 0; by_priority < 2; by_priority++) {
        for (int i = 0; i < COUNT; i++) {
            asks[i] = (struct ask){by_priority ? i : 0, by_priority ? 0 : i, .resource_name = "*",
                                   .containers = 1, .relax_locality = true};
        }
        struct split_view view = {.policy = &policy, .active = 7, .salt = 12345};
        const struct split_row *rows =
            split_asks(check_arena(), &view, asks, COUNT, &(struct error){0});
        int totals[3] = {0};
        for (int i = 0; i < COUNT; i++) {
            totals[subcluster_next(rows[i].to, 0)]++;
        }
        CHECK_NEAR(totals[0], 250, 5);
        CHECK_NEAR(totals[1], 150, 5);
    }
}
