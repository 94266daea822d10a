/* Placement as a job states it: in tags, and in YARN's PlacementConstraint. */
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "policies/constraints/statements.h"
#include "tests/unit/check.h"
#include "tests/unit/placement_text.h"

#define OURS TAG_PREFIX
#define PARTITION "yarn_node_partition/"
#define NO_CONSTRAINT ((struct bytes){0})

static const struct application_id own_id = {1700, 7};

/* The pieces of `list`, between commas. */
static string_array split(const char *list)
{
    string_array pieces = {0};
    char *rest = list[0] != '\0' ? arena_string(check_arena(), list) : NULL;
    while (rest != NULL) {
        *ARRAY_PUSH(check_arena(), pieces) = strsep(&rest, ",");
    }
    return pieces;
}

static const struct tiers *two_tiers(void)
{
    struct tiers *tiers = tiers_create(check_arena());
    struct error error;
    CHECK(tiers_add(tiers, &(struct tier){.name = "Permanent", .subclusters = 1}, &error));
    CHECK(tiers_add(tiers, &(struct tier){.name = "elastic", .hosts = split("vm-*")}, &error));
    return tiers;
}

/* The placement as text, or else the refusal. */
static const char *under(struct placement queue, const char *tags)
{
    struct error error;
    return statements_read_tags(split(tags), two_tiers(), &queue, &error)
               ? placement_text(&queue)
               : arena_string(check_arena(), error.message);
}

static const char *of_tags(const char *tags)
{
    return under((struct placement){0}, tags);
}

static const char *of_registered(const char *tags, struct bytes constraint, bytes_array registered)
{
    struct scheduling_request request = {
        .priority = 4, .tags = split(tags), .constraint = constraint};
    struct statement statement = {0};
    struct error error;
    struct registered_constraints entries = constraints_register(check_arena(), registered);
    if (!statements_read_request(check_arena(), &request, &entries, own_id, two_tiers(), &statement,
                                 &error)) {
        return arena_string(check_arena(), error.message);
    }
    const char *text = placement_text(&statement.placement);
    return statement.label ? arena_format(check_arena(), "%s[%s]", text, statement.label) : text;
}

static const char *of_request(const char *tags, struct bytes constraint)
{
    return of_registered(tags, constraint, (bytes_array){0});
}

static const char *of_constraint(struct bytes constraint)
{
    return of_request("", constraint);
}

/* Protobuf by hand, with Hadoop's field numbers, so that these tests also check ours. */
static struct bytes join(struct bytes first, struct bytes second)
{
    return arena_join(check_arena(), first, second);
}

static struct bytes varint(uint64_t value)
{
    uint8_t data[10];
    size_t size = 0;
    for (; value > 0x7f; value >>= 7) {
        data[size++] = (uint8_t)(value | 0x80);
    }
    data[size++] = (uint8_t)value;
    return arena_bytes(check_arena(), (struct bytes){data, size});
}

static struct bytes number(unsigned field, int64_t value)
{
    return join(varint(field << 3), varint((uint64_t)value));
}

static struct bytes nested(unsigned field, struct bytes content)
{
    return join(join(varint(field << 3 | 2), varint(content.size)), content);
}

static struct bytes texts(unsigned field, const char *list)
{
    struct bytes all = {0};
    string_array pieces = split(list);
    for (size_t i = 0; i < pieces.count; i++) {
        all = join(all, nested(field, bytes_of_string(pieces.items[i])));
    }
    return all;
}

static struct bytes target(int type, const char *key, const char *values)
{
    return nested(2, join(join(number(1, type), texts(2, key)), texts(3, values)));
}

static struct bytes tagged(const char *tags)
{
    return target(2, "self", tags);
}

static struct bytes simple(const char *scope, int32_t min, int32_t max, struct bytes targets)
{
    return nested(1, join(join(texts(1, scope), targets), join(number(3, min), number(4, max))));
}

static struct bytes not_in(const char *scope, const char *tags)
{
    return simple(scope, 0, 0, tagged(tags));
}

static struct bytes in(const char *scope, const char *tags)
{
    return simple(scope, 1, INT32_MAX, tagged(tags));
}

