/* What the ZooKeeper store makes of nodes, and how it seals tokens. The operator suite tries it
 * against a server. */
#include <sodium.h>

#include "common/yarn/seal.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/zookeeper/mirror.h"
#include "tests/unit/check.h"

#define MANAGERS "org.apache.hadoop.yarn.server.federation.policies.manager."
#define MEMBER(state) BYTES("\x0a\x03\x0a\x01z\x12\x07rm:8030\x1a\x07rm:8032\x30\x05\x38" state)

static const struct application_id application = {1700000000000, 42};

struct node {
    enum mirror_part part;
    const char *name;
    struct bytes data;
    int64_t changed; /* by this transaction */
};

struct outcome {
    const char *members, *queues, *drains, *faults;
    int64_t version;
};

static const char *text_of(json_t *contents, const char *key)
{
    char *text = json_dumps(json_object_get(contents, key), JSON_COMPACT | JSON_SORT_KEYS);
    const char *kept = arena_string(check_arena(), text);
    free(text);
    return kept;
}

/* Answers a mirror's requests from `nodes`, which end with one that has no name. */
static void serve(const struct mirror *mirror, struct batch *batch, const struct node *nodes)
{
    for (size_t i = 0; i < batch->requests.count; i++) {
        struct batch_request *request = &batch->requests.items[i];
        for (const struct node *node = nodes; node->name != NULL; node++) {
            const char *folder = mirror->folders[node->part].path;
            const char *path = arena_format(batch->arena, "%s/%s", folder, node->name);
            if (strcmp(request->path, folder) == 0) {
                *ARRAY_PUSH(batch->arena, request->children) = node->name;
            } else if (strcmp(request->path, path) == 0) {
                request->data = node->data;
                request->stat.mzxid = node->changed;
            }
        }
    }
}

static struct outcome read_nodes(const struct node *nodes, const char *last_text)
{
    struct mirror mirror = {
        .folders = {{.path = "/members"}, {.path = "/policies"}, {.path = "/own"}}};
    struct error faults;
    struct batch batch;
    do {
        batch = (struct batch){.arena = check_arena()};
        mirror_ask(&mirror, &batch);
        serve(&mirror, &batch, nodes);
        CHECK(mirror_take(&mirror, &batch, &faults));
    } while (batch.requests.count > 0);
    json_t *last = json_loads(last_text, 0, NULL);
    json_t *contents = contents_read(mirror_records(&mirror), last, &faults);
    struct outcome outcome = {
        text_of(contents, "members"),
        text_of(contents, "queues"),
        text_of(contents, "drains"),
        arena_string(check_arena(), faults.message),
        json_integer_value(json_object_get(contents, "version")),
    };
    json_decref(contents);
    json_decref(last);
    mirror_clear(&mirror);
    return outcome;
}
#define READ(last, ...) read_nodes((struct node[]){__VA_ARGS__, {0}}, last)

static struct node record(const char *queue, const char *manager, const char *params)
{
    struct hadoop_record content = {manager, bytes_of_string(params)};
    return (struct node){MIRROR_POLICIES, queue,
                         formats_write_policy(check_arena(), queue, &content), 7};
}

static struct node own(const char *name, const char *text)
{
    return (struct node){MIRROR_OWN, name, bytes_of_string(text), 5};
}

/* What an edit of ours leaves beside the record `written`. */
static struct node own_entry(struct node written)
{
    return own("queues",
               arena_format(check_arena(),
                            "{\"format\":1,\"queues\":{\"etl\":{\"record\":\"%s\",\"policy\":"
                            "{\"policy\":\"locality-multicast\",\"start_at_register\":true}}}}",
                            formats_fingerprint(check_arena(), written.data)));
}

static struct node weighted(const char *queue)
{
    return record(queue, MANAGERS "WeightedLocalityPolicyManager",
                  "{\"amrmPolicyWeights\":{\"z\":0.5},\"headroomAlpha\":0.25}");
}

TEST(a_member_has_hadoops_state_and_the_active_addresses)
{
    struct outcome read = READ("{}", {MIRROR_MEMBERS, "z", MEMBER("\x05"), 1});
    CHECK_STRING(read.members, "{\"z\":{\"client_address\":\"rm:8032\","
                               "\"scheduler_address\":\"rm:8030\",\"state\":\"SC_LOST\"}}");
    CHECK_CONTAINS(READ("{}", {MIRROR_MEMBERS, "z", MEMBER("\x63"), 1}).members, "SC_UNKNOWN");
}

TEST(a_damaged_member_stays_as_it_was_and_is_reported)
{
    struct outcome read =
        READ("{\"members\":{\"z\":{\"state\":\"old\"}}}", {MIRROR_MEMBERS, "z", BYTES("\xff"), 1});
    CHECK_STRING(read.members, "{\"z\":{\"state\":\"old\"}}");
    CHECK_STRING(read.faults, "/members/z: not a sub-cluster's record");
}

TEST(a_policy_record_has_hadoops_field_numbers)
{
    CHECK_BYTES(record("q", "M", "{}").data, BYTES("\x0a\x01q\x12\x01M\x1a\x02{}"));
}

