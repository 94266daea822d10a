/* A topology that is learned, and what the core tells and does for it. */
#include "proxy/core/ledger/topology_hints.h"
#include "tests/unit/fixture.h"

TEST(a_host_is_learned_once_and_keeps_its_rack_until_another_is_shown)
{
    struct topology *topology = topology_create(&(struct hash_key){0});
    CHECK(topology_learn_host(topology, "h", NULL, EAST));
    CHECK(topology_learn_host(topology, "h", "/r", EAST));
    CHECK(!topology_learn_host(topology, "H", NULL, EAST));
    CHECK(!topology_learn_host(topology, "h", "/R", EAST));
    CHECK(topology_learn_host(topology, "h", NULL, WEST));
    CHECK_INT(topology_locate(topology, "/r").owners, subcluster_bit(WEST));
    topology_destroy(topology);
}

TEST(a_new_machine_list_wins_over_what_was_learned_and_keeps_the_rest)
{
    struct topology *lists[3];
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        lists[i] = topology_create(&(struct hash_key){0});
        topology_put_host(lists[i], i == 0 ? "dropped" : "listed", "/r", HOME);
    }
    topology_learn_host(lists[0], "listed", "/r", EAST);
    topology_learn_host(lists[0], "learned", "/r", WEST);

    CHECK(topology_succeed(lists[1], lists[0]));
    CHECK_INT(topology_locate(lists[1], "listed").owners, subcluster_bit(HOME));
    CHECK_INT(topology_locate(lists[1], "learned").owners, subcluster_bit(WEST));
    CHECK_INT(topology_locate(lists[1], "dropped").kind, LOCATION_UNKNOWN);
    CHECK(!topology_succeed(lists[2], lists[1]));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        topology_destroy(lists[i]);
    }
}

TEST(an_rm_corrects_the_machine_list)
{
    struct topology *topology = topology_create(&(struct hash_key){0});
    topology_put_host(topology, "h", "/wrong", HOME);

    CHECK(topology_learn_host(topology, "h", "/r", EAST));

    CHECK_INT(topology_locate(topology, "h").owners, subcluster_bit(EAST));
    CHECK_INT(topology_locate(topology, "/wrong").kind, LOCATION_UNKNOWN);
    topology_destroy(topology);
}

TEST(grants_and_updates_of_present_nodes_are_seen_hosts)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    struct node_report joined = {.host = "new", .rack = "/r9", .state = NODE_RUNNING};
    struct node_report left = {.host = "old", .rack = "/r9", .state = NODE_LOST};
    struct allocate_response reply =
        RESPONSE(.allocated = LIST(struct container, grant(fixture, EAST, 1)),
                 .updated_nodes = LIST(struct node_report, joined, left));
    struct update update = {0};

    topology_hints_note_reply(&(struct step){.arena = check_arena(), .update = &update}, EAST,
                              &reply);

    CHECK_INT(update.topology_hints.seen_hosts.count, 2);
    CHECK_STRING(update.topology_hints.seen_hosts.items[0].host, "h1");
    CHECK_STRING(update.topology_hints.seen_hosts.items[1].rack, "/r9");
    CHECK_INT(update.topology_hints.seen_hosts.items[1].subcluster, EAST);
    fixture_end(fixture);
}

TEST(an_ask_for_an_unknown_host_waits_for_the_first_listings)
{
    struct fixture *fixture = fixture_begin_joined(fixture_policy());
    fixture->view.awaits_listings = true;
    am_allocates(fixture, REQUEST(.asks = ASKS(row("new", 2), row("*", 2))));
    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), NO_ROW);
    rms_reply_empty(fixture);
    am_hears(fixture);

    topology_learn_host(fixture->topology, "new", "/r9", WEST);
    fixture->view.awaits_listings = false;
    fixture->view.generation++;
    am_allocates(fixture, (struct allocate_request){0});

    CHECK_INT(count_of(rm_hears(fixture, WEST), "*"), 2);
    CHECK_INT(count_of(rm_hears(fixture, HOME), "*"), NO_ROW);
    fixture_end(fixture);
}
