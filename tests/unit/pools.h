/* RMs that serve one key by themselves, for tests of the core that take many heartbeats. */
#ifndef TESTS_UNIT_POOLS_H
#define TESTS_UNIT_POOLS_H

#include "tests/unit/fixture.h"

enum { PATIENCE_BEATS = 3, PLENTY = 1000, TEN_MINUTES = 600 };

/* An RM that serves one key. Its headroom need not be true. */
struct pool {
    int32_t room;
    int32_t headroom;
    int32_t pending;
    int32_t granted;
    int32_t changes; /* how often it was told a new count */
    int32_t cores;   /* in its headroom, if not as many as `headroom` */
    int32_t calls;
    int32_t most_pending;
};

extern const struct pool roomy_pool;

struct fixture *fixture_begin_rebalancing(void);

void pools_serve(struct fixture *fixture, struct pool *pools);

/* The first heartbeat carries the request. Returns how many containers the AM receives. */
size_t heartbeats(struct fixture *fixture, struct pool *pools, int count,
                  struct allocate_request request);

struct allocate_request any(int32_t containers);

/* Long enough for every RM to be called. */
void rms_show_headroom(struct fixture *fixture, struct pool *pools);

int32_t pending_in(const struct pool *pools);

#endif
