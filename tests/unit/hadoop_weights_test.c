/* Hadoop's policy records, to and from ours. amrmproxyctl's tests cover malformed weights. */
#include "proxy/config/hadoop/hadoop_weights.h"

#include <stdlib.h>

#include "common/base/alloc.h"
#include "tests/unit/check.h"

#define MANAGER(name)                                                                              \
    "org.apache.hadoop.yarn.server.federation.policies.manager." name "PolicyManager"
#define ENTRY(id, weight) "{\"key\":{\"id\":\"" id "\"},\"value\":\"" weight "\"}"

/* The policy as text, or else the message. */
static const char *policy_of(const char *manager, const char *params)
{
    struct error error;
    struct hadoop_record record = {manager, bytes_of_string(params)};
    json_t *policy = hadoop_weights_to_policy(&record, "etl", &error);
    char *text = json_dumps(policy, JSON_COMPACT | JSON_SORT_KEYS);
    const char *result = arena_string(check_arena(), policy ? text : error.message);
    free(text);
    json_decref(policy);
    return result;
}

static struct hadoop_record with_policy(struct hadoop_record old, const char *text)
{
    struct subcluster_names members = {{"East", "west"}, 2};
    json_t *policy = json_loads(text, 0, NULL);
    struct hadoop_record record = hadoop_weights_with_policy(check_arena(), &old, policy, &members);
    json_decref(policy);
    return record;
}

static struct hadoop_record routed(const char *manager, const char *weights)
{
    return (struct hadoop_record){
        manager,
        bytes_of_string(arena_format(check_arena(), "{\"routerPolicyWeights\":%s}", weights))};
}

static bool route_alike(struct hadoop_record a, struct hadoop_record b)
{
    return hadoop_weights_route_alike(check_arena(), &a, &b);
}

TEST(only_the_locality_manager_needs_weights)
{
    CHECK_STRING(policy_of(MANAGER("HashBroadcast"), ""), "{\"policy\":\"broadcast\"}");
    CHECK_STRING(policy_of(MANAGER("WeightedHome"), "{}"), "{\"policy\":\"home\"}");
    CHECK_STRING(policy_of(MANAGER("RejectAll"), ""), "{\"policy\":\"reject\"}");
    CHECK_CONTAINS(policy_of(MANAGER("WeightedLocality"), ""), "missing or empty");
}

TEST(a_custom_manager_is_refused)
{
    CHECK_CONTAINS(policy_of("com.example.HomePolicyManager", ""), "custom Java class");
}

TEST(weights_are_written_in_the_form_of_hadoop_3_4_where_the_record_has_it)
{
    struct hadoop_record old =
        routed(MANAGER("WeightedLocality"), "{\"entry\":" ENTRY("west", "0.1") "}");

    struct hadoop_record record = with_policy(old, "{\"weights\": {\"east\": 0.3}, \"alpha\": 1}");

    CHECK_BYTES(record.params,
                bytes_of_string(
                    arena_format(check_arena(),
                                 "{\"routerPolicyWeights\":{\"entry\":%s},"
                                 "\"amrmPolicyWeights\":{\"entry\":[%s]},\"headroomAlpha\":\"1\"}",
                                 ENTRY("west", "0.1"), ENTRY("East", "0.3"))));
}

TEST(weights_are_written_in_the_form_of_hadoop_3_5_where_the_record_has_it)
{
    struct hadoop_record old = routed(MANAGER("WeightedLocality"), "{\"west\":0.1}");

    struct hadoop_record record = with_policy(old, "{\"weights\": {\"east\": 0.3}, \"alpha\": 1}");

    CHECK_BYTES(record.params,
                BYTES("{\"routerPolicyWeights\":{\"west\":0.1},"
                      "\"amrmPolicyWeights\":{\"East\":0.3},\"headroomAlpha\":1.0}"));
}

TEST(a_policy_without_weights_is_written_with_equal_ones)
{
    struct hadoop_record record =
        with_policy(routed(MANAGER("WeightedLocality"), "{\"west\":1}"), "{}");

    CHECK_CONTAINS(policy_of(record.manager, (const char *)record.params.data),
                   "\"weights\":{\"East\":0.5,\"west\":0.5}");
}

TEST(fill_is_written_as_equal_weights_for_its_order)
{
    struct hadoop_record record = with_policy(routed(MANAGER("WeightedLocality"), "{\"west\":1}"),
                                              "{\"policy\": \"fill\", \"order\": [\"east\"]}");

    CHECK_CONTAINS(policy_of(record.manager, (const char *)record.params.data),
                   "\"weights\":{\"East\":1.0}");
}

TEST(no_policy_changes_a_class_for_one_that_routes_otherwise)
{
    const char *kept[] = {MANAGER("WeightedLocality"),  MANAGER("WeightedHome"),
                          MANAGER("PriorityBroadcast"), MANAGER("HashBroadcast"),
                          MANAGER("RejectAll"),         "com.example.Manager"};
    const char *policies[] = {"{\"weights\": {\"east\": 1}}", "{\"policy\": \"broadcast\"}",
                              "{\"policy\": \"home\"}", "{\"policy\": \"reject\"}"};
    for (size_t m = 0; m < COUNT_OF(kept); m++) {
        for (size_t p = 0; p < COUNT_OF(policies); p++) {
            struct hadoop_record old = routed(kept[m], "{\"west\":1}");
            struct hadoop_record record = with_policy(old, policies[p]);
            CHECK_STRING(record.manager, kept[m]);
            CHECK(route_alike(old, record));
        }
    }
}

TEST(the_two_classes_that_route_at_random_stand_for_each_other)
{
    struct hadoop_record uniform = (struct hadoop_record){.manager = DEFAULT_MANAGER};
    struct hadoop_record home = with_policy(uniform, "{\"policy\": \"home\"}");

    CHECK_STRING(home.manager, MANAGER("Home"));
    CHECK_STRING(with_policy(home, "{\"policy\": \"broadcast\"}").manager, uniform.manager);
    CHECK_STRING(with_policy(uniform, "{\"weights\": {\"east\": 1}}").manager, uniform.manager);
}

TEST(records_route_alike_by_their_router_policy_and_the_weights_that_it_reads)
{
    struct hadoop_record west = routed(MANAGER("WeightedLocality"), "{\"west\":1}");

    CHECK(route_alike(west, routed(west.manager, "{\"entry\":" ENTRY("west", "1.0") "}")));
    CHECK(!route_alike(west, routed(west.manager, "{\"East\":1}")));
    CHECK(!route_alike(west, routed(MANAGER("WeightedHome"), "{\"west\":1}")));
    CHECK(route_alike(routed(MANAGER("Home"), "{\"west\":1}"),
                      (struct hadoop_record){.manager = DEFAULT_MANAGER}));
}