static struct bytes joined(int composition, struct bytes first, struct bytes second)
{
    struct bytes children = join(nested(2, first), second.size ? nested(2, second) : second);
    return nested(2, join(number(1, composition), children));
}

static struct bytes timed(struct bytes constraint, int64_t delay)
{
    return nested(3, join(nested(1, constraint), number(2, delay)));
}

static struct bytes delayed_or(struct bytes children)
{
    return nested(2, join(number(1, 3), children));
}

TEST(application_tags_state_rules_packing_tiers_and_a_ladder)
{
    CHECK_STRING(of_tags("nightly," OURS "policy=cheap"), "");
    CHECK_STRING(of_tags(OURS "spread=host"), "spread host 0 of * for *;");
    CHECK_STRING(of_tags(OURS "spread=rack:at_most=2:priority=5"), "spread rack 1 of 5 for 5;");
    CHECK_STRING(of_tags(OURS "gather=subcluster:tag=w:prefer=30s"),
                 "gather subcluster 0 of w for w until 30000;");
    CHECK_STRING(of_tags(" AMRMProxy:Spread = Node : PREFER "),
                 "spread host 0 of * for * until 10000;");
    CHECK_STRING(of_tags(OURS "packing=pack," OURS "tiers=elastic+permanent+other"),
                 "pack;tier 1;tier 0;tier 16;");
    CHECK_STRING(of_tags(OURS "ladder=rack=0s:federation=1m"), "rack at 0;anywhere at 60000;");
}

TEST(a_job_adds_to_its_queues_rules_and_replaces_the_rest)
{
    struct placement queue = {.rule_count = 1,
                              .rules = {{.required = true}},
                              .packing = PACKING_PACK,
                              .tier_count = 1,
                              .tiers = {1},
                              .widens = {[SCOPE_RACK] = true}};
    CHECK_STRING(under(queue, OURS "spread=host," OURS "gather=rack," OURS "packing=none," OURS
                                   "ladder=subcluster=1s"),
                 "spread host 0 of * for *;gather rack 0 of * for *;tier 1;subcluster at 1000;");
    CHECK_STRING(under(queue, OURS "ladder=none"), "spread host 0 of * for *;pack;tier 1;");
    CHECK_CONTAINS(under(queue, OURS "tiers=permanent"), "may be used here; those are elastic");
}

static struct gang_terms gang_of_tag(struct gang_terms of_queue, const char *tag)
{
    struct placement placement = {.gang = of_queue};
    CHECK(statements_read_tags(split(tag), NULL, &placement, &(struct error){0}));
    return placement.gang;
}

TEST(a_gang_tag_replaces_the_whole_of_the_queues_gang)
{
    struct gang_terms of_queue = {4, 5000, true};
    struct gang_terms plain = gang_of_tag(of_queue, OURS "gang=16");
    struct gang_terms full = gang_of_tag(of_queue, " AMRMProxy:Gang = 8 : SOFT : timeout = 2m ");

    CHECK(plain.size == 16 && plain.timeout_ms == 60000 && !plain.soft);
    CHECK(full.size == 8 && full.timeout_ms == 120000 && full.soft);
    CHECK_INT(gang_of_tag(of_queue, OURS "gang=none").size, 0);
    CHECK_INT(gang_of_tag(of_queue, "nightly").size, 4);
}

