#include "policies/placement/picker.h"

#include <string.h>

#include "common/base/alloc.h"
#include "tests/unit/check.h"

enum { SUBCLUSTERS = 3, GB = 1024, SEEDS = 3000, MAX_PLACED = 64 };

/* A federation, an application and one question about them. */
struct site {
    struct hash_key key;
    node_report_array nodes[SUBCLUSTERS];
    struct tiers *tiers;
    const char *blacklisted;
    uint64_t salt;
    struct resource size;
    struct placement placement;
    struct blend blend;
    struct picker_question question;
    struct inventory *inventory;
    struct container_counts *container_counts;
};

static struct site *site_create(void)
{
    struct site *site = arena_alloc(check_arena(), 1, sizeof(*site));
    site->size = (struct resource){.memory_mb = GB, .vcores = 1};
    site->blend = (struct blend){.over = 7, .parts = {0.5, 0.25, 0.25}};
    site->question = (struct picker_question){
        .size = &site->size,
        .label = "",
        .placement = &site->placement,
        .blend = &site->blend,
        .reach = SCOPE_ANYWHERE,
    };
    site->container_counts = container_counts_create(check_arena(), &site->key);
    site->tiers = tiers_create(check_arena());
    struct error error;
    struct tier elastic = {.name = "elastic"};
    *ARRAY_PUSH(check_arena(), elastic.hosts) = "vm*";
    CHECK(tiers_add(site->tiers, &elastic, &error));
    return site;
}

/* It holds eight containers, and has room for `room`. Its cores are used up, which must not matter.
 */
static struct node_report *add_host(struct site *site, const char *host, const char *rack,
                                    int subcluster, int64_t room)
{
    struct node_report *node = ARRAY_PUSH(check_arena(), site->nodes[subcluster]);
    *node = (struct node_report){
        .host = host,
        .rack = rack,
        .state = NODE_RUNNING,
        .capability = {.memory_mb = (int64_t)8 * GB, .vcores = 1},
        .used = {.memory_mb = (8 - room) * GB, .vcores = 1},
    };
    return node;
}

static void add_rule(struct site *site, enum rule_kind kind, enum scope scope, int32_t others)
{
    site->placement.rules[site->placement.rule_count++] =
        (struct rule){.kind = kind, .scope = scope, .others = others};
}

static void request_at(struct site *site, const char *name, int32_t containers, bool relaxed)
{
    *ARRAY_PUSH(check_arena(), site->question.requests) =
        (struct ask){.resource_name = name, .containers = containers, .relax_locality = relaxed};
}

static bool is_blacklisted(const void *context, const struct machine *machine)
{
    const struct site *site = context;
    return site->blacklisted != NULL && strcmp(site->blacklisted, machine->host) == 0;
}

static void list_hosts(struct site *site)
{
    site->inventory = inventory_create(&site->key);
    for (int s = 0; s < SUBCLUSTERS; s++) {
        inventory_put(site->inventory, s, site->nodes[s]);
    }
}

static struct pick pick_of(const struct site *site, const char *host)
{
    return (struct pick){inventory_find(site->inventory, host), 1};
}

static struct picker *picker_of(struct site *site)
{
    return picker_create(check_arena(), &(struct picker_setting){
                                            .hash_key = &site->key,
                                            .inventory = site->inventory,
                                            .tiers = site->tiers,
                                            .container_counts = site->container_counts,
                                            .salt = site->salt,
                                            .excludes = is_blacklisted,
                                            .context = site,
                                        });
}

/* The picks for an application without containers, as in "a=1 b=2 ", and then the obstacle. */
static const char *picks(struct site *site, int32_t containers, const char *kept,
                         const char *failed)
{
    list_hosts(site);
    site->container_counts = container_counts_create(check_arena(), &site->key);
    struct picker_question question = site->question;
    question.containers = containers;
    if (kept != NULL) {
        *ARRAY_PUSH(check_arena(), question.kept) = pick_of(site, kept);
    }
    if (failed != NULL) {
        *ARRAY_PUSH(check_arena(), question.failed) = pick_of(site, failed);
    }
    struct picker_answer answer = picker_pick(picker_of(site), &question);
    const char *text = "";
    for (int s = 0; s < SUBCLUSTERS; s++) {
        for (size_t n = 0; n < site->nodes[s].count; n++) {
            for (size_t i = 0; i < answer.picks.count; i++) {
                struct pick pick = answer.picks.items[i];
                if (strcmp(pick.machine->host, site->nodes[s].items[n].host) == 0) {
                    text = arena_format(check_arena(), "%s%s=%d ", text, pick.machine->host,
                                        pick.containers);
                }
            }
        }
    }
    inventory_destroy(site->inventory);
    return arena_format(check_arena(), "%s%s", text, answer.obstacle ? answer.obstacle : "");
}

