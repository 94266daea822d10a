/* The settings, the policy file and the machine list, as people write them and get them wrong. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/machine_list.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/config/settings/settings.h"
#include "tests/unit/check.h"

#define BOM "\xef\xbb\xbf"
#define MEMBER "{id=\"sc0\"; scheduler_address=\"rm:1\"; client_address=\"rm:2\";}"
#define HOME "home=\"sc0\"; local_dirs=[\"/d\"];\n"
#define LEAST HOME "subclusters=(" MEMBER ");\n"

struct refusal {
    const char *text;
    const char *message;
};

static const char *save(const char *text)
{
    char *path = arena_string(check_arena(), "/tmp/config-test-XXXXXX");
    int file = mkstemp(path);
    CHECK(file >= 0);
    CHECK_INT(write(file, text, strlen(text)), strlen(text));
    close(file);
    return path;
}

static struct settings *load_settings(const char *text, struct error *error)
{
    const char *path = save(text);
    struct settings *settings = settings_load(path, error);
    unlink(path);
    return settings;
}

static struct subcluster_names two_names(void)
{
    return (struct subcluster_names){{alloc_string("sc0"), alloc_string("sc1")}, 2};
}

static struct queues *parse_policies(const char *text, struct error *error)
{
    struct subcluster_names names = two_names();
    struct policy_scope scope = {&names, ~(subcluster_set)0};
    struct policy_file file;
    policy_file_read(bytes_of_string(text), "p.json", scope, &file, error);
    subcluster_names_free(&names);
    return policy_file_take_queues(&file);
}

static struct topology *load_machines(const char *text, struct error *error)
{
    const char *path = save(text);
    struct subcluster_names names = two_names();
    struct topology *topology =
        machine_list_load(path, &(struct machine_list_basis){.names = &names, .members = 3}, error);
    unlink(path);
    CHECK_INT(names.count, 2);
    subcluster_names_free(&names);
    return topology;
}

TEST(settings_have_defaults_and_take_units_lists_and_any_letter_case)
{
    struct settings *settings = load_settings(
        BOM "Home\u00a0= \"SC1\u00a0\";\r\nlocal_dirs = \"/d\"; state_dir = \"s\"; rm_timeout = "
            "\"1.5 M\";\r\n"
            "rebalance_after = \"Off\"; subclusters = (" MEMBER ", {id = \"sc1\";\r\n"
            "scheduler_address = [\"a:1\", \"[::1]:2\"]; client_address = [\"a:3\", \"b:4\"]}) # x",
        &(struct error){0});
    CHECK(settings != NULL);
    CHECK_STRING(settings->home, "sc1");
    CHECK_INT(settings->ipc_listen.port, 8049);
    CHECK_INT(settings->allocate_budget_ms, 50);
    CHECK_INT(settings->rm_timeout_ms, 90000);
    CHECK_INT(settings->rebalance_after_ms, 0);
    CHECK_INT(settings->memory_budget, 512 << 20);
    CHECK_STRING(settings->admin_token_file, "/tmp/s/admin.token");
    CHECK_STRING(settings->policy_file, NULL);
    CHECK_STRING(settings->subclusters.items[1].scheduler_address.items[1].host, "::1");
    settings_destroy(settings);
}

TEST(bad_settings_are_refused_with_line_and_cause)
{
    static const struct refusal refusals[] = {
        {LEAST "rm_timout = \"1s\";", ":3: unknown setting \"rm_timout\""},
        {LEAST "rm_timeout = 10;", ":3: rm_timeout must be a string"},
        {LEAST "rm_timeout = \"10\";", ":3: rm_timeout: \"10\" is not a duration"},
        {LEAST "rm_timeout = \"-1s\";", ":3: rm_timeout: \"-1s\" is not a duration"},
        {LEAST "rm_timeout = \"0s\";", ":3: rm_timeout: \"0s\" is less than"},
        {LEAST "rm_timeout = \"25h\";", ":3: rm_timeout: \"25h\" is longer"},
        {LEAST "ipc_listen = \"127.0.0.1:65536\";", ":3: ipc_listen: the port"},
        {LEAST "ipc_listen = \"name:1\";", ":3: ipc_listen: \"name\" is not a numeric"},
        {LEAST "ipc_listen = \"127.0.0.1:8149\";", ":3: ipc_listen and http_listen are both"},
        {LEAST "memory_budget = \"512\";", ":3: memory_budget: \"512\" is not a whole number with"},
        {LEAST "memory_budget = \"0.5GiB\";", ":3: memory_budget: \"0.5GiB\" is not a whole"},
        {LEAST "memory_budget = \"1MiB\";", ":3: memory_budget: \"1MiB\" is not from 32MiB"},
        {LEAST "log_level = \"loud\";", ":3: log_level: \"loud\""},
        {LEAST "HOME = \"sc0\";", ":3: duplicate setting home"},
        {LEAST "state_dir = ;", ":3: syntax error"},
        {LEAST "state_dir \"s\";", ":3: = is missing"},
        {LEAST "state_dir = \"s;", ":3: a string is not closed"},
        {LEAST "/* off\nlog_level = \"debug\";", ":3: a comment is never closed"},
        {LEAST "state_dir = \u201cs\u201d;", ":3: a curly or single quote"},
        {LEAST "@include \"other\"", ":3: @include"},
        {HOME, ":1: subclusters is missing"},
        {HOME "subclusters=(" MEMBER ",\n" MEMBER ");", ":3: sub-cluster \"sc0\" is listed twice"},
        {HOME "subclusters=({id=\"sc0\";});", ":2: scheduler_address is missing"},
        {"\nhome=\"x\"; local_dirs=[]; subclusters=(" MEMBER ");", ":2: home \"x\" is not among"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct error error;
        CHECK(load_settings(refusals[i].text, &error) == NULL);
        CHECK_CONTAINS(error.message, refusals[i].message);
    }
}

TEST(a_policy_file_may_have_a_mark_comments_whole_numbers_and_any_letter_case)
{
    struct queues *queues = parse_policies(
        BOM
        "// a \"note\r\n{\"Queues\": {\"a#b\": {\"POLICY\": \"Broadcast\", /* : */ \"alpha\": 1,"
        "\"weights\": {\"SC1\": 2}, \"start_at_register\": true}}} # end",
        &(struct error){0});
    CHECK(queues != NULL);
    const struct policy *policy = queues_find(queues, "root.a#b");
    CHECK(policy->kind == POLICY_BROADCAST && policy->alpha == 1 && policy->start_at_register);
    CHECK(policy->weights[0] == 0 && policy->weights[1] == 2);
    queues_destroy(queues);
}

