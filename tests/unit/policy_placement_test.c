/* "placement" and "tiers" in the policy file, as people write them and get them wrong. */
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/config/policy/policy_file.h"
#include "tests/unit/check.h"
#include "tests/unit/placement_text.h"

/* Each starts the part under test on line 2. */
#define PLACEMENT(members) "{'queues': {'q': {'placement': {\n" members "}}}}"
#define RULE(members) PLACEMENT("'rules': [{" members "}]")
#define TIERS(items) "{'queues': {},\n'tiers': [" items "]}"
#define SPREAD "'kind': 'spread', 'scope': 'host'"

static const struct subcluster_names names = {{"sc0", "sc1"}, 2};

static const char sample[] =
    "\xef\xbb\xbf{'queues': {'plain': {}, 'q': {'Placement': {\r\n"
    "  'rules': [{'Kind': 'SPREAD', 'scope': 'Node', 'at_most': 2.0, 'priority': 5}, # why\r\n"
    "            {'kind': 'gather', 'scope': 'rack', 'tag': 'W', 'required': false},\r\n"
    "            {'kind': 'spread', 'scope': 'sub-cluster', 'delay': '1m', 'required': false}],\r\n"
    "  'packing': 'Pack', 'tiers': ['ELASTIC', 'other'], 'ladder': {'Federation': '30s'}},\r\n"
    " 'choices': {'same': {}, 'own': {'placement': {'packing': 'spread'}}}}},\r\n"
    "'Tiers': [{'name': 'permanent', 'hosts': ['data-*'], 'subclusters': ['SC0']},\r\n"
    "          {'name': 'elastic', 'hosts': ['vm-[0-9]*', 'data-9'], 'elastic': true}]}";