TEST(a_malformed_tag_is_refused_with_the_tag_and_the_cause)
{
    static const char *const refusals[][2] = {
        {"sprad=host", "tag \"amrmproxy:sprad=host\": \"sprad\" is unknown"},
        {"strict", "\"strict\" is unknown"},
        {"spread", "spread needs = and a value"},
        {"spread=row", "unknown scope \"row\"; use host, rack or subcluster"},
        {"spread=anywhere", "unknown scope"},
        {"spread=host:", "\"\" is none of at_most"},
        {"spread=host:at_most=0", "at_most must be a whole number from 1"},
        {"spread=host:at_most=2x", "at_most must be a whole number"},
        {"spread=host:priority=4294967296", "priority must be a whole number"},
        {"spread=host:at_most=1:at_most=2", "at_most is given twice"},
        {"spread=host:tag=", "must have 1 to 100 bytes"},
        {"spread=host:prefer=10", "\"10\" is not a duration"},
        {"gather=host:at_most=2", "only spread has at_most"},
        {"packing=tight", "use none, pack or spread"},
        {"packing=pack," OURS "packing=spread", "there is also \"amrmproxy:packing=pack\""},
        {"tiers=elastic+elastic", "listed twice"},
        {"tiers=gold", "those are Permanent, elastic, other"},
        {"ladder=host=1s", "use rack, subcluster or federation"},
        {"ladder=rack", "is not a duration"},
        {"ladder=rack=1s:rack=2s", "given twice"},
        {"gang=0", "a gang's size must be a whole number from 1 to 10000"},
        {"gang=10001", "from 1 to 10000"},
        {"gang=:soft", "must be a whole number"},
        {"gang=4:hard", "\"hard\" is neither timeout nor soft"},
        {"gang=4:soft=no", "soft takes no value"},
        {"gang=4:timeout=60", "is not a duration"},
        {"gang=4:timeout=6m", "must be from 1s to 5m"},
        {"gang=4:timeout=1s:timeout=2s", "given twice"},
        {"gang=4," OURS "gang=5", "there is also"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        CHECK_CONTAINS(of_tags(arena_format(check_arena(), OURS "%s", refusals[i][0])),
                       refusals[i][1]);
    }
    CHECK_CONTAINS(of_tags(arena_format(check_arena(), OURS "spread=%400s", "host")),
                   "over the limit of 400 bytes");
}

TEST(a_requests_tags_name_hosts_and_its_rules_count_its_priority)
{
    struct scheduling_request request = {.tags = split("w," OURS "host=A," OURS "host=b," OURS
                                                       "rack=/R:1," OURS "strict," OURS "cancel")};
    struct statement statement = {0};
    CHECK(statements_read_request(check_arena(), &request, &(struct registered_constraints){0},
                                  own_id, NULL, &statement, &(struct error){0}));
    CHECK(statement.strict && statement.cancel);
    CHECK_INT(statement.tags.count, 1);
    CHECK_INT(statement.hosts.count, 2);
    CHECK_STRING(statement.hosts.items[0], "A");
    CHECK_STRING(statement.racks.items[0], "/R:1");

    CHECK_STRING(of_request(OURS "spread=host," OURS "gather=rack:tag=Boss," OURS "label=GPU",
                            NO_CONSTRAINT),
                 "spread host 0 of 4 for *;gather rack 0 of Boss for *;[GPU]");
    CHECK_CONTAINS(of_request(OURS "strict", NO_CONSTRAINT), "needs a host or a rack");
    CHECK_CONTAINS(of_request(OURS "cancel=no", NO_CONSTRAINT), "takes no value");
    CHECK_CONTAINS(of_request(OURS "rack=r1", NO_CONSTRAINT), "starts with /");
    CHECK_CONTAINS(of_request(OURS "host=*", NO_CONSTRAINT), "not the name of a host");
}

TEST(cardinalities_count_the_containers_already_there_for_each_tag)
{
    CHECK_STRING(of_constraint(not_in("node", "a")), "spread host 0 of a for *;");
    CHECK_STRING(of_constraint(in("rack", "a,b")),
                 "gather rack 0 of a for *;gather rack 0 of b for *;");
    CHECK_STRING(of_constraint(simple("subcluster", 1, 2, tagged("a"))),
                 "gather subcluster 0 of a for *;spread subcluster 2 of a for *;");
    CHECK_STRING(of_constraint(simple("node", 0, INT32_MAX, tagged("a"))), "");
    CHECK_STRING(of_constraint(joined(1, not_in("node", "a"), in("rack", "b"))),
                 "spread host 0 of a for *;gather rack 0 of b for *;");
}

TEST(only_the_applications_own_namespace_is_honoured)
{
    static const char *const own[] = {"", "self", "app-id/application_1700_0007"};
    static const char *const foreign[] = {"all", "not-self", "app-tag/x", "app-id/",
                                          "app-id/application_1700_0008"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        CHECK_STRING(of_constraint(simple("node", 0, 0, target(2, own[i], "a"))),
                     "spread host 0 of a for *;");
    }
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        CHECK_CONTAINS(of_constraint(simple("node", 0, 0, target(2, foreign[i], "a"))),
                       "rules hold within one application");
    }
}

