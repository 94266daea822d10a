#include "proxy/federation/node_list_refresh.h"

#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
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
    struct channel *channel; /* of the fetch in flight */
    uint64_t listed_at;      /* 0 before the first listing */
    uint64_t soonest_at;     /* for a fetch that is urgent */
    uint64_t latest_at;      /* for one that is not */
    uint64_t answer_by;      /* 0 while no fetch is awaited */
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
    const struct transport *transport;
    struct inventory *inventory;
    node_list_callback *callback;
    void *context;
    uv_timer_t timer;
    subcluster_set due; /* until the fetch has ended */
    subcluster_set in_flight;
    subcluster_set held;
    struct refresh *refreshes; /* the oldest first */
    struct schedule schedules[MAX_SUBCLUSTERS];
};

struct node_list_refresh *node_list_refresh_create(const struct transport *transport,
                                                   struct inventory *inventory,
                                                   node_list_callback *callback, void *context)
{
    struct node_list_refresh *lists = alloc_zeroed(1, sizeof(*lists));
    lists->transport = transport;
    lists->inventory = inventory;
    lists->callback = callback;
    lists->context = context;
    uv_timer_init(transport->loop, &lists->timer);
    lists->timer.data = lists;
    return lists;
}

static void on_reply(void *context, int subcluster, const struct outcome *outcome);

static void fetch(struct node_list_refresh *lists, subcluster_set subclusters)
{
    FOR_EACH_SUBCLUSTER (s, subclusters & ~lists->in_flight) {
        lists->in_flight |= subcluster_bit(s);
        lists->schedules[s].channel = channel_create(lists->transport, s, on_reply, lists);
        channel_call(lists->schedules[s].channel,
                     &(struct rm_call){.subcluster = s, .method = METHOD_NODES});
    }
}

