#include "tests/unit/pools.h"

const struct pool roomy_pool = {.room = PLENTY, .headroom = PLENTY};

struct fixture *fixture_begin_rebalancing(void)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->view.timing.rebalance_after = (int64_t)PATIENCE_BEATS * FIXTURE_HEARTBEAT;
    fixture->view.generation++;
    return fixture;
}

static void pool_serves(struct fixture *fixture, int subcluster, struct pool *pool)
{
    int32_t count = count_of(rm_hears(fixture, subcluster), "*");
    if (count != NO_ROW) {
        pool->changes += count != pool->pending;
        pool->pending = count;
        pool->most_pending = count > pool->most_pending ? count : pool->most_pending;
    }
    pool->calls++;
    struct allocate_response response = {
        .has_headroom = true,
        .headroom = {(int64_t)pool->headroom * 1024, pool->cores ? pool->cores : pool->headroom}};
    for (; pool->pending > 0 && pool->room > 0; pool->pending--, pool->room--) {
        *ARRAY_PUSH(check_arena(), response.allocated) =
            grant(fixture, subcluster, ++pool->granted);
    }
    response.cluster_nodes = 2;
    rm_replies(fixture, subcluster, response);
}

void pools_serve(struct fixture *fixture, struct pool *pools)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        if (fixture->calling[s] && fixture->calls[s].method == METHOD_ALLOCATE) {
            pool_serves(fixture, s, &pools[s]);
        }
    }
}

size_t heartbeats(struct fixture *fixture, struct pool *pools, int count,
                  struct allocate_request request)
{
    enum { ROUNDS_OF_CALLS = 3 };
    size_t received = 0;
    for (int beat = 0; beat < count; beat++) {
        am_allocates(fixture, beat == 0 ? request : REQUEST(0));
        for (int round = 0; round < ROUNDS_OF_CALLS; round++) {
            pools_serve(fixture, pools);
            time_passes(fixture, 1);
        }
        received += am_hears(fixture).allocated.count;
    }
    return received;
}

struct allocate_request any(int32_t containers)
{
    struct allocate_request request = {0};
    *ARRAY_PUSH(check_arena(), request.asks) = row("*", containers);
    return request;
}

void rms_show_headroom(struct fixture *fixture, struct pool *pools)
{
    heartbeats(fixture, pools, 16, REQUEST(0));
}

int32_t pending_in(const struct pool *pools)
{
    return pools[HOME].pending + pools[EAST].pending + pools[WEST].pending;
}