TEST(packing_fills_the_earlier_tier_and_then_the_fullest_hosts_whatever_the_salt)
{
    struct site *site = site_create();
    add_host(site, "data", "/r", 0, 7);
    add_host(site, "vm1", "/r", 2, 8);
    add_host(site, "vm2", "/r", 1, 8);
    add_host(site, "vm3", "/r", 0, 2);
    site->placement =
        (struct placement){.packing = PACKING_PACK, .tier_count = 2, .tiers = {TIER_OTHER, 0}};
    for (site->salt = 0; site->salt < 8; site->salt++) {
        CHECK_STRING(picks(site, 7, NULL, NULL), "data=7 ");
        CHECK_STRING(picks(site, 12, NULL, NULL), "data=7 vm3=2 vm1=3 ");
    }
    CHECK_STRING(picks(site, 1, NULL, "data"), "vm3=1 ");
    CHECK_STRING(picks(site, 2, "vm2", NULL), "data=1 vm2=1 ");
    site->question.avoided = subcluster_bit(0);
    CHECK_STRING(picks(site, 17, NULL, NULL), "data=1 vm2=8 vm1=8 ");
}

TEST(without_packing_picks_follow_the_blend_or_the_order_and_with_spread_the_room)
{
    struct site *site = site_create();
    add_host(site, "a", "/r", 0, 4);
    add_host(site, "b", "/r", 1, 8);
    add_host(site, "c", "/r", 2, 2);
    CHECK_STRING(picks(site, 4, NULL, NULL), "a=2 b=1 c=1 ");
    site->placement.packing = PACKING_SPREAD;
    CHECK_STRING(picks(site, 6, NULL, NULL), "a=1 b=5 ");
    memcpy(site->blend.ranks, (uint8_t[]){2, 3, 1}, SUBCLUSTERS);
    CHECK_STRING(picks(site, 5, NULL, NULL), "a=3 c=2 ");
}

TEST(a_gather_begins_where_all_fit_and_leaves_a_domain_that_failed)
{
    struct site *site = site_create();
    add_host(site, "a1", "/a", 0, 8);
    add_host(site, "b1", "/b", 1, 1);
    add_host(site, "b2", "/b", 2, 1);
    add_host(site, "c1", "/c", 2, 2);
    add_rule(site, RULE_GATHER, SCOPE_RACK, 0);
    CHECK_STRING(picks(site, 3, NULL, NULL), "a1=3 ");
    CHECK_STRING(picks(site, 3, "b1", "b2"), "a1=3 ");
    CHECK_STRING(picks(site, 2, "b1", NULL), "b1=1 b2=1 ");
    add_rule(site, RULE_SPREAD, SCOPE_HOST, 0);
    CHECK_STRING(picks(site, 2, NULL, NULL), "b1=1 b2=1 ");
    CHECK_STRING(picks(site, 3, NULL, NULL),
                 "b1=1 b2=1 The rule to spread by host leaves no host for 1 of the containers.");
}

TEST(a_gather_waits_for_a_full_domain_only_if_that_could_hold_all)
{
    struct site *site = site_create();
    add_host(site, "a1", "/a", 0, 0);
    add_host(site, "a2", "/a", 0, 0);
    add_host(site, "b1", "/b", 1, 8);
    add_rule(site, RULE_GATHER, SCOPE_RACK, 0);
    add_rule(site, RULE_SPREAD, SCOPE_HOST, 0);
    CHECK_CONTAINS(picks(site, 2, NULL, NULL), "a1=1 a2=1 The hosts");
    CHECK_CONTAINS(picks(site, 3, NULL, NULL), "b1=1 The rule");
    site->nodes[0].items[0].used.memory_mb = 0;
    CHECK_CONTAINS(picks(site, 3, NULL, NULL), "a1=1 a2=1 The rule");
    site->question.avoided = subcluster_bit(0);
    CHECK_CONTAINS(picks(site, 3, NULL, NULL), "b1=1 The rule");
}