TEST(a_node_partition_is_the_label_even_beside_anti_affinity)
{
    struct bytes gpu = simple("node", 0, 0, join(tagged("a"), target(1, PARTITION, "gpu")));
    CHECK_STRING(of_constraint(gpu), "spread host 0 of a for *;[gpu]");
    CHECK_STRING(of_constraint(simple("node", 1, INT32_MAX, target(1, PARTITION, ""))), "[]");
    CHECK_CONTAINS(of_request(OURS "label=ssd", gpu), "only one node partition");
    CHECK_CONTAINS(of_constraint(delayed_or(timed(gpu, 1))), "neither delayed nor negated");
}

TEST(the_alternatives_of_a_delayed_or_give_way_in_turn)
{
    struct bytes racks = timed(not_in("rack", "a"), 5000);
    struct bytes hosts = timed(not_in("node", "a"), 2000);
    CHECK_STRING(of_constraint(delayed_or(join(racks, hosts))),
                 "spread rack 0 of a for * until 5000;spread host 0 of a for * until 7000;");
    CHECK_STRING(
        of_constraint(delayed_or(join(timed(in("node", "a"), 1), timed(in("rack", "a"), 1)))),
        "gather host 0 of a for * until 1;gather rack 0 of a for * until 2;");
    CHECK_CONTAINS(of_constraint(delayed_or(join(hosts, racks))), "must be a weaker form");
    CHECK_CONTAINS(of_constraint(delayed_or(join(timed(not_in("subcluster", "a"), 1), racks))),
                   "must be a weaker form");
}

