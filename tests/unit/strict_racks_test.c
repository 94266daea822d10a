/* A grant does not name its rack, and yet a strict ask gets no more in a rack than its row says. */
#include "policies/inventory.h"
#include "tests/unit/talk.h"

static struct ask strict(struct ask ask)
{
    ask.relax_locality = false;
    return ask;
}

static struct talk *talk_begin_unlisted(void)
{
    struct talk *talk = talk_begin_joined(talk_policy());
    talk->view.inventory = inventory_create(&talk->view.hash_key);
    return talk;
}

static void talk_end_unlisted(struct talk *talk)
{
    struct inventory *inventory = (struct inventory *)talk->view.inventory;
    talk_end(talk);
    inventory_destroy(inventory);
}

/* The machine list has none of "a", "b" and "c". */
static void east_lists_its_nodes(struct talk *talk, const char *rack_of_h1)
{
    node_report_array nodes =
        LIST(struct node_report, {.host = "h1", .rack = rack_of_h1, .state = NODE_RUNNING},
             {.host = "a", .rack = "/r1", .state = NODE_RUNNING},
             {.host = "b", .rack = "/r1", .state = NODE_RUNNING},
             {.host = "c", .rack = "/striped", .state = NODE_RUNNING});
    inventory_put((struct inventory *)talk->view.inventory, EAST, nodes);
}

/* A heartbeat in which EAST grants one container. Returns how many the AM gets. */
static size_t east_grants(struct talk *talk, const char *host, int sequence)
{
    struct container container = grant(talk, EAST, sequence);
    container.host = host;
    am_allocates(talk, REQUEST(0));
    rm_replies(talk, EAST, RESPONSE(.allocated = LIST(struct container, container)));
    rms_have_no_news(talk);
    return am_hears(talk).allocated.count;
}

static void am_asks_for_two_racks(struct talk *talk)
{
    quiet_heartbeat(talk,
                    REQUEST(.asks = ASKS(row("/r1", 1), row("/striped", 2), strict(row("*", 3)))));
}

static void check_east_gets_back(struct talk *talk, int sequence)
{
    am_allocates(talk, REQUEST(0));
    struct allocate_request request = rm_hears(talk, EAST);
    CHECK_INT(request.releases.count, 1);
    CHECK_INT(request.releases.items[0].number, grant(talk, EAST, sequence).id.number);
    rms_have_no_news(talk);
    CHECK_INT(am_hears(talk).allocated.count, 0);
}

TEST(a_grant_in_a_known_rack_that_is_asked_for_needs_no_listing)
{
    struct talk *talk = talk_begin_unlisted();
    am_asks_for_two_racks(talk);

    CHECK_INT(east_grants(talk, "h1", 1), 1);

    CHECK_INT(talk->urgent, 0);
    talk_end_unlisted(talk);
}

TEST(a_grant_in_a_rack_whose_row_is_spent_and_forgotten_is_released)
{
    struct talk *talk = talk_begin_unlisted();
    am_asks_for_two_racks(talk);
    CHECK_INT(east_grants(talk, "h1", 1), 1);
    quiet_heartbeat(talk, REQUEST(0));
    quiet_heartbeat(talk, REQUEST(0));

    CHECK_INT(east_grants(talk, "h1", 2), 0);
    east_lists_its_nodes(talk, "/r1");

    check_east_gets_back(talk, 2);
    talk_end_unlisted(talk);
}

TEST(grants_on_unknown_hosts_wait_for_the_listing_and_count_against_their_rack)
{
    struct talk *talk = talk_begin_unlisted();
    am_asks_for_two_racks(talk);

    CHECK_INT(east_grants(talk, "a", 1), 0);
    CHECK_INT(east_grants(talk, "b", 2), 0);
    CHECK_INT(talk->urgent, subcluster_bit(EAST));
    east_lists_its_nodes(talk, "/r1");
    am_allocates(talk, REQUEST(0));

    CHECK_INT(rm_hears(talk, EAST).releases.count, 1);
    rms_have_no_news(talk);
    container_array given = am_hears(talk).allocated;
    CHECK_INT(given.count, 1);
    CHECK_STRING(given.items[0].host, "a");
    talk_end_unlisted(talk);
}

TEST(a_grant_that_waits_for_a_listing_outlives_the_daemon)
{
    struct talk *talk = talk_begin_unlisted();
    am_asks_for_two_racks(talk);
    CHECK_INT(east_grants(talk, "c", 1), 0);
    talk->urgent = 0;

    daemon_restarts(talk);
    rms_have_no_news(talk);

    CHECK_INT(talk->urgent, subcluster_bit(EAST));
    east_lists_its_nodes(talk, "/r1");
    CHECK_INT(quiet_heartbeat(talk, REQUEST(0)).allocated.count, 1);
    talk_end_unlisted(talk);
}

TEST(the_rm_knows_a_hosts_rack_better_than_the_machine_list)
{
    struct talk *talk = talk_begin_unlisted();
    quiet_heartbeat(talk, REQUEST(.asks = ASKS(row("/striped", 2), strict(row("*", 2)))));
    CHECK_INT(east_grants(talk, "h1", 1), 0);

    east_lists_its_nodes(talk, "/striped");

    CHECK_INT(quiet_heartbeat(talk, REQUEST(0)).allocated.count, 1);
    talk_end_unlisted(talk);
}

TEST(a_strict_host_is_not_delivered_once_its_racks_count_is_spent)
{
    struct talk *talk = talk_begin_unlisted();
    east_lists_its_nodes(talk, "/r1");
    quiet_heartbeat(
        talk, REQUEST(.asks = ASKS(row("h1", 1), row("a", 1), strict(row("/r1", 1)), row("e", 1),
                                   strict(row("/striped", 1)), strict(row("*", 2)))));
    CHECK_INT(east_grants(talk, "a", 1), 1);
    quiet_heartbeat(talk, REQUEST(0));
    quiet_heartbeat(talk, REQUEST(0));

    CHECK_INT(east_grants(talk, "h1", 2), 0);

    check_east_gets_back(talk, 2);
    talk_end_unlisted(talk);
}

TEST(steering_does_not_pick_a_strict_host_whose_racks_count_is_spent)
{
    struct policy policy = talk_policy();
    policy.placement = &(struct placement){.packing = PACKING_PACK};
    struct talk *talk = talk_begin_joined(policy);
    struct inventory *inventory = inventory_create(&talk->view.hash_key);
    talk->view.inventory = inventory;
    topology_learn_host(talk->topology, "a", "/r1", EAST);
    topology_learn_host(talk->topology, "b", "/r1", EAST);
    node_report_array nodes =
        LIST(struct node_report,
             {.host = "a", .rack = "/r1", .capability = {8192, 8}, .state = NODE_RUNNING},
             {.host = "b", .rack = "/r1", .capability = {8192, 8}, .state = NODE_RUNNING});
    for (int s = 0; s < TALK_RMS; s++) {
        inventory_put(inventory, s, s == EAST ? nodes : (node_report_array){0});
    }
    quiet_heartbeat(
        talk, REQUEST(.asks = ASKS(row("a", 1), row("b", 1), strict(row("/r1", 1)), row("gone", 1),
                                   strict(row("/striped", 1)), strict(row("*", 2)))));
    CHECK_INT(east_grants(talk, "a", 1), 1);

    for (int beat = 0; beat < 5; beat++) {
        am_allocates(talk, REQUEST(0));
        CHECK(count_of(rm_hears(talk, EAST), "*") <= 0);
        rms_have_no_news(talk);
        am_hears(talk);
    }
    talk_end_unlisted(talk);
}