TEST(an_applications_record_gives_its_submission_if_it_has_one)
{
    CHECK_BYTES(formats_read_submission(check_arena(), BYTES("\x0a\x01i\x18\x09\x22\x03sub")),
                BYTES("sub"));
    CHECK_INT(formats_read_submission(check_arena(), BYTES("\x0a\x03sc0")).size, 0);
}

TEST(our_policy_holds_whole_while_the_record_is_ours)
{
    struct outcome read = READ("{}", weighted("etl"), own_entry(weighted("etl")));
    CHECK_STRING(read.queues,
                 "{\"etl\":{\"policy\":\"locality-multicast\",\"start_at_register\":true}}");
}

TEST(an_overwritten_record_wins_for_what_it_can_say)
{
    struct outcome read = READ("{}", weighted("etl"), own_entry(record("etl", "Ours", "")));
    CHECK_STRING(read.queues, "{\"etl\":{\"alpha\":0.25,\"policy\":\"locality-multicast\","
                              "\"start_at_register\":true,\"weights\":{\"z\":0.5}}}");
    CHECK_STRING(read.faults, "");
}

TEST(a_deleted_record_takes_our_keys_with_it)
{
    CHECK_STRING(READ("{}", own_entry(weighted("etl"))).queues, "{}");
}

TEST(a_custom_manager_keeps_that_queues_last_policy_and_spares_the_others)
{
    struct outcome read = READ("{\"queues\":{\"etl\":{\"policy\":\"reject\"}}}",
                               record("etl", "com.example.Mine", ""),
                               record("web", MANAGERS "HomePolicyManager", ""));
    CHECK_STRING(read.queues, "{\"etl\":{\"policy\":\"reject\"},\"web\":{\"policy\":\"home\"}}");
    CHECK_CONTAINS(read.faults, "/policies/etl");
    CHECK_CONTAINS(read.faults, "com.example.Mine");
}

TEST(of_two_records_for_one_queue_the_full_name_counts)
{
    struct outcome read =
        READ("{}", weighted("etl"), record("root.etl", MANAGERS "HomePolicyManager", ""));
    CHECK_STRING(read.queues, "{\"root.etl\":{\"policy\":\"home\"}}");
}

TEST(the_version_follows_policies_but_not_heartbeats_or_drains)
{
    struct outcome read =
        READ("{}", weighted("etl"), {MIRROR_MEMBERS, "z", MEMBER("\x02"), 90},
             {MIRROR_OWN, "drains", BYTES("{\"format\":1,\"drains\":{\"z\":{}}}"), 91});
    CHECK_INT(read.version, 7);
    CHECK_STRING(read.drains, "{\"z\":{}}");
}

TEST(a_later_releases_format_is_reported_and_not_read)
{
    struct outcome read =
        READ("{\"drains\":{\"z\":{}}}", own("drains", "{\"format\":2,\"drains\":{}}"));
    CHECK_STRING(read.drains, "{\"z\":{}}");
    CHECK_CONTAINS(read.faults, "/own/drains: a later release wrote it");
}

static struct seal_key key_of(const char *secret)
{
    struct seal_key key;
    struct error error;
    CHECK(sodium_init() >= 0 && seal_derive_key(&key, secret, &error));
    return key;
}

TEST(a_token_opens_only_with_its_secret_application_and_subcluster)
{
    struct arena *arena = check_arena();
    struct seal_key key = key_of("the federation's secret");
    struct seal_key other = key_of("another federation's secret");
    struct bytes sealed = seal_close(arena, &key, application, "sc1", BYTES("password"));
    struct application_id next = {application.cluster_timestamp, application.number + 1};
    struct bytes token;
    CHECK(memmem(sealed.data, sealed.size, "password", 8) == NULL);
    CHECK(!seal_open(arena, &other, application, "sc1", sealed, &token));
    CHECK(!seal_open(arena, &key, next, "sc1", sealed, &token));
    CHECK(!seal_open(arena, &key, application, "sc2", sealed, &token));
    CHECK(seal_open(arena, &key, application, "sc1", sealed, &token));
    CHECK_BYTES(token, BYTES("password"));
}

TEST(a_token_that_is_changed_or_cut_short_does_not_open)
{
    struct arena *arena = check_arena();
    struct seal_key key = key_of("the federation's secret");
    struct bytes sealed = seal_close(arena, &key, application, "sc1", BYTES("password"));
    struct bytes token;
    for (size_t i = 0; i < sealed.size; i++) {
        struct bytes changed = arena_bytes(arena, sealed);
        ((uint8_t *)changed.data)[i] ^= 1;
        CHECK(!seal_open(arena, &key, application, "sc1", changed, &token));
        CHECK(!seal_open(arena, &key, application, "sc1", (struct bytes){sealed.data, i}, &token));
    }
}

TEST(a_short_secret_is_refused)
{
    struct seal_key key;
    struct error error;
    CHECK(!seal_derive_key(&key, "short", &error));
    CHECK_CONTAINS(error.message, "at least 16");
}