TEST(what_has_no_exact_equal_is_refused_with_the_reason)
{
    struct bytes rule = not_in("node", "a");
    struct bytes counted = nested(3, join(nested(1, rule), join(number(2, 3), number(3, 2))));
    const struct {
        struct bytes constraint;
        const char *reason;
    } refusals[] = {
        {joined(2, rule, in("rack", "b")), "OR is not supported"},
        {simple("node", 2, 5, tagged("a")), "minimum cardinality above 1"},
        {simple("node", 1, 0, tagged("a")), "no cardinality is from 1 to 0"},
        {not_in("node", ""), "at least one allocation tag"},
        {not_in("zone", "a"), "unknown scope \"zone\""},
        {simple("node", 0, 0, target(1, "java", "8")), "node attribute \"java\""},
        {simple("node", 0, 0, target(1, PARTITION, "x,y")), "only one node partition"},
        {simple("node", 0, 0, target(3, "", "")), "allocation tags or a node partition"},
        {delayed_or(counted), "not a count of opportunities"},
        {delayed_or(timed(rule, INT64_MAX)), "from 0 to 24h"},
        {delayed_or(timed(delayed_or(timed(rule, 1)), 1)), "no other DELAYED_OR"},
        {not_in("node", "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q"), "up to 16 rules"},
        {not_in("node", arena_format(check_arena(), "%*s", MAX_CONSTRAINT_SIZE, "")),
         "65536 bytes"},
        {BYTES("\x0a\x05x"), "the placement constraint: it is malformed"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        CHECK_CONTAINS(of_constraint(refusals[i].constraint), refusals[i].reason);
    }
}

TEST(a_constraint_may_nest_to_the_limit_and_no_deeper)
{
    struct bytes constraint = not_in("node", "a");
    for (int depth = 1; depth <= 1000; depth++) {
        CHECK_CONTAINS(of_constraint(constraint),
                       depth <= MAX_CONSTRAINT_DEPTH ? "spread host" : "nests deeper");
        constraint = joined(1, constraint, NO_CONSTRAINT);
    }
}

TEST(registered_constraints_bind_the_requests_that_have_their_tags)
{
    struct bytes entries[] = {join(texts(1, "a"), nested(2, not_in("node", "a"))),
                              join(texts(1, "a,b"), nested(2, in("rack", "c")))};
    bytes_array registered = {entries, 2, 2};
    CHECK_STRING(of_registered("b", NO_CONSTRAINT, registered), "");
    CHECK_STRING(of_registered("a", not_in("rack", "x"), registered),
                 "spread rack 0 of x for *;spread host 0 of a for *;");
    CHECK_STRING(of_registered("b,a", NO_CONSTRAINT, registered),
                 "spread host 0 of a for *;gather rack 0 of c for *;");
}

TEST(of_a_thousand_registered_constraints_only_so_many_may_bind_one_request)
{
    bytes_array registered = {0};
    for (int i = 0; i < 1000; i++) {
        const char *tag = i < 800 ? arena_format(check_arena(), "role%d", i) : "common";
        *ARRAY_PUSH(check_arena(), registered) =
            join(texts(1, tag), nested(2, not_in("node", tag)));
    }
    CHECK_STRING(of_registered("role7,other,role799", NO_CONSTRAINT, registered),
                 "spread host 0 of role7 for *;spread host 0 of role799 for *;");
    CHECK_CONTAINS(of_registered("common", NO_CONSTRAINT, registered), "limit of 2048 bytes");
}

TEST(damaged_tags_and_constraints_are_read_or_refused_with_a_reason)
{
    const char *tags = OURS "spread=rack:at_most=2:tag=w:prefer=3s," OURS
                            "tiers=elastic+other," OURS "ladder=rack=1s:federation=2m," OURS
                            "host=a," OURS "strict," OURS "gang=4:timeout=9s:soft";
    struct bytes constraint =
        joined(1, simple("node", 1, 3, join(tagged("a,b"), target(1, PARTITION, "x"))),
               delayed_or(join(timed(in("node", "c"), 500), timed(in("rack", "c"), 900))));
    const struct tiers *tiers = two_tiers();
    int refused = 0;
    enum { ROUNDS = 5000 };
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        char *text = arena_string(check_arena(), tags);
        struct bytes damaged = arena_bytes(check_arena(), constraint);
        if (round % 2) {
            text[check_random(&seed) % strlen(tags)] = ":=+, 0\xff"[check_random(&seed) % 8];
        } else {
            size_t at = check_random(&seed) % damaged.size;
            ((uint8_t *)damaged.data)[at] = (uint8_t)check_random(&seed);
        }
        struct scheduling_request request = {.tags = split(text), .constraint = damaged};
        struct statement statement = {0};
        struct error error = {""};
        bool ok =
            statements_read_request(check_arena(), &request, &(struct registered_constraints){0},
                                    own_id, tiers, &statement, &error);
        CHECK(ok == (error.message[0] == '\0'));
        for (size_t i = 0; i < statement.placement.rule_count; i++) {
            const struct rule *rule = &statement.placement.rules[i];
            CHECK(rule->scope < SCOPE_ANYWHERE && rule->others >= 0 && rule->delay_ms >= 0);
        }
        refused += !ok;
    }
    CHECK(refused > 0 && refused < ROUNDS);
}

TEST(a_relabelled_container_keeps_all_but_its_request_id_and_tags)
{
    struct container sent = {.host = "h", .priority = 3, .tags = split("old")};
    struct bytes unknown = number(99, 1);
    struct bytes raw = join(codec_encode_container(check_arena(), &sent), unknown);
    sent.allocation_request_id = 42;
    sent.tags = split("a,b");
    struct bytes relabelled = codec_relabel_container(check_arena(), raw, 42, sent.tags);
    CHECK_BYTES(relabelled, join(codec_encode_container(check_arena(), &sent), unknown));
    struct container read;
    CHECK(codec_decode_container(check_arena(), relabelled, &read));
    CHECK_INT(read.tags.count, 2);
    CHECK_STRING(read.tags.items[1], "b");
}

TEST(a_rejection_holds_its_reason_and_the_request)
{
    struct scheduling_request request = {.allocation_request_id = 9, .containers = 2};
    struct bytes encoded = codec_encode_scheduling_request(check_arena(), &request);
    CHECK_BYTES(codec_encode_rejection(check_arena(), &request, "why"),
                join(join(number(1, 1), nested(2, encoded)), texts(1000, "why")));
}
