/* How the core merges each field of the RMs' allocate responses. */
#include "tests/unit/fixture.h"

/* One heartbeat, in which two RMs have something to report and the third has nothing. */
static struct allocate_response merge(struct fixture *fixture, struct allocate_response from_home,
                                      struct allocate_response from_east)
{
    heartbeat_reaches(fixture, EAST);
    rm_replies(fixture, HOME, from_home);
    rm_replies(fixture, EAST, from_east);
    rms_reply_empty(fixture);
    return am_hears(fixture);
}

static struct nm_token nm_token_for(const char *host)
{
    return (struct nm_token){.host = host, .port = 8041, .token = token_named(host)};
}

TEST(grants_and_nm_tokens_are_joined_untouched_and_delivered_once)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    struct container home = grant(fixture, HOME, 2);
    struct container east = grant(fixture, EAST, 1);

    struct allocate_response heard =
        merge(fixture,
              RESPONSE(.allocated = LIST(struct container, home),
                       .nm_tokens = LIST(struct nm_token, nm_token_for("h0"))),
              RESPONSE(.allocated = LIST(struct container, east),
                       .nm_tokens = LIST(struct nm_token, nm_token_for("h1"))));

    CHECK_INT(heard.allocated.count, 2);
    CHECK_BYTES(heard.allocated.items[0].raw, codec_encode_container(check_arena(), &home));
    CHECK_BYTES(heard.allocated.items[1].raw, codec_encode_container(check_arena(), &east));
    CHECK_INT(heard.nm_tokens.count, 2);
    heard = quiet_heartbeat(fixture, REQUEST(0));
    CHECK_INT(heard.allocated.count + heard.nm_tokens.count, 0);
    fixture_end(fixture);
}

TEST(a_surplus_grant_is_released_unheard_but_its_nm_token_goes_through)
{
    struct fixture *fixture = fixture_begin_joined((struct policy){.kind = POLICY_BROADCAST});
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 1))));
    struct container surplus = grant(fixture, EAST, 1);

    struct allocate_response heard =
        merge(fixture, RESPONSE(.allocated = LIST(struct container, grant(fixture, HOME, 2))),
              RESPONSE(.allocated = LIST(struct container, surplus),
                       .nm_tokens = LIST(struct nm_token, nm_token_for("h1"))));

    CHECK_INT(heard.allocated.count, 1);
    CHECK_INT(heard.nm_tokens.count, 2);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(count_of(rm_hears(fixture, WEST), "*"), 0);
    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    rm_replies(fixture, EAST, RESPONSE(.completed = LIST(struct completion, {.id = surplus.id})));
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).completed.count, 0);
    fixture_end(fixture);
}

TEST(completions_are_joined)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct completion home = {.id = am_obtains(fixture, HOME, 2).id};
    struct completion east = {am_obtains(fixture, EAST, 1).id, 137, .diagnostics = "out of memory"};

    struct allocate_response heard =
        merge(fixture, RESPONSE(.completed = LIST(struct completion, home)),
              RESPONSE(.completed = LIST(struct completion, east)));

    CHECK_INT(heard.completed.count, 2);
    CHECK_INT(heard.completed.items[1].exit_status, 137);
    CHECK_STRING(heard.completed.items[1].diagnostics, "out of memory");
    fixture_end(fixture);
}

TEST(headroom_and_node_count_are_there_in_the_first_answer_even_if_home_is_slow)
{
    struct fixture *fixture = fixture_begin_registered(fixture_policy());

    am_allocates(fixture, REQUEST(0));
    time_passes(fixture, FIXTURE_BUDGET);

    struct allocate_response heard = am_hears(fixture);
    CHECK(heard.has_headroom);
    CHECK_INT(heard.headroom.memory_mb, 4096);
    CHECK_INT(heard.cluster_nodes, 1);
    fixture_end(fixture);
}

TEST(headroom_and_node_count_are_the_sums_of_each_rms_latest)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_response home = {
        .has_headroom = true, .headroom = {1000, 1}, .cluster_nodes = 3};
    struct allocate_response east = {
        .has_headroom = true, .headroom = {200, 2}, .cluster_nodes = 4};
    CHECK_INT(merge(fixture, home, east).cluster_nodes, 7);

    am_allocates(fixture, REQUEST(0));
    home.headroom.memory_mb = 3000;
    rm_replies(fixture, HOME, home);
    time_passes(fixture, FIXTURE_BUDGET);

    struct allocate_response heard = am_hears(fixture);
    CHECK_INT(heard.headroom.memory_mb, 3200);
    CHECK_INT(heard.headroom.vcores, 3);
    CHECK_INT(heard.cluster_nodes, 7);
    fixture_end(fixture);
}

