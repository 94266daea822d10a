/* An application's part of the memory budget, and what could make it grow past that unasked. */
#include "proxy/core/status.h"
#include "proxy/core/step/limits.h"
#include "tests/unit/fixture.h"

enum { KEYS = 3000, MIB = 1 << 20, LONG_ENOUGH_MS = 30 };

static struct allocate_request keys(int first, int count, int32_t containers)
{
    struct allocate_request request = {0};
    for (int id = first; id < first + count; id++) {
        struct ask ask = row("*", containers);
        ask.allocation_request_id = id;
        *ARRAY_PUSH(check_arena(), request.asks) = ask;
    }
    return request;
}

/* Only the RMs of `roomy` show headroom, and none grants. */
static void beat(struct fixture *fixture, struct allocate_request request, subcluster_set roomy)
{
    am_allocates(fixture, request);
    for (int ms = 0; ms < LONG_ENOUGH_MS; ms++) {
        for (int s = 0; s < FIXTURE_RMS; s++) {
            if (fixture->calling[s] && fixture->calls[s].method == METHOD_ALLOCATE) {
                int32_t room = subcluster_in(s, roomy) ? INT32_MAX : 1;
                rm_replies(fixture, s, RESPONSE(.has_headroom = true, .headroom = {room, room}));
            }
        }
        time_passes(fixture, 1);
    }
}

static struct allocate_response is_taken(struct fixture *fixture, struct allocate_request request)
{
    beat(fixture, request, 0);
    return am_hears(fixture);
}

static void is_refused(struct fixture *fixture, struct allocate_request request)
{
    beat(fixture, request, 0);
    CHECK_CONTAINS(am_catches(fixture, EXCEPTION_YARN), "no memory for this call");
}

static struct application_status status_of(const struct fixture *fixture)
{
    struct application_status status;
    status_of_application(fixture->application, check_arena(), &status);
    return status;
}

static void others_take_all(struct fixture *fixture)
{
    fixture->budget = (struct memory_budget){.total = 512 * MIB, .used_by_others = 512 * MIB};
}

TEST(a_small_application_is_served_however_much_the_others_hold)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    others_take_all(fixture);

    is_taken(fixture, keys(0, 1000, 1));
    is_refused(fixture, keys(1000, KEYS, 1));

    CHECK_INT(status_of(fixture).wanted, 1000);
    fixture_end(fixture);
}

TEST(a_large_application_leaves_room_for_one_of_medium_size)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->budget = (struct memory_budget){.total = 128 * MIB, .used_by_others = 112 * MIB};

    is_taken(fixture, keys(0, KEYS, 1));
    is_refused(fixture, keys(KEYS, KEYS, 1));

    CHECK(application_memory(fixture->application) > MIB);
    fixture_end(fixture);
}

TEST(past_its_part_an_application_may_still_lower_cancel_and_release)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container container = am_obtains(fixture, EAST, 1);
    struct scheduling_request request = {
        .allocation_request_id = -1, .containers = 5, .capability = *row("*", 1).capability};
    struct allocate_request asks = keys(0, KEYS, 2);
    *ARRAY_PUSH(check_arena(), asks.scheduling_requests) = request;
    is_taken(fixture, asks);
    others_take_all(fixture);

    is_refused(fixture, REQUEST(.asks = ASKS(row("h1", 1))));
    is_refused(fixture, REQUEST(.blacklist_additions = LIST(const char *, "h1")));
    is_refused(fixture, REQUEST(.updates = LIST(struct container_update, {.id = container.id})));
    is_taken(fixture, keys(0, KEYS, 1));
    request.containers = 4;
    is_taken(fixture, REQUEST(.scheduling_requests = LIST(struct scheduling_request, request)));
    CHECK_INT(status_of(fixture).wanted, KEYS + 4);
    request.tags = (string_array)LIST(const char *, "amrmproxy:cancel");
    is_taken(fixture, REQUEST(.scheduling_requests = LIST(struct scheduling_request, request),
                              .releases = LIST(struct container_id, container.id)));
    is_taken(fixture, keys(0, KEYS, 0));

    CHECK_INT(status_of(fixture).wanted, 0);
    CHECK_INT(status_of(fixture).containers, 0);
    fixture_end(fixture);
}

