#include "proxy/federation/node_list_refresh.h"

#include <malloc.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"

enum {
    WANTED_FOR_MS = 10 * 1000,
    SHORTEST_INTERVAL_MS = 1000,
    INTERVAL_MS_PER_NODE = 5, /* so an RM lists at most some 200 nodes a second for one daemon */
    FRESH_PERCENT = 150,      /* of an interval, so that a listing outlasts the jitter */
    LIFE_IN_INTERVALS = 3,
    /* Not every change shows in an RM's replies, so listings that nobody urges are renewed too. */
    FIRST_LULL_MS = 4 * 1000,
    LONGEST_LULL_MS = 16 * 1000,
    ANSWER_PATIENCE_MS = 2000,
    LONGEST_RETRY_MS = 8 * 1000,
    REFRESH_TIMEOUT_MS = 3000,
};

struct schedule {
    uint64_t soonest_at; /* for a fetch that is urgent */
    uint64_t latest_at;  /* for one that is not */
    uint64_t answer_by;  /* 0 while no fetch is awaited */
    uint64_t fresh_until;
    uint64_t keep_until;
    uint32_t interval;
    uint32_t lull;
};

struct refresh {
    struct refresh *prev, *next;
    subcluster_set awaited;
    uint64_t deadline;
    struct store_done done;
};

struct node_list_refresh {
    struct nodes *nodes;
    struct inventory *inventory;
    uv_timer_t timer;
    subcluster_set due; /* until the fetch has ended */
    subcluster_set held;
    struct refresh *refreshes; /* the oldest first */
    struct schedule schedules[MAX_SUBCLUSTERS];
};

struct node_list_refresh *node_list_refresh_create(uv_loop_t *loop, struct nodes *nodes,
                                                   struct inventory *inventory)
{
    struct node_list_refresh *node_lists = alloc_zeroed(1, sizeof(*node_lists));
    node_lists->nodes = nodes;
    node_lists->inventory = inventory;
    uv_timer_init(loop, &node_lists->timer);
    node_lists->timer.data = node_lists;
    return node_lists;
}

static void end_refresh(struct node_list_refresh *node_lists, struct refresh *refresh,
                        enum store_status status)
{
    DL_DELETE(node_lists->refreshes, refresh);
    FOR_EACH_SUBCLUSTER (s, refresh->awaited) {
        inventory_expire(node_lists->inventory, s);
    }
    store_finish(refresh->done,
                 &(struct store_result){.status = status, .message = "the daemon is stopping"});
    free(refresh);
}

/* True if the time has come. If not, `next` is brought forward to it. */
static bool has_come(uint64_t time, uint64_t now, uint64_t *next)
{
    *next = now < time ? MIN(*next, time) : *next;
    return now >= time;
}