TEST(a_zero_headroom_from_an_rm_that_was_never_asked_counts_as_unheard)
{
    struct fixture *fixture =
        fixture_begin_joined((struct policy){.weights = {1, 1, 1}, .alpha = 1});
    merge(fixture, RESPONSE(.has_headroom = true, .headroom = {9000, 9}),
          RESPONSE(.has_headroom = true));

    am_allocates(fixture, REQUEST(.asks = ASKS(row("*", 30))));

    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 10);
    fixture_end(fixture);
}

TEST(node_reports_are_joined)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct node_report home = {.host = "h0", .rack = "/r0", .state = NODE_UNHEALTHY};
    struct node_report east = {.host = "h1", .rack = "/r1", .state = NODE_LOST};

    struct allocate_response heard =
        merge(fixture, RESPONSE(.updated_nodes = LIST(struct node_report, home)),
              RESPONSE(.updated_nodes = LIST(struct node_report, east)));

    CHECK_INT(heard.updated_nodes.count, 2);
    CHECK_INT(heard.updated_nodes.items[1].state, NODE_LOST);
    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).updated_nodes.count, 0);
    fixture_end(fixture);
}

TEST(preemption_contracts_are_joined)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container_id home = am_obtains(fixture, HOME, 2).id;
    struct container_id east = am_obtains(fixture, EAST, 1).id;
    struct container_id spare = am_obtains(fixture, EAST, 2).id;

    struct allocate_response heard = merge(
        fixture, RESPONSE(.preemption.strict = LIST(struct container_id, home)),
        RESPONSE(.preemption = {LIST(struct container_id, east), LIST(struct container_id, spare),
                                LIST(struct bytes, UNKNOWN_FIELD)}));

    CHECK_INT(heard.preemption.strict.count, 2);
    CHECK_INT(heard.preemption.negotiable.count, 1);
    CHECK_INT(heard.preemption.negotiable.items[0].number, spare.number);
    CHECK_INT(heard.preemption.resources.count, 1);
    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).preemption.strict.count, 0);
    fixture_end(fixture);
}

TEST(a_contract_for_containers_that_the_am_never_saw_asks_nothing_of_it)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct container surplus = grant(fixture, EAST, 1);

    struct allocate_response heard =
        merge(fixture, RESPONSE(0),
              RESPONSE(.allocated = LIST(struct container, surplus),
                       .preemption.negotiable = LIST(struct container_id, surplus.id),
                       .preemption.resources = LIST(struct bytes, UNKNOWN_FIELD)));

    CHECK_INT(heard.preemption.negotiable.count, 0);
    CHECK_INT(heard.preemption.resources.count, 0);
    fixture_end(fixture);
}

TEST(updated_containers_and_update_errors_are_joined)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct update_error error = {.reason = "INCORRECT_CONTAINER_VERSION_ERROR",
                                 .update.id = am_obtains(fixture, HOME, 2).id};
    struct updated_container updated = {.container = am_obtains(fixture, EAST, 1)};
    updated.container.version = 1;
    quiet_heartbeat(fixture, REQUEST(.updates = LIST(struct container_update, error.update)));

    struct allocate_response heard =
        merge(fixture, RESPONSE(.update_errors = LIST(struct update_error, error)),
              RESPONSE(.updated_containers = LIST(struct updated_container, updated)));

    CHECK_INT(heard.update_errors.count, 1);
    CHECK_STRING(heard.update_errors.items[0].reason, error.reason);
    CHECK_INT(heard.updated_containers.count, 1);
    CHECK_INT(heard.updated_containers.items[0].container.version, 1);
    fixture_end(fixture);
}

