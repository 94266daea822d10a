/* What the inventory makes of the RMs' listings. */
#include "policies/inventory.h"
#include "tests/unit/check.h"

static struct node_report node(const char *host, enum node_state state, int32_t containers)
{
    return (struct node_report){
        .host = host,
        .rack = "/r",
        .state = state,
        .containers = containers,
        .capability = {.memory_mb = 4096},
    };
}

static struct node_report labelled(const char *label, enum node_state state)
{
    struct node_report report = node(label, state, 0);
    *ARRAY_PUSH(check_arena(), report.labels) = label;
    return report;
}

#define LISTING(...)                                                                               \
    ((node_report_array){.items = (struct node_report[]){__VA_ARGS__},                             \
                         .count = sizeof((struct node_report[]){__VA_ARGS__}) /                    \
                                  sizeof(struct node_report)})

TEST(the_node_managers_of_a_host_add_up_but_for_a_lost_one)
{
    struct inventory *inventory = inventory_create(&(struct hash_key){0});
    inventory_put(inventory, 0,
                  LISTING(node("b", NODE_LOST, 7), node("b", NODE_RUNNING, 1),
                          node("a", NODE_LOST, 0), node("B", NODE_RUNNING, 2)));

    size_t count;
    const struct machine *machines = inventory_machines(inventory, 0, &count);
    CHECK_INT(count, 2);
    CHECK(!machines[0].running && machines[1].running);
    CHECK_INT(machines[1].capability.memory_mb, 8192);
    CHECK_INT(machines[1].containers, 3);
    CHECK(inventory_find(inventory, "A") == &machines[0]);
    inventory_destroy(inventory);
}

TEST(a_host_that_has_moved_is_found_where_it_runs)
{
    struct inventory *inventory = inventory_create(&(struct hash_key){0});
    inventory_put(inventory, 0, LISTING(node("h", NODE_SHUTDOWN, 0)));
    inventory_put(inventory, 1, LISTING(node("h", NODE_RUNNING, 0)));
    inventory_put(inventory, 2, LISTING(node("h", NODE_LOST, 0)));

    CHECK_INT(inventory_find(inventory, "h")->subcluster, 1);
    inventory_destroy(inventory);
}

TEST(labels_outlive_their_listing_but_not_their_last_node)
{
    struct inventory *inventory = inventory_create(&(struct hash_key){0});
    CHECK(inventory_put(inventory, 3, LISTING(labelled("gpu", NODE_RUNNING))));
    CHECK(!inventory_put(inventory, 3, LISTING(labelled("gpu", NODE_UNHEALTHY))));

    inventory_forget(inventory, 3);
    CHECK(inventory_find(inventory, "gpu") == NULL);
    CHECK_INT(inventory_current(inventory), 0);
    CHECK_INT(inventory_with_label(inventory, "gpu"), subcluster_bit(3));

    CHECK(inventory_put(inventory, 3, LISTING(labelled("gpu", NODE_LOST))));
    CHECK_INT(inventory_with_label(inventory, "gpu"), 0);
    inventory_destroy(inventory);
}