TEST(a_strict_ask_waits_for_its_full_host_until_its_reach_widens)
{
    struct site *site = site_create();
    add_host(site, "other", "/b", 0, 1);
    add_host(site, "named", "/a", 1, 0);
    add_host(site, "mate", "/a", 1, 1);
    add_host(site, "cousin", "/b", 1, 1);
    request_at(site, "NAMED", 3, true);
    request_at(site, "/a", 3, false);
    site->question.reach = SCOPE_HOST;
    CHECK_CONTAINS(picks(site, 4, NULL, NULL), "named=3 The hosts and racks");
    site->question.reach = SCOPE_RACK;
    CHECK_CONTAINS(picks(site, 3, NULL, NULL), "named=2 mate=1 The hosts");
    site->question.reach = SCOPE_SUBCLUSTER;
    CHECK_CONTAINS(picks(site, 3, NULL, NULL), "named=1 mate=1 cousin=1 The hosts");
    site->question.reach = SCOPE_ANYWHERE;
    CHECK_STRING(picks(site, 2, NULL, NULL), "mate=1 cousin=1 ");
    CHECK_STRING(picks(site, 3, NULL, NULL), "other=1 mate=1 cousin=1 ");
}

TEST(custom_resources_count_as_room)
{
    struct site *site = site_create();
    struct custom_resource gpu = {"yarn.io/gpu", "", 1};
    *ARRAY_PUSH(check_arena(), site->size.custom) = gpu;
    add_host(site, "plain", "/r", 0, 8);
    add_host(site, "g1", "/r", 0, 8)->capability.custom = site->size.custom;
    add_host(site, "g2", "/r", 0, 2)->capability.custom = site->size.custom;
    CHECK_STRING(picks(site, 2, NULL, NULL), "g1=1 g2=1 ");
    CHECK_CONTAINS(picks(site, 4, NULL, NULL), "g1=2 g2=2 The hosts");
    site->size.memory_mb = (int64_t)9 * GB;
    CHECK_STRING(picks(site, 1, NULL, NULL),
                 "No host that may be used is large enough for the container.");
}

TEST(the_largest_count_is_dealt_out_evenly_over_many_full_hosts)
{
    enum { HOSTS = 10000 };
    struct site *site = site_create();
    for (int i = 0; i < HOSTS; i++) {
        add_host(site, arena_format(check_arena(), "h%d", i), "/r", i % SUBCLUSTERS, 0);
    }
    list_hosts(site);
    site->question.containers = INT32_MAX;
    pick_array all = picker_pick(picker_of(site), &site->question).picks;
    CHECK_INT(all.count, HOSTS);
    for (size_t i = 0; i < all.count; i++) {
        CHECK_NEAR(all.items[i].containers, (double)INT32_MAX / HOSTS, 100);
    }
    inventory_destroy(site->inventory);
}

TEST(containers_are_counted_by_priority_and_tag_in_any_letter_case)
{
    struct container_counts *container_counts =
        container_counts_create(check_arena(), &(struct hash_key){0});
    const char *tags[] = {"Worker", "worker"};
    struct container_place worker = {"H1", "/r", 0, 5, {tags, COUNT_OF(tags), 0}};
    struct rule rule = {.scope = SCOPE_HOST, .counted.tag = "worker", .others = 2};
    container_counts_add(container_counts, &worker);
    container_counts_add(container_counts, &(struct container_place){"h1", "/r", 0, 5, {0}});
    worker.host = "h1";
    CHECK_INT(container_counts_allowance(container_counts, &rule, &worker), 2);
    rule.counted = (struct role){.has_priority = true, .priority = 5};
    CHECK_INT(container_counts_allowance(container_counts, &rule, &worker), 1);
    rule.scope = SCOPE_RACK;
    worker.rack = NULL;
    CHECK(!container_counts_allow(container_counts, &rule, &worker));
    rule.role = (struct role){.has_priority = true, .priority = 6};
    CHECK(container_counts_allow(container_counts, &rule, &worker));
}