TEST(a_queue_in_a_file_stands_for_its_plain_spelling_unless_that_is_taken)
{
    struct queues *queues = parse_policies(
        "{\"queues\":\u00a0{\"Root. a\u00a0\": {\"alpha\": 1}, \"b\u00a0\": {\"alpha\": 1},"
        "\"root.b\": {\"alpha\": 0.5}, \"\u00a0\": {}, \"c\\td\": {}}}",
        &(struct error){0});
    CHECK(queues != NULL);
    CHECK(queues_find(queues, "root.a")->alpha == 1);
    CHECK(queues_find(queues, "root.b")->alpha == 0.5);
    queues_destroy(queues);
}

TEST(a_bad_policy_is_refused_with_line_and_cause)
{
    static const struct refusal refusals[] = {
        {"\"alfa\": 1", "unknown key \"alfa\""},
        {"\"alpha\": 1.5", "\"alpha\" is 1.5, but must be from 0 to 1"},
        {"\"alpha\": 1, \"alpha\": 0", "bad JSON: duplicate"},
        {"\"alpha\": 1, \"Alpha\": 0", "duplicate key"},
        {"\"policy\": \"all\"", "unknown policy \"all\""},
        {"\"start_at_register\": 1", "\"start_at_register\" must be true or false"},
        {"\"weights\": [1]", "\"weights\" must be an object"},
        {"\"weights\": {\"sc9\": 1}", "a weight for \"sc9\""},
        {"\"weights\": {\"sc0\": 1, \"SC0\": 1}", "duplicate weight"},
        {"\"weights\": {\"sc0\": -1}", "the weight of \"sc0\" is negative"},
        {"\"weights\": {\"sc0\": NaN}", "bad JSON: invalid token near 'NaN'"},
        {"\"weights\": {\"sc0\": 1e999}", "bad JSON: real number overflow"},
        {"\"weights\": {\"sc0\": 0}", "all weights are zero"},
        {"\"choices\": {\"x\": {\"alpha\": 2}}", "\"alpha\" is 2"},
        {"\"choices\": {\"x\": {\"choices\": {}}}", "unknown key \"choices\""},
        {"\"choices\": {\"x\": {}, \"X\": {}}", "duplicate choice \"X\""},
        {"\"choices\": {\"x,y\": {}}", "choice \"x,y\": a name has"},
        {"}}, \"drains\": {\"sc9\": {", "a drain for \"sc9\""},
        {"}}, \"drains\": {\"sc1\": {\"untill\": null", "unknown key \"untill\""},
        {"}}, \"drains\": {\"sc1\": {\"until\": \"2030-02-30T00:00:00Z\"", "\"until\" must be"},
        {"}}, \"drains\": {\"sc1\": {\"until\": \"2030-02-01T00:00:00\"", "\"until\" must be"},
        {"}, \"root.b\": {", "queue \"root.b\" has a policy already"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct error error;
        const char *text = arena_format(
            check_arena(), "{\"queues\": {\"a:\\\":\": {\"alpha\": 1},\n\"b\": {\n%s\n}}}",
            refusals[i].text);
        CHECK(parse_policies(text, &error) == NULL);
        CHECK_CONTAINS(error.message,
                       arena_format(check_arena(), "p.json:3: %s", refusals[i].message));
    }
}

TEST(a_drain_is_read_with_all_its_keys_and_its_times_in_utc)
{
    struct subcluster_names names = two_names();
    struct policy_file file;
    CHECK(policy_file_read(bytes_of_string("{\"queues\": {}, \"drains\": {\"SC1\": {\"Until\": "
                                           "\"2030-01-01 00:30:00.25+02:00\"}}}"),
                           "p.json", (struct policy_scope){&names, 3}, &file, &(struct error){0}));
    char text[128] = "";
    json_dumpb(file.drains, text, sizeof(text) - 1, JSON_COMPACT);
    CHECK_STRING(text,
                 "{\"sc1\":{\"reason\":\"\",\"since\":null,\"until\":\"2029-12-31T22:30:00Z\"}}");
    policy_file_free(&file);
    subcluster_names_free(&names);
}

TEST(a_machine_list_reads_the_same_however_it_was_saved)
{
    static const char *const lists[] = {
        "h1, sc0, /r\nh2, sc1, /r",
        (BOM "H1;SC0;R\r\n\r\n;;\r\nh2;sc1;r;\r\n"),
        "Our hosts\nh1:45454,sc0,/r\nh1:45455,sc0,/r\nh2:8041\u00a0,\u00a0sc1,/r\u200b\n",
        "Hosts of sc0, \"new\nhost,cluster,rack\nh1,sc0,/r\nrack,node,cluster\n/r,h2,sc1\n",
        "sep=;\nh1;sc0;/r\nh2;sc1;/r\n",
        "h1\tsc0\t/r\rh2\tsc1\t/r\r",
        "Machines\n\"h1\", \"sc0\" ,\" /r \" # first, of two\n\"# a, b\",,\nh2,sc1,/r\nh2,sc1,r\n",
        "Hosts of 2024, by rack\nRack,Note,Host name,Sub-cluster\n/r,\"a, b\",h1,sc0\n/r,,h2,sc1\n",
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct error error = {""};
        struct topology *topology = load_machines(lists[i], &error);
        CHECK_STRING(error.message, "");
        CHECK_INT(topology_locate(topology, "h1").owners, 1);
        CHECK_INT(topology_locate(topology, "h2").owners, 2);
        CHECK_INT(topology_locate(topology, "/r").owners, 3);
        topology_destroy(topology);
    }
}

TEST(a_bad_machine_list_is_refused_with_line_and_cause)
{
    static const struct refusal refusals[] = {
        {"h1,sc0,/r\n\nH1,sc7,/r", ":3: host \"H1\" is listed under two sub-clusters, sc0 and sc7"},
        {"h1,sc0,/r\nh1,sc0,/q", ":2: host \"h1\" is listed in two racks"},
        {"h1,sc0\nh2,sc0,/r", ":1: the rack is missing"},
        {"h1\nh2,sc0,/r", ":1: the sub-cluster is missing"},
        {"h1 sc0 /r\nh2,sc0,/r", ":1: the host \"h1 sc0 /r\" holds"},
        {"alpha,\nh2,sc0,/r", ":1: the sub-cluster is missing"},
        {"alpha,sc9\nh2,sc0,/r", ":1: the rack is missing"},
        {"node 1,sc9,/r\nh2,sc0,/r", ":1: the host \"node 1\" holds"},
        {"h1,r1,sc0", ":1: \"r1\" is no sub-cluster, but another field is one"},
        {"h1,sc0,r1\nsc1,h2,r1", ":2: \"h2\" is no sub-cluster, but another field is one"},
        {"#\nh1,east,/r\nh2,west,/r",
         ":2: no line names a member of the federation, which has sc0"},
        {"h1,sc0,/r\nh2,sc1\xa0,/r", ":2: the sub-cluster \"sc1\xa0\" holds an invisible"},
        {"h1,/r,sc0", ":1: the sub-cluster \"/r\" looks like a rack"},
        {"h1,sc0,/r,x", ":1: the line has 4 fields"},
        {"h1,sc0,/r\n\"h2,sc0,/r", ":2: a quote"},
        {"\nsome other file", ":2: no line has the form"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct error error;
        CHECK(load_machines(refusals[i].text, &error) == NULL);
        CHECK_CONTAINS(error.message, refusals[i].message);
    }
}

TEST(input_past_a_limit_is_refused)
{
    struct error error;
    const char *huge = arena_format(check_arena(), "%*s", 4 * 1024 * 1024 + 1, "x");
    CHECK(load_settings(huge, &error) == NULL);
    CHECK_CONTAINS(error.message, "limit of 256 KiB");
    CHECK(parse_policies(huge, &error) == NULL);
    CHECK_CONTAINS(error.message, "limit of 4096 KiB");
    CHECK(load_machines(huge, &error) == NULL);
    CHECK_CONTAINS(error.message, ":1: the line is longer");
}