/* Does what is due for one sub-cluster, and brings `next` forward to when there is more to do. */
static void tend(struct node_list_refresh *node_lists, int s, uint64_t now, uint64_t *next)
{
    struct schedule *schedule = &node_lists->schedules[s];
    if (subcluster_in(s, node_lists->due) && schedule->answer_by == 0 &&
        has_come(schedule->soonest_at, now, next)) {
        schedule->answer_by = MAX(now + ANSWER_PATIENCE_MS, schedule->fresh_until);
        nodes_fetch(node_lists->nodes, subcluster_bit(s));
    }
    if (has_come(schedule->fresh_until, now, next)) {
        inventory_age(node_lists->inventory, s);
    }
    bool unwanted = has_come(schedule->keep_until, now, next);
    if (unwanted || (schedule->answer_by != 0 && has_come(schedule->answer_by, now, next))) {
        inventory_expire(node_lists->inventory, s);
    }
    if (unwanted && node_lists->refreshes == NULL) {
        inventory_forget(node_lists->inventory, s);
        node_lists->held &= ~subcluster_bit(s);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct node_list_refresh *node_lists = timer->data;
    uint64_t now = uv_now(timer->loop);
    struct refresh *refresh;
    struct refresh *following;
    DL_FOREACH_SAFE (node_lists->refreshes, refresh, following) {
        if (refresh->awaited == 0 || now >= refresh->deadline) {
            end_refresh(node_lists, refresh, STORE_OK);
        }
    }
    subcluster_set held = node_lists->held;
    uint64_t next = node_lists->refreshes ? node_lists->refreshes->deadline : UINT64_MAX;
    FOR_EACH_SUBCLUSTER (s, node_lists->due | held) {
        tend(node_lists, s, now, &next);
    }
    if (next != UINT64_MAX) {
        uv_timer_start(timer, on_timer, next - now, 0);
    }
    if (held != 0 && node_lists->held == 0) {
        malloc_trim(0);
    }
}

static void look_soon(struct node_list_refresh *node_lists)
{
    uv_timer_start(&node_lists->timer, on_timer, 0, 0);
}

void node_list_refresh_want(struct node_list_refresh *node_lists, subcluster_set subclusters,
                            subcluster_set urgent)
{
    uint64_t now = uv_now(node_lists->timer.loop);
    subcluster_set due = subclusters & (urgent | ~inventory_current(node_lists->inventory));
    FOR_EACH_SUBCLUSTER (s, subclusters) {
        struct schedule *schedule = &node_lists->schedules[s];
        schedule->keep_until = MAX(schedule->keep_until, now + WANTED_FOR_MS);
        schedule->lull = subcluster_in(s, urgent) ? 0 : schedule->lull;
        due |= now >= schedule->latest_at ? subcluster_bit(s) : 0;
    }
    if (due & ~node_lists->due) {
        node_lists->due |= due;
        look_soon(node_lists);
    }
}

void node_list_refresh_refresh(struct node_list_refresh *node_lists, subcluster_set subclusters,
                               bool paced, struct store_done done)
{
    FOR_EACH_SUBCLUSTER (s, paced ? subclusters : 0) {
        if (uv_now(node_lists->timer.loop) < node_lists->schedules[s].soonest_at) {
            subclusters &= ~subcluster_bit(s);
        }
    }
    struct refresh *refresh = alloc_zeroed(1, sizeof(*refresh));
    refresh->awaited = subclusters;
    refresh->deadline = uv_now(node_lists->timer.loop) + REFRESH_TIMEOUT_MS;
    refresh->done = done;
    DL_APPEND(node_lists->refreshes, refresh);
    nodes_fetch(node_lists->nodes, subclusters);
    look_soon(node_lists);
}

static uint32_t jittered(uint32_t pause)
{
    return pause * 3 / 4 + randombytes_uniform(pause / 2);
}

bool node_list_refresh_take(struct node_list_refresh *node_lists, int subcluster,
                            const struct node_listing *listing)
{
    struct schedule *schedule = &node_lists->schedules[subcluster];
    uint64_t now = uv_now(node_lists->timer.loop);
    bool relabelled = false;
    if (listing != NULL) {
        relabelled = inventory_put(node_lists->inventory, subcluster, listing->nodes);
        node_lists->held |= subcluster_bit(subcluster);
        schedule->interval = MAX(SHORTEST_INTERVAL_MS, listing->nodes.count * INTERVAL_MS_PER_NODE);
        schedule->fresh_until = now + (uint64_t)schedule->interval * FRESH_PERCENT / 100;
        schedule->keep_until =
            MAX(schedule->keep_until, now + (uint64_t)LIFE_IN_INTERVALS * schedule->interval);
    } else {
        inventory_expire(node_lists->inventory, subcluster);
        schedule->interval =
            MIN(MAX(2 * schedule->interval, SHORTEST_INTERVAL_MS), LONGEST_RETRY_MS);
    }
    node_lists->due &= ~subcluster_bit(subcluster);
    schedule->answer_by = 0;
    schedule->lull = MIN(MAX(2 * schedule->lull, FIRST_LULL_MS), LONGEST_LULL_MS);
    schedule->soonest_at = now + jittered(schedule->interval);
    schedule->latest_at = now + jittered(MAX(schedule->lull, schedule->interval));
    for (struct refresh *refresh = node_lists->refreshes; refresh != NULL;
         refresh = refresh->next) {
        refresh->awaited &= ~subcluster_bit(subcluster);
    }
    look_soon(node_lists);
    return relabelled;
}

void node_list_refresh_destroy(struct node_list_refresh *node_lists)
{
    struct refresh *refresh;
    struct refresh *following;
    DL_FOREACH_SAFE (node_lists->refreshes, refresh, following) {
        end_refresh(node_lists, refresh, STORE_FAILED);
    }
    uv_close((uv_handle_t *)&node_lists->timer, handle_free_owner);
}