TEST(many_keys_that_try_every_full_sub_cluster_do_not_grow_and_go_where_room_appears)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->view.timing.rebalance_after = 3000;
    is_taken(fixture, keys(0, KEYS, 1));
    size_t admitted = application_memory(fixture->application);

    for (int second = 0; second < 20; second++) {
        is_taken(fixture, REQUEST(0));
    }
    CHECK(application_memory(fixture->application) < admitted + KEYS);
    CHECK(status_of(fixture).links.items[HOME].pending < KEYS);

    for (int second = 0; second < 20 && status_of(fixture).links.items[HOME].pending < KEYS;
         second++) {
        beat(fixture, REQUEST(0), subcluster_bit(HOME));
        am_hears(fixture);
    }
    CHECK_INT(status_of(fixture).links.items[HOME].pending, KEYS);
    fixture_end(fixture);
}

TEST(a_change_to_broadcast_widens_no_key_of_an_application_that_is_past_its_part)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    is_taken(fixture, keys(0, KEYS, 1));
    others_take_all(fixture);

    queues_destroy(fixture->queues);
    fixture->view.queues = fixture->queues = queues_create();
    CHECK(queues_add(fixture->queues, "*", &(struct policy){.kind = POLICY_BROADCAST},
                     &(struct error){0}));
    fixture->view.generation++;
    is_taken(fixture, REQUEST(0));

    CHECK_INT(status_of(fixture).pending, KEYS);
    fixture_end(fixture);
}

TEST(past_its_part_an_application_moves_only_the_keys_whose_sub_cluster_is_gone)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    is_taken(fixture, keys(0, KEYS, 1));
    int64_t at_west = status_of(fixture).links.items[WEST].pending;
    others_take_all(fixture);

    fixture->view.active &= ~subcluster_bit(WEST);
    fixture->view.generation++;
    am_allocates(fixture, REQUEST(0));
    int64_t zeros = 0;
    for (int ms = 0; ms < LONG_ENOUGH_MS; ms++) {
        for (int s = 0; s < FIXTURE_RMS; s++) {
            if (fixture->calling[s] && fixture->calls[s].method == METHOD_ALLOCATE) {
                struct allocate_request call = rm_hears(fixture, s);
                for (size_t i = 0; i < call.asks.count; i++) {
                    zeros += call.asks.items[i].containers == 0 && s != WEST;
                }
                rm_replies(fixture, s, RESPONSE(0));
            }
        }
        time_passes(fixture, 1);
    }

    CHECK(at_west > 0);
    CHECK_INT(zeros, 0);
    CHECK_INT(status_of(fixture).links.items[WEST].pending, 0);
    CHECK_INT(status_of(fixture).pending, KEYS);
    fixture_end(fixture);
}

TEST(a_flood_of_responses_reaches_the_am_whole_over_several_answers)
{
    enum { UPDATES = 30000 };
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_request request = {0};
    for (int i = 0; i < UPDATES; i++) {
        ARRAY_PUSH(check_arena(), request.updates)->id = grant(fixture, EAST, i).id;
    }
    am_allocates(fixture, request);
    time_passes(fixture, FIXTURE_HEARTBEAT);
    size_t errors = am_hears(fixture).update_errors.count;
    CHECK(errors > 0 && errors < UPDATES / 2);

    daemon_crashes(fixture);
    for (int answers = 0; answers < 10; answers++) {
        errors += is_taken(fixture, REQUEST(0)).update_errors.count;
    }

    CHECK_INT(errors, UPDATES);
    fixture_end(fixture);
}
