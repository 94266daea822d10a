/* A grant does not name its rack, and yet a strict ask gets no more in a rack than its row says. */
#include "policies/inventory.h"
#include "tests/unit/fixture.h"

static struct ask strict(struct ask ask)
{
    ask.relax_locality = false;
    return ask;
}

static struct fixture *fixture_begin_unlisted(void)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->view.inventory = inventory_create(&fixture->view.hash_key);
    return fixture;
}

static void fixture_end_unlisted(struct fixture *fixture)
{
    struct inventory *inventory = (struct inventory *)fixture->view.inventory;
    fixture_end(fixture);
    inventory_destroy(inventory);
}

/* The machine list has none of "a", "b" and "c". */
static void east_lists_its_nodes(struct fixture *fixture, const char *rack_of_h1)
{
    node_report_array nodes =
        LIST(struct node_report, {.host = "h1", .rack = rack_of_h1, .state = NODE_RUNNING},
             {.host = "a", .rack = "/r1", .state = NODE_RUNNING},
             {.host = "b", .rack = "/r1", .state = NODE_RUNNING},
             {.host = "c", .rack = "/striped", .state = NODE_RUNNING});
    inventory_put((struct inventory *)fixture->view.inventory, EAST, nodes);
}

/* A heartbeat in which EAST grants one container. Returns how many the AM gets. */
static size_t east_grants(struct fixture *fixture, const char *host, int sequence)
{
    struct container container = grant(fixture, EAST, sequence);
    container.host = host;
    am_allocates(fixture, REQUEST(0));
    rm_replies(fixture, EAST, RESPONSE(.allocated = LIST(struct container, container)));
    rms_reply_empty(fixture);
    return am_hears(fixture).allocated.count;
}

static void am_asks_for_two_racks(struct fixture *fixture)
{
    quiet_heartbeat(fixture,
                    REQUEST(.asks = ASKS(row("/r1", 1), row("/striped", 2), strict(row("*", 3)))));
}

static void check_east_gets_back(struct fixture *fixture, int sequence)
{
    am_allocates(fixture, REQUEST(0));
    struct allocate_request request = rm_hears(fixture, EAST);
    CHECK_INT(request.releases.count, 1);
    CHECK_INT(request.releases.items[0].number, grant(fixture, EAST, sequence).id.number);
    rms_reply_empty(fixture);
    CHECK_INT(am_hears(fixture).allocated.count, 0);
}

TEST(a_grant_in_a_known_rack_that_is_asked_for_needs_no_listing)
{
    struct fixture *fixture = fixture_begin_unlisted();
    am_asks_for_two_racks(fixture);

    CHECK_INT(east_grants(fixture, "h1", 1), 1);

    CHECK_INT(fixture->urgent, 0);
    fixture_end_unlisted(fixture);
}

TEST(a_grant_in_a_rack_whose_row_is_spent_and_forgotten_is_released)
{
    struct fixture *fixture = fixture_begin_unlisted();
    am_asks_for_two_racks(fixture);
    CHECK_INT(east_grants(fixture, "h1", 1), 1);
    quiet_heartbeat(fixture, REQUEST(0));
    quiet_heartbeat(fixture, REQUEST(0));

    CHECK_INT(east_grants(fixture, "h1", 2), 0);
    east_lists_its_nodes(fixture, "/r1");

    check_east_gets_back(fixture, 2);
    fixture_end_unlisted(fixture);
}

TEST(grants_on_unknown_hosts_wait_for_the_listing_and_count_against_their_rack)
{
    struct fixture *fixture = fixture_begin_unlisted();
    am_asks_for_two_racks(fixture);

    CHECK_INT(east_grants(fixture, "a", 1), 0);
    CHECK_INT(east_grants(fixture, "b", 2), 0);
    CHECK_INT(fixture->urgent, subcluster_bit(EAST));
    east_lists_its_nodes(fixture, "/r1");
    am_allocates(fixture, REQUEST(0));

    CHECK_INT(rm_hears(fixture, EAST).releases.count, 1);
    rms_reply_empty(fixture);
    container_array given = am_hears(fixture).allocated;
    CHECK_INT(given.count, 1);
    CHECK_STRING(given.items[0].host, "a");
    fixture_end_unlisted(fixture);
}

TEST(a_grant_that_waits_for_a_listing_outlives_the_daemon)
{
    struct fixture *fixture = fixture_begin_unlisted();
    am_asks_for_two_racks(fixture);
    CHECK_INT(east_grants(fixture, "c", 1), 0);
    fixture->urgent = 0;

    daemon_restarts(fixture);
    rms_reply_empty(fixture);

    CHECK_INT(fixture->urgent, subcluster_bit(EAST));
    east_lists_its_nodes(fixture, "/r1");
    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).allocated.count, 1);
    fixture_end_unlisted(fixture);
}

TEST(the_rm_knows_a_hosts_rack_better_than_the_machine_list)
{
    struct fixture *fixture = fixture_begin_unlisted();
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("/striped", 2), strict(row("*", 2)))));
    CHECK_INT(east_grants(fixture, "h1", 1), 0);

    east_lists_its_nodes(fixture, "/striped");

    CHECK_INT(quiet_heartbeat(fixture, REQUEST(0)).allocated.count, 1);
    fixture_end_unlisted(fixture);
}

TEST(a_strict_host_is_not_delivered_once_its_racks_count_is_spent)
{
    struct fixture *fixture = fixture_begin_unlisted();
    east_lists_its_nodes(fixture, "/r1");
    quiet_heartbeat(
        fixture, REQUEST(.asks = ASKS(row("h1", 1), row("a", 1), strict(row("/r1", 1)), row("e", 1),
                                      strict(row("/striped", 1)), strict(row("*", 2)))));
    CHECK_INT(east_grants(fixture, "a", 1), 1);
    quiet_heartbeat(fixture, REQUEST(0));
    quiet_heartbeat(fixture, REQUEST(0));

    CHECK_INT(east_grants(fixture, "h1", 2), 0);

    check_east_gets_back(fixture, 2);
    fixture_end_unlisted(fixture);
}

TEST(the_planner_does_not_pick_a_strict_host_whose_racks_count_is_spent)
{
    struct policy policy = fixture_policy();
    policy.placement = &(struct placement){.packing = PACKING_PACK};
    struct fixture *fixture = fixture_begin_joined(policy);
    struct inventory *inventory = inventory_create(&fixture->view.hash_key);
    fixture->view.inventory = inventory;
    topology_learn_host(fixture->topology, "a", "/r1", EAST);
    topology_learn_host(fixture->topology, "b", "/r1", EAST);
    node_report_array nodes =
        LIST(struct node_report,
             {.host = "a", .rack = "/r1", .capability = {8192, 8}, .state = NODE_RUNNING},
             {.host = "b", .rack = "/r1", .capability = {8192, 8}, .state = NODE_RUNNING});
    for (int s = 0; s < FIXTURE_RMS; s++) {
        inventory_put(inventory, s, s == EAST ? nodes : (node_report_array){0});
    }
    quiet_heartbeat(fixture, REQUEST(.asks = ASKS(row("a", 1), row("b", 1), strict(row("/r1", 1)),
                                                  row("gone", 1), strict(row("/striped", 1)),
                                                  strict(row("*", 2)))));
    CHECK_INT(east_grants(fixture, "a", 1), 1);

    for (int beat = 0; beat < 5; beat++) {
        am_allocates(fixture, REQUEST(0));
        CHECK(count_of(rm_hears(fixture, EAST), "*") <= 0);
        rms_reply_empty(fixture);
        am_hears(fixture);
    }
    fixture_end_unlisted(fixture);
}
