#include "proxy/core/status.h"
#include "tests/unit/fixture.h"

static struct key_status only_key(const struct fixture *fixture)
{
    struct keys_status status;
    status_of_keys(fixture->application, fixture->now, 10, check_arena(), &status);
    CHECK_INT(status.keys.count, 1);
    return status.keys.items[0];
}

TEST(status_counts_what_is_pending_and_held_at_each_subcluster)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    am_obtains(fixture, EAST, 1);
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 20))));

    struct application_status status;
    status_of_application(fixture->application, check_arena(), &status);

    CHECK_STRING(status.state, "running");
    CHECK_INT(status.wanted, 20);
    CHECK_INT(status.containers, 1);
    CHECK_INT(status.links.items[EAST].containers, 1);
    CHECK_INT(status.links.items[HOME].pending, 10);
    CHECK_INT(status.links.items[WEST].pending, 4);
    fixture_end(fixture);
}

TEST(status_says_why_a_strict_ask_is_at_one_subcluster_only)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct ask rack = row("/r1", 2);
    struct ask any = row("*", 2);
    rack.relax_locality = any.relax_locality = false;
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("h1", 2), rack, any)));

    struct key_status key = only_key(fixture);

    CHECK_INT(key.host_rows, 1);
    CHECK_INT(key.rack_rows, 1);
    CHECK_INT(key.shares.items[EAST].for_locality, 2);
    CHECK_CONTAINS(key.shares.items[HOME].reason, "none of the hosts");
    CHECK_CONTAINS(key.waiting_for, fixture->names.names[EAST]);
    fixture_end(fixture);
}

TEST(status_shows_demand_that_waits_because_nothing_is_usable)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->view.active = 0;
    fixture->view.generation++;
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 3))));

    struct key_status key = only_key(fixture);

    CHECK_INT(key.unplaced, 3);
    CHECK_CONTAINS(key.waiting_for, "usable sub-cluster");
    CHECK_CONTAINS(key.shares.items[WEST].reason, "drained");
    fixture_end(fixture);
}

TEST(status_tells_an_rm_that_refuses_the_daemon_from_one_that_is_silent)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 20))));
    rm_is_called(fixture, EAST, METHOD_SUBMIT);
    rm_throws(fixture, EAST, EXCEPTION_AUTHORIZATION, "User: nm is not allowed to impersonate bob");
    time_passes(fixture, fixture->view.timing.rm_timeout);

    struct key_status key = only_key(fixture);

    CHECK_CONTAINS(key.shares.items[EAST].reason, "not allowed to impersonate bob");
    CHECK_STRING(key.shares.items[WEST].reason, "Its RM does not answer.");
    fixture_end(fixture);
}

TEST(a_preview_shows_the_new_split_and_moves_nothing)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 20))));
    struct policy policy = fixture_policy();
    policy.weights[HOME] = 0;
    struct queues *queues = queues_create();
    CHECK(queues_add(queues, "*", &policy, &(struct error){0}));

    int64_t pending[MAX_SUBCLUSTERS];
    status_preview(fixture->application, queues, pending);

    CHECK_INT(pending[HOME], 0);
    CHECK_INT(pending[EAST], 12);
    CHECK_INT(pending[WEST], 8);
    CHECK_INT(only_key(fixture).shares.items[HOME].pending, 10);
    queues_destroy(queues);
    fixture_end(fixture);
}