static void end_refresh(struct node_list_refresh *lists, struct refresh *refresh,
                        enum store_status status)
{
    DL_DELETE(lists->refreshes, refresh);
    FOR_EACH_SUBCLUSTER (s, refresh->awaited) {
        inventory_expire(lists->inventory, s);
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
static void tend(struct node_list_refresh *lists, int s, uint64_t now, uint64_t *next)
{
    struct schedule *schedule = &lists->schedules[s];
    if (subcluster_in(s, lists->due) && schedule->answer_by == 0 &&
        has_come(schedule->soonest_at, now, next)) {
        schedule->answer_by = MAX(now + ANSWER_PATIENCE_MS, schedule->fresh_until);
        fetch(lists, subcluster_bit(s));
    }
    if (has_come(schedule->fresh_until, now, next)) {
        inventory_age(lists->inventory, s);
    }
    bool unwanted = has_come(schedule->keep_until, now, next);
    if (unwanted || (schedule->answer_by != 0 && has_come(schedule->answer_by, now, next))) {
        inventory_expire(lists->inventory, s);
    }
    if (unwanted && lists->refreshes == NULL) {
        inventory_forget(lists->inventory, s);
        lists->held &= ~subcluster_bit(s);
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct node_list_refresh *lists = timer->data;
    uint64_t now = uv_now(timer->loop);
    struct refresh *refresh;
    struct refresh *following;
    DL_FOREACH_SAFE (lists->refreshes, refresh, following) {
        if (refresh->awaited == 0 || now >= refresh->deadline) {
            end_refresh(lists, refresh, STORE_OK);
        }
    }
    subcluster_set held = lists->held;
    uint64_t next = lists->refreshes ? lists->refreshes->deadline : UINT64_MAX;
    FOR_EACH_SUBCLUSTER (s, lists->due | held) {
        tend(lists, s, now, &next);
    }
    if (next != UINT64_MAX) {
        uv_timer_start(timer, on_timer, next - now, 0);
    }
    if (held != 0 && lists->held == 0) {
        alloc_trim();
    }
}

static void look_soon(struct node_list_refresh *lists)
{
    uv_timer_start(&lists->timer, on_timer, 0, 0);
}

void node_list_refresh_want(struct node_list_refresh *lists, subcluster_set subclusters,
                            subcluster_set urgent)
{
    uint64_t now = uv_now(lists->timer.loop);
    subcluster_set due = subclusters & (urgent | ~inventory_current(lists->inventory));
    FOR_EACH_SUBCLUSTER (s, subclusters) {
        struct schedule *schedule = &lists->schedules[s];
        schedule->keep_until = MAX(schedule->keep_until, now + WANTED_FOR_MS);
        schedule->lull = subcluster_in(s, urgent) ? 0 : schedule->lull;
        due |= now >= schedule->latest_at ? subcluster_bit(s) : 0;
    }
    if (due & ~lists->due) {
        lists->due |= due;
        look_soon(lists);
    }
}

void node_list_refresh_now(struct node_list_refresh *lists, bool paced, struct store_done done)
{
    subcluster_set subclusters = lists->transport->view->members;
    FOR_EACH_SUBCLUSTER (s, paced ? subclusters : 0) {
        if (uv_now(lists->timer.loop) < lists->schedules[s].soonest_at) {
            subclusters &= ~subcluster_bit(s);
        }
    }
    struct refresh *refresh = alloc_zeroed(1, sizeof(*refresh));
    refresh->awaited = subclusters;
    refresh->deadline = uv_now(lists->timer.loop) + REFRESH_TIMEOUT_MS;
    refresh->done = done;
    DL_APPEND(lists->refreshes, refresh);
    fetch(lists, subclusters);
    look_soon(lists);
}

subcluster_set node_list_refresh_older_than(struct node_list_refresh *lists, uint64_t age_ms)
{
    subcluster_set old = 0;
    FOR_EACH_SUBCLUSTER (s, lists->transport->view->members) {
        uint64_t listed_at = lists->schedules[s].listed_at;
        old |= listed_at == 0 || uv_now(lists->timer.loop) - listed_at >= age_ms ? subcluster_bit(s)
                                                                                 : 0;
    }
    fetch(lists, old);
    return old;
}

bool node_list_refresh_is_fetching(const struct node_list_refresh *lists)
{
    return lists->in_flight != 0;
}

static uint32_t jittered(uint32_t pause)
{
    return pause * 3 / 4 + randombytes_uniform(pause / 2);
}

/* Returns true if the labels have changed. */
static bool take_listing(struct node_list_refresh *lists, int subcluster,
                         const struct node_listing *listing)
{
    struct schedule *schedule = &lists->schedules[subcluster];
    uint64_t now = uv_now(lists->timer.loop);
    bool relabelled = false;
    if (listing != NULL) {
        relabelled = inventory_put(lists->inventory, subcluster, listing->nodes);
        lists->held |= subcluster_bit(subcluster);
        schedule->listed_at = now;
        schedule->interval = MAX(SHORTEST_INTERVAL_MS, listing->nodes.count * INTERVAL_MS_PER_NODE);
        schedule->fresh_until = now + (uint64_t)schedule->interval * FRESH_PERCENT / 100;
        schedule->keep_until =
            MAX(schedule->keep_until, now + (uint64_t)LIFE_IN_INTERVALS * schedule->interval);
    } else {
        inventory_expire(lists->inventory, subcluster);
        schedule->interval =
            MIN(MAX(2 * schedule->interval, SHORTEST_INTERVAL_MS), LONGEST_RETRY_MS);
    }
    lists->due &= ~subcluster_bit(subcluster);
    schedule->answer_by = 0;
    schedule->lull = MIN(MAX(2 * schedule->lull, FIRST_LULL_MS), LONGEST_LULL_MS);
    schedule->soonest_at = now + jittered(schedule->interval);
    schedule->latest_at = now + jittered(MAX(schedule->lull, schedule->interval));
    for (struct refresh *refresh = lists->refreshes; refresh != NULL; refresh = refresh->next) {
        refresh->awaited &= ~subcluster_bit(subcluster);
    }
    look_soon(lists);
    return relabelled;
}

static void on_reply(void *context, int subcluster, const struct outcome *outcome)
{
    struct node_list_refresh *lists = context;
    struct channel *channel = lists->schedules[subcluster].channel;
    lists->in_flight &= ~subcluster_bit(subcluster);
    struct arena arena = {0};
    struct node_listing decoded;
    bool ok =
        outcome->exception == NULL && codec_decode_node_listing(&arena, outcome->result, &decoded);
    if (!ok) {
        log_event(lists->transport->log, LOG_LEVEL_WARNING, "nodes_unlisted", "%s: %.300s",
                  lists->transport->view->subclusters->names[subcluster],
                  outcome->exception ? outcome->message : "its listing is malformed or too large");
    }
    const struct node_listing *listing = ok ? &decoded : NULL;
    lists->callback(lists->context, subcluster, listing, take_listing(lists, subcluster, listing));
    arena_free(&arena);
    channel_destroy(channel);
}

void node_list_refresh_destroy(struct node_list_refresh *lists)
{
    FOR_EACH_SUBCLUSTER (s, lists->in_flight) {
        channel_destroy(lists->schedules[s].channel);
    }
    struct refresh *refresh;
    struct refresh *following;
    DL_FOREACH_SAFE (lists->refreshes, refresh, following) {
        end_refresh(lists, refresh, STORE_FAILED);
    }
    uv_close((uv_handle_t *)&lists->timer, handle_free_owner);
}