/* ---- Random federations, against a count by brute force ---- */

struct placed {
    size_t count;
    const struct machine *machines[MAX_PLACED];
    int32_t priorities[MAX_PLACED];
};

static int roll(uint64_t *state, int sides)
{
    return (int)(check_random(state) % (uint64_t)sides);
}

static struct site *random_site(uint64_t *state)
{
    struct site *site = site_create();
    for (int i = roll(state, 12); i >= 0; i--) {
        const char *host = arena_format(check_arena(), "%s%d", roll(state, 2) ? "vm" : "h", i);
        const char *rack = arena_format(check_arena(), "/r%d", roll(state, 3));
        int subcluster = roll(state, SUBCLUSTERS);
        struct node_report *node = add_host(site, host, rack, subcluster, roll(state, 4));
        node->state = roll(state, 8) ? NODE_RUNNING : NODE_UNHEALTHY;
        site->blacklisted = roll(state, 8) ? site->blacklisted : host;
        if (roll(state, 8) == 0) {
            *ARRAY_PUSH(check_arena(), node->labels) = "gpu";
        }
    }
    for (int i = roll(state, 4); i > 0; i--) {
        struct rule *rule = &site->placement.rules[site->placement.rule_count++];
        rule->kind = roll(state, 3) ? RULE_SPREAD : RULE_GATHER;
        rule->scope = roll(state, 3);
        rule->others = roll(state, 3);
        rule->role.has_priority = roll(state, 2);
        rule->role.priority = roll(state, 2);
        rule->counted = rule->role;
        rule->counted.priority ^= roll(state, 4) == 0;
    }
    site->placement.packing = roll(state, 3);
    site->placement.tier_count = (size_t)roll(state, 3);
    site->placement.tiers[roll(state, 2)] = TIER_OTHER;
    site->blend.over = (subcluster_set)roll(state, 7) + 1;
    site->salt = check_random(state);
    return site;
}

static bool covers(const struct role *role, int32_t priority)
{
    return !role->has_priority || role->priority == priority;
}

static bool keeps(const struct rule *rule, const struct placed *placed,
                  const struct machine *machine, int32_t priority)
{
    int32_t anywhere = 0;
    int32_t there = 0;
    for (size_t i = 0; i < placed->count; i++) {
        const struct machine *other = placed->machines[i];
        bool same[] = {other == machine, strcmp(other->rack, machine->rack) == 0,
                       other->subcluster == machine->subcluster};
        anywhere += covers(&rule->counted, placed->priorities[i]);
        there += covers(&rule->counted, placed->priorities[i]) && same[rule->scope];
    }
    if (!covers(&rule->role, priority)) {
        return true;
    }
    return rule->kind == RULE_SPREAD
               ? there <= rule->others
               : there > 0 || (anywhere == 0 && covers(&rule->counted, priority));
}

static bool may_go(const struct site *site, const struct placed *placed,
                   const struct machine *machine)
{
    int tier = machine->host[0] == 'v' ? 0 : TIER_OTHER;
    bool allowed = machine->running && !is_blacklisted(site, machine) &&
                   machine->label[0] == '\0' &&
                   subcluster_in(machine->subcluster, site->blend.over) &&
                   (site->placement.tier_count != 1 || site->placement.tiers[0] == tier);
    for (size_t i = 0; i < site->placement.rule_count; i++) {
        allowed &= keeps(&site->placement.rules[i], placed, machine, site->question.priority);
    }
    return allowed;
}

static bool has_room(const struct placed *placed, const struct machine *machine)
{
    int64_t free_mb = machine->capability.memory_mb - machine->used.memory_mb;
    for (size_t i = 0; i < placed->count; i++) {
        free_mb -= placed->machines[i] == machine ? GB : 0;
    }
    return free_mb >= GB;
}

