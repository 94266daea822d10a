#include "tests/unit/steered_fixture.h"

struct node_report node(const char *host, const char *rack)
{
    return (struct node_report){
        .host = host, .rack = rack, .capability = {8192, 8}, .state = NODE_RUNNING};
}

struct inventory *inventory_of(const struct fixture *fixture)
{
    return (struct inventory *)fixture->view.inventory;
}

void rms_list_their_nodes(struct fixture *fixture, int64_t used_mb)
{
    node_report_array listings[FIXTURE_RMS] = {
        [HOME] = LIST(struct node_report, node("h0", "/r0")),
        [EAST] = LIST(struct node_report, node("h1", "/r1"), node("e", "/striped")),
        [WEST] = LIST(struct node_report, node("h2", "/r2"), node("w", "/striped")),
    };
    for (int s = 0; s < FIXTURE_RMS; s++) {
        for (size_t i = 0; i < listings[s].count; i++) {
            listings[s].items[i].used.memory_mb = used_mb;
        }
        inventory_put(inventory_of(fixture), s, listings[s]);
    }
}

void listings_age(struct fixture *fixture)
{
    for (int s = 0; s < FIXTURE_RMS; s++) {
        inventory_age(inventory_of(fixture), s);
    }
    fixture->urgent = 0;
}

struct fixture *fixture_begin_steered(const struct placement *placement)
{
    struct policy policy = fixture_policy();
    policy.placement = placement;
    struct fixture *fixture = fixture_begin_joined(policy);
    fixture->view.inventory = inventory_create(&fixture->view.hash_key);
    rms_list_their_nodes(fixture, 0);
    return fixture;
}

void fixture_end_steered(struct fixture *fixture)
{
    struct inventory *inventory = inventory_of(fixture);
    fixture_end(fixture);
    inventory_destroy(inventory);
}

struct ask strict(struct ask ask)
{
    ask.relax_locality = false;
    return ask;
}

struct scheduling_request request_of(int32_t containers, string_array tags)
{
    return (struct scheduling_request){.priority = 1,
                                       .execution_type = EXECUTION_GUARANTEED,
                                       .containers = containers,
                                       .capability = {1024, 1},
                                       .tags = tags};
}

struct allocate_response am_is_granted(struct fixture *fixture, int subcluster,
                                       container_array containers)
{
    rm_replies(fixture, subcluster, RESPONSE(.allocated = containers));
    rms_reply_empty(fixture);
    return am_hears(fixture);
}