/* Takes ' for ". */
static bool read_file(const char *text, struct policy_file *file, struct error *error)
{
    char *json = arena_string(check_arena(), text);
    for (char *quote = json; (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    return policy_file_read(bytes_of_string(json), "p.json", (struct policy_scope){&names, 3}, file,
                            error);
}

static const char *placement_of(const struct policy_file *file, const char *queue)
{
    const struct placement *placement = queues_find(file->queues, queue)->placement;
    return placement ? placement_text(placement) : NULL;
}

TEST(a_queue_has_its_placement_and_by_default_every_tier)
{
    struct policy_file file;
    CHECK(read_file(sample, &file, &(struct error){0}));
    CHECK_STRING(
        placement_of(&file, "root.q.child"),
        "spread host 1 of 5 for 5;gather rack 0 of W for W until 10000;"
        "spread subcluster 0 of * for * until 60000;pack;tier 1;tier 16;anywhere at 30000;");
    CHECK_STRING(placement_of(&file, "plain"), "tier 0;tier 1;tier 16;");
    CHECK_STRING(placement_of(&file, "unlisted"), "tier 0;tier 1;tier 16;");
    CHECK_STRING(placement_text(queues_find_choice(file.queues, "q", "same")->placement),
                 placement_of(&file, "q"));
    CHECK_STRING(placement_text(queues_find_choice(file.queues, "q", "own")->placement),
                 "spread;tier 0;tier 1;tier 16;");
    policy_file_free(&file);

    CHECK(read_file(PLACEMENT("'packing': 'none', 'rules': []"), &file, &(struct error){0}));
    CHECK_STRING(placement_of(&file, "q"), NULL);
    policy_file_free(&file);
}

TEST(a_host_is_in_the_first_tier_that_has_it_or_its_subcluster)
{
    struct policy_file file;
    CHECK(read_file(sample, &file, &(struct error){0}));
    const struct tiers *tiers = queues_tiers(file.queues);
    CHECK_INT(tiers_of_host(tiers, "data-9", 1), 0);
    CHECK_INT(tiers_of_host(tiers, "vm-1", 0), 0);
    CHECK_INT(tiers_of_host(tiers, "VM-1.example", NO_SUBCLUSTER), 1);
    CHECK_INT(tiers_of_host(tiers, "vm-x", 1), TIER_OTHER);
    CHECK_INT(tiers_of_host(NULL, "vm-1", 0), TIER_OTHER);
    CHECK_STRING(tiers_name(tiers, 1), "elastic");
    CHECK_STRING(tiers_name(tiers, TIER_OTHER), NULL);
    CHECK(tiers_is_elastic(tiers, 1) && !tiers_is_elastic(tiers, 0));
    policy_file_free(&file);
}

TEST(bad_placement_and_tiers_are_refused_with_line_and_cause)
{
    static const char *const refusals[][2] = {
        {PLACEMENT("'rule': []"), ":2: unknown key \"rule\""},
        {PLACEMENT("'rules': {}"), ":2: \"rules\" must be a list"},
        {PLACEMENT("'rules': [{}]"), ":2: \"rules\" must be a list"},
        {PLACEMENT("'rules': [{" SPREAD "},\n{'kind': 'spread'}]"), ":3: \"scope\" is missing"},
        {RULE("'scope': 'host'"), ":2: \"kind\" is missing"},
        {RULE("'kind': 'apart'"), ":2: unknown kind of rule \"apart\"; use spread or gather"},
        {RULE("\n'scope': 'anywhere'"), ":3: unknown scope"},
        {RULE(SPREAD ",\n'at_most': 0"), ":3: \"at_most\" must be a whole number from 1"},
        {RULE("'kind': 'gather', 'scope': 'rack',\n'at_most': 2"), ":3: only spread has"},
        {RULE(SPREAD ",\n'tag': ''"), ":3: the tag of a rule must have"},
        {RULE(SPREAD ",\n'delay': '5s'"), ":3: a rule with a \"delay\" gives way"},
        {RULE(SPREAD ",\n'delay': 5"), ":3: \"5\" is not a duration"},
        {PLACEMENT("'packing': 'dense'"), ":2: unknown packing"},
        {PLACEMENT("'tiers': []"), ":2: \"tiers\" is empty"},
        {PLACEMENT("'tiers': ['x']"), ":2: \"x\" is no tier that may be used here; the policies"},
        {PLACEMENT("'ladder': {\n'host': '1s'}"), ":3: unknown key \"host\""},
        {PLACEMENT("'ladder': {\n'rack': true}"), ":3: \"\" is not a duration"},
        {PLACEMENT("'gang': 16"), ":2: \"gang\" must be"},
        {PLACEMENT("'gang': {'soft': true}"), ":2: \"gang\" has no \"size\""},
        {PLACEMENT("'gang': {\n'size': 0}"), ":3: \"size\" must be"},
        {PLACEMENT("'gang': {'size': 2,\n'timeout': '1h'}"), ":3: a gang's timeout must be"},
        {TIERS("'vm-*'"), ":2: \"tiers\" must be a list"},
        {TIERS("\n{'hosts': ['a']}"), ":3: \"name\" is missing"},
        {TIERS("\n{'name': 'a'}"), ":3: tier \"a\" has neither hosts nor subclusters"},
        {TIERS("{'name': 'a b', 'hosts': ['a']}"), ":2: tier \"a b\": a name has"},
        {TIERS("{'name': 'Other', 'hosts': ['a']}"), ":2: the name \"other\" is kept"},
        {TIERS("{'name': 'a',\n'hosts': 'a'}"), ":3: \"hosts\" must be a list"},
        {TIERS("{'name': 'a', 'hosts': ['x, y']}"), ":2: tier \"a\": \"x, y\" matches no host"},
        {TIERS("{'name': 'a',\n'subclusters': ['z']}"), ":3: a tier has \"z\", which is no sub"},
        {TIERS("{'name': 'a', 'hosts': ['a']},\n{'name': 'A', 'hosts': ['b']}"), ":3: duplicate"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct policy_file file;
        struct error error;
        CHECK(!read_file(refusals[i][0], &file, &error));
        CHECK_CONTAINS(error.message, arena_format(check_arena(), "p.json%s", refusals[i][1]));
    }
}

TEST(there_may_be_sixteen_tiers_and_no_more)
{
    const char *items = "{'name': 'first', 'hosts': ['h']}";
    for (int count = 1; count <= MAX_TIERS + 1; count++) {
        struct policy_file file;
        struct error error;
        CHECK_INT(read_file(arena_format(check_arena(), TIERS("%s"), items), &file, &error),
                  count <= MAX_TIERS);
        policy_file_free(&file);
        items = arena_format(check_arena(), "%s, {'name': 't%d', 'hosts': ['h']}", items, count);
    }
}

TEST(a_damaged_file_is_refused_by_name_or_means_the_same_as_its_plain_spelling)
{
    int accepted = 0;
    for (uint64_t round = 0, seed = 1; round < 3000; round++) {
        char *text = arena_string(check_arena(), sample);
        size_t at = check_random(&seed) % strlen(sample);
        text[at] = "07-xX '[]{}"[check_random(&seed) % 11];
        struct policy_file file;
        struct policy_file again;
        struct error error;
        if (!read_file(text, &file, &error)) {
            CHECK_CONTAINS(error.message, "p.json:");
            continue;
        }
        accepted++;
        CHECK(policy_file_of_queues(file.queues_json, file.tiers_json,
                                    (struct policy_scope){&names, 3}, &again, &error));
        CHECK_STRING(placement_of(&again, "q"), placement_of(&file, "q"));
        CHECK(json_equal(again.queues_json, file.queues_json));
        CHECK(policy_file_same_tiers(again.tiers_json, file.tiers_json));
        policy_file_free(&again);
        policy_file_free(&file);
    }
    CHECK(accepted > 0);
}