TEST(homes_new_token_reaches_the_am_and_a_secondarys_is_only_used)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    struct allocate_response heard = merge(fixture, RESPONSE(.amrm_token = token_named("home 2")),
                                           RESPONSE(.amrm_token = token_named("east 2")));

    CHECK(heard.amrm_token.identifier.size > 0);
    CHECK(application_find_token(fixture->application, BYTES("east 2")) == NULL);
    am_allocates(fixture, REQUEST(0));
    CHECK_BYTES(rm_is_called(fixture, HOME, METHOD_ALLOCATE).token.identifier, BYTES("home 2"));
    CHECK_BYTES(rm_is_called(fixture, EAST, METHOD_ALLOCATE).token.identifier, BYTES("east 2"));
    fixture_end(fixture);
}

TEST(command_priority_collector_and_unknown_fields_come_from_home_alone)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct allocate_response reported = {
        .command = AM_COMMAND_SHUTDOWN,
        .has_priority = true,
        .priority = 4,
        .collector_info = BYTES("\x0a\x03tl2"),
        .unknown = UNKNOWN_FIELD,
    };

    struct allocate_response of_east = merge(fixture, RESPONSE(0), reported);
    struct allocate_response of_home = merge(fixture, reported, RESPONSE(0));

    CHECK_INT(of_east.command, AM_COMMAND_NONE);
    CHECK_INT(of_east.priority, fixture->report.priority);
    CHECK_INT(of_east.collector_info.size + of_east.unknown.size, 0);
    CHECK_INT(of_home.command, AM_COMMAND_SHUTDOWN);
    CHECK(of_home.has_priority);
    CHECK_INT(of_home.priority, 4);
    CHECK_BYTES(of_home.collector_info, reported.collector_info);
    CHECK_BYTES(of_home.unknown, UNKNOWN_FIELD);
    fixture_end(fixture);
}

TEST(a_container_from_a_previous_attempt_reaches_the_am_and_can_be_released)
{
    struct fixture *fixture = fixture_begin(fixture_policy());
    struct container kept = grant(fixture, HOME, 5);
    fixture->attempt.number = fixture->report.attempt = 2;
    fixture->view.members = fixture->view.active = subcluster_bit(HOME);
    am_registers(fixture);

    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, HOME, RESPONSE(.previous_containers = LIST(struct container, kept)));

    struct allocate_response heard = am_hears(fixture);
    CHECK_INT(heard.previous_containers.count, 1);
    am_allocates(fixture, REQUEST(.releases = LIST(struct container_id, kept.id)));
    CHECK_INT(rm_hears(fixture, HOME).releases.count, 1);
    fixture_end(fixture);
}

TEST(the_load_that_rms_report_is_summed)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());

    struct allocate_response heard =
        merge(fixture, RESPONSE(.has_load = true, .pending_containers = 5, .active_cores = 10),
              RESPONSE(.has_load = true, .pending_containers = 2, .active_cores = 30));

    CHECK(heard.has_load);
    CHECK_INT(heard.pending_containers, 7);
    CHECK_INT(heard.active_cores, 40);
    fixture_end(fixture);
}

/* These two are what an RM with autocorrect.container.allocation does. */
TEST(counts_are_sent_again_when_an_rm_takes_back_a_grant_that_was_never_fetched)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("*", 10))));
    struct completion expired = {.id = grant(fixture, EAST, 1).id,
                                 .exit_status = EXIT_STATUS_ABORTED};

    struct allocate_response heard =
        merge(fixture, RESPONSE(0), RESPONSE(.completed = LIST(struct completion, expired)));

    CHECK_INT(heard.completed.count, 0);
    am_allocates(fixture, REQUEST(0));
    CHECK_INT(count_of(rm_hears(fixture, EAST), "*"), 3);
    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), NO_ROW);
    fixture_end(fixture);
}

TEST(a_strict_host_row_is_sent_again_if_the_reply_to_it_had_a_grant_elsewhere)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct ask any = row("*", 2);
    struct ask rack = row("/r1", 1);
    struct ask striped = row("/striped", 1);
    any.relax_locality = rack.relax_locality = striped.relax_locality = false;
    am_allocates(fixture, REQUEST(.asks = ASKS(row("h1", 1), rack, row("e", 1), striped, any)));
    rm_replies(fixture, EAST,
               RESPONSE(.allocated = LIST(struct container, grant(fixture, EAST, 1))));
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).allocated.count, 1);

    any.containers = 1;
    rack.containers = 0;
    am_allocates(fixture, REQUEST(.asks = ASKS(row("h1", 0), rack, any)));

    CHECK_INT(count_of(rm_hears(fixture, EAST), "e"), 1);
    fixture_end(fixture);
}