static void check_answer(const struct site *site, struct placed *placed,
                         struct picker_answer answer)
{
    int32_t left = site->question.containers;
    bool some_wait = false;
    for (size_t i = 0; i < answer.picks.count; i++) {
        const struct machine *machine = answer.picks.items[i].machine;
        for (int32_t n = 0; n < answer.picks.items[i].containers; n++, left--) {
            CHECK(left > 0 && may_go(site, placed, machine));
            some_wait |= !has_room(placed, machine);
            placed->machines[placed->count] = machine;
            placed->priorities[placed->count++] = site->question.priority;
        }
    }
    CHECK_INT(answer.obstacle != NULL, left > 0 || some_wait);
    for (int s = 0; s < SUBCLUSTERS; s++) {
        size_t count;
        const struct machine *machines = inventory_machines(site->inventory, s, &count);
        for (size_t i = 0; i < count; i++) {
            bool was_needed = left > 0 || (some_wait && has_room(placed, &machines[i]));
            CHECK(!was_needed || !may_go(site, placed, &machines[i]));
        }
    }
}

TEST(picks_keep_every_rule_and_none_waits_while_an_allowed_host_has_room)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t state = seed;
        struct site *site = random_site(&state);
        list_hosts(site);
        struct picker *picker = picker_of(site);
        struct placed placed = {0};
        for (int key = 0; key < 3; key++) {
            site->question.priority = roll(&state, 2);
            site->question.containers = roll(&state, 8);
            check_answer(site, &placed, picker_pick(picker, &site->question));
        }
        inventory_destroy(site->inventory);
    }
}

static struct picker_question random_question(uint64_t *state, const struct site *site)
{
    struct picker_question question = site->question;
    question.containers = 1 + roll(state, 3);
    question.priority = roll(state, 8) == 0;
    question.reach = roll(state, 2) ? SCOPE_ANYWHERE : roll(state, SCOPE_ANYWHERE);
    node_report_array nodes = site->nodes[roll(state, SUBCLUSTERS)];
    for (size_t i = 0; i < nodes.count; i++) {
        const struct node_report *node = &nodes.items[i];
        if (roll(state, 4) == 0) {
            *ARRAY_PUSH(check_arena(), question.requests) = (struct ask){
                .resource_name = roll(state, 3) ? node->host : node->rack,
                .containers = 1,
                .relax_locality = true,
            };
        } else if (roll(state, 6) == 0) {
            *ARRAY_PUSH(check_arena(), question.kept) = pick_of(site, node->host);
        }
    }
    return question;
}

TEST(a_series_of_questions_gets_the_picks_that_each_would_get_by_itself)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t state = seed;
        struct site *site = random_site(&state);
        list_hosts(site);
        struct picker *reusing = picker_of(site);
        site->container_counts = container_counts_create(check_arena(), &site->key);
        struct picker *interrupted = picker_of(site);
        struct picker_question interruption = site->question;
        interruption.containers = 1;
        interruption.label = "no host has this";

        for (int key = 0; key < 12; key++) {
            struct picker_question question = random_question(&state, site);
            picker_pick(interrupted, &interruption);
            struct picker_answer expected = picker_pick(interrupted, &question);
            struct picker_answer answer = picker_pick(reusing, &question);

            CHECK_INT(answer.picks.count, expected.picks.count);
            for (size_t i = 0; i < answer.picks.count; i++) {
                CHECK(answer.picks.items[i].machine == expected.picks.items[i].machine);
                CHECK_INT(answer.picks.items[i].containers, expected.picks.items[i].containers);
            }
            CHECK_INT(answer.obstacle != NULL, expected.obstacle != NULL);
        }
        inventory_destroy(site->inventory);
    }
}

TEST(picks_that_are_kept_stand_under_another_salt)
{
    for (uint64_t seed = 1; seed <= SEEDS / 4; seed++) {
        uint64_t state = seed;
        struct site *site = random_site(&state);
        list_hosts(site);
        site->question.containers = roll(&state, 12);
        pick_array first = picker_pick(picker_of(site), &site->question).picks;

        site->salt++;
        site->container_counts = container_counts_create(check_arena(), &site->key);
        site->question.kept = first;
        pick_array second = picker_pick(picker_of(site), &site->question).picks;

        CHECK_INT(second.count, first.count);
        for (size_t i = 0; i < first.count; i++) {
            CHECK(second.items[i].machine == first.items[i].machine);
            CHECK_INT(second.items[i].containers, first.items[i].containers);
        }
        inventory_destroy(site->inventory);
    }
}
