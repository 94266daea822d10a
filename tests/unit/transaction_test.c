/* What edits and drains make of the Router's records, in a store that is only in memory. The
 * operator suite shows what a real Router does with them. */
#include "common/base/alloc.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/common/transaction.h"
#include "tests/unit/check.h"

#define RUNNING BYTES("\x0a\x03\x0a\x01z\x12\x07rm:8030\x1a\x07rm:8032\x30\x05\x38\x02")
#define LOST BYTES("\x0a\x03\x0a\x01z\x12\x07rm:8030\x1a\x07rm:8032\x30\x05\x38\x05")
#define LOCALITY "WeightedLocality"
#define ALL_THREE                                                                                  \
    "{ 'routerPolicyWeights' : {'a': 0.5, 'b': 0.3, 'c': 0.2}, 'amrmPolicyWeights': {'a': 1} }"
#define ENTRIES                                                                                    \
    "{'routerPolicyWeights':{'entry':[{'key':{'id':'a'},'value':'0.5'},{'key':{'id':'b'},'value':" \
    "'0.5'}]}}"

struct memory {
    struct store_records records;
    json_t *contents;
    struct error faults;
    struct error error;    /* of the last transaction */
    enum hadoop_form form; /* that the operator names */
};

static char *quoted(const char *text, char from, char to)
{
    char *copy = arena_string(check_arena(), text);
    for (char *at = copy; (at = strchr(at, from)) != NULL;) {
        *at = to;
    }
    return copy;
}

/* JSON stands here with single quotes. */
static json_t *parse(const char *text)
{
    return text != NULL ? json_loads(quoted(text, '\'', '"'), 0, NULL) : NULL;
}

static const char *text_of(const json_t *json)
{
    char text[1024] = "";
    json_dumpb(json, text, sizeof(text) - 1,
               JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    return quoted(text, '"', '\'');
}

static void put(struct store_record **table, const char *name, struct bytes data)
{
    struct store_record *record = records_find(*table, name);
    if (record == NULL) {
        record = arena_alloc(check_arena(), 1, sizeof(*record));
        record->name = record->path = arena_string(check_arena(), name);
        HASH_ADD_KEYPTR(hh, *table, record->name, strlen(name), record);
    }
    record->data = data;
}

static void read_again(struct memory *memory)
{
    json_t *last = memory->contents;
    memory->contents = contents_read(memory->records, last, &memory->faults);
    json_decref(last);
}

static struct memory open_memory(void)
{
    struct memory memory = {0};
    put(&memory.records.members, "a", RUNNING);
    put(&memory.records.members, "b", RUNNING);
    put(&memory.records.members, "c", RUNNING);
    read_again(&memory);
    return memory;
}

static void close_memory(struct memory *memory)
{
    HASH_CLEAR(hh, memory->records.members);
    HASH_CLEAR(hh, memory->records.policies);
    HASH_CLEAR(hh, memory->records.own);
    json_decref(memory->contents);
}
#define MEMORY __attribute__((cleanup(close_memory))) struct memory memory = open_memory()

static struct bytes hadoop_writes(struct memory *memory, const char *queue, const char *manager,
                                  const char *params)
{
    struct hadoop_record record = {
        arena_format(check_arena(), PACKAGE_OF_MANAGERS "%sPolicyManager", manager),
        bytes_of_string(quoted(params, '\'', '"'))};
    struct bytes data = formats_write_policy(check_arena(), queue, &record);
    put(&memory->records.policies, queue, data);
    read_again(memory);
    return data;
}

static struct transaction begin(const struct memory *memory)
{
    return (struct transaction){
        .arena = check_arena(), .records = memory->records, .contents = memory->contents};
}

static bool commit(struct memory *memory, const struct transaction *transaction,
                   enum store_status status)
{
    memory->error = transaction->error;
    for (size_t i = 0; status == STORE_OK && i < transaction->writes.count; i++) {
        const struct record_write *write = &transaction->writes.items[i];
        struct store_record **table = write->own ? &memory->records.own : &memory->records.policies;
        struct store_record *old = records_find(*table, write->name);
        CHECK(write->old == old);
        if (write->verb == RECORD_PUT) {
            put(table, write->name, write->data);
        } else if (write->verb == RECORD_DELETE && old != NULL) {
            HASH_DEL(*table, old);
        }
    }
    read_again(memory);
    return status == STORE_OK;
}

static bool set_drain(struct memory *memory, const char *id, const char *text)
{
    struct transaction transaction = begin(memory);
    struct store_drain change = {id, parse(text), NULL, memory->form};
    enum store_status status = transaction_set_drain(&transaction, &change);
    store_drain_release(&change);
    return commit(memory, &transaction, status);
}

static bool drain(struct memory *memory, const char *id)
{
    return set_drain(memory, id, "{'reason': '', 'router': true}");
}

static bool undrain(struct memory *memory, const char *id)
{
    return set_drain(memory, id, NULL);
}

/* With NULL for `queues` they stay. */
static bool edit(struct memory *memory, const char *queues, const char *router)
{
    struct transaction transaction = begin(memory);
    struct store_edit change = {
        .queues = parse(queues) ?: json_incref(json_object_get(memory->contents, "queues")),
        .router = parse(router),
        .router_form = memory->form};
    enum store_status status = transaction_put_policies(&transaction, &change);
    store_edit_release(&change);
    return commit(memory, &transaction, status);
}

static struct bytes stored(const struct memory *memory, const char *queue)
{
    const struct store_record *record = records_find(memory->records.policies, queue);
    return record != NULL ? record->data : (struct bytes){0};
}

static struct hadoop_record record_of(const struct memory *memory, const char *queue)
{
    struct hadoop_record record;
    CHECK(formats_read_policy(check_arena(), stored(memory, queue), &record, &(struct error){0}));
    return record;
}

static const char *params_of(const struct memory *memory, const char *queue)
{
    struct bytes params = record_of(memory, queue).params;
    return arena_format(check_arena(), "%.*s", (int)params.size, params.data);
}

/* The weights that the Router reads. */
static const char *weights(const struct memory *memory, const char *queue)
{
    struct hadoop_record record = record_of(memory, queue);
    json_t *routing = hadoop_weights_routing(check_arena(), &record);
    const char *text = text_of(json_object_get(routing, "weights"));
    json_decref(routing);
    return text;
}

static const char *shown(const struct memory *memory, const char *key)
{
    return text_of(json_object_get(memory->contents, key));
}

TEST(overlapping_drains_end_in_either_order_with_the_very_same_record)
{
    for (int a_first = 0; a_first < 2; a_first++) {
        MEMORY;
        struct bytes before = hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
        const char *router = shown(&memory, "router");

        CHECK(drain(&memory, "a") && drain(&memory, "b"));
        CHECK_STRING(weights(&memory, "*"), "{'a':0.0,'b':0.0,'c':0.2}");
        CHECK_STRING(shown(&memory, "router"), router);
        CHECK(undrain(&memory, a_first ? "a" : "b"));
        CHECK_STRING(weights(&memory, "*"),
                     a_first ? "{'a':0.5,'b':0.0,'c':0.2}" : "{'a':0.0,'b':0.3,'c':0.2}");
        CHECK(undrain(&memory, a_first ? "b" : "a"));

        CHECK_BYTES(stored(&memory, "*"), before);
        CHECK_STRING(memory.faults.message, "");
    }
}

TEST(a_drain_changes_no_policy_of_the_daemons)
{
    MEMORY;
    hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
    hadoop_writes(&memory, "adhoc", "Home", "");
    hadoop_writes(&memory, "gone", "PriorityBroadcast", ENTRIES);
    CHECK(edit(&memory, "{'*': {'policy': 'fill', 'order': ['b']}, 'adhoc': {'policy': 'home'}}",
               NULL));
    const char *queues = shown(&memory, "queues");
    memory.form = HADOOP_FORM_OBJECT;

    CHECK(drain(&memory, "a"));
    CHECK_STRING(weights(&memory, "adhoc"), "{'a':0.0,'b':1.0,'c':1.0}");
    CHECK_STRING(weights(&memory, "gone"), "{'a':0.0,'b':0.5}");
    CHECK_STRING(shown(&memory, "queues"), queues);
    CHECK(undrain(&memory, "a"));
    CHECK_STRING(shown(&memory, "queues"), queues);
}

TEST(a_plain_drain_leaves_the_router_alone_and_does_not_lift_its_drain)
{
    MEMORY;
    struct bytes before = hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
    CHECK(set_drain(&memory, "a", "{'reason': ''}"));
    CHECK_BYTES(stored(&memory, "*"), before);

    CHECK(drain(&memory, "a") && set_drain(&memory, "a", "{'reason': ''}"));
    CHECK_STRING(weights(&memory, "*"), "{'a':0.0,'b':0.3,'c':0.2}");
}

TEST(edits_during_a_drain_keep_to_it_and_outlast_it)
{
    MEMORY;
    hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
    CHECK(drain(&memory, "a"));

    CHECK(edit(&memory, "{'*': {'weights': {'c': 7}}, 'new': {'policy': 'home'}}", NULL));
    CHECK(edit(&memory, NULL, "{'*': {'weights': {'A': 1, 'b': 2}}}"));
    CHECK_STRING(weights(&memory, "*"), "{'a':0.0,'b':2.0}");
    CHECK_STRING(weights(&memory, "new"), "{'a':0.0,'b':0.3,'c':0.2}");
    CHECK(!edit(&memory, NULL, "{'new': {'weights': {'a': 1}}}"));
    CHECK_CONTAINS(memory.error.message, "no running sub-cluster would be left");

    CHECK(undrain(&memory, "a"));
    CHECK_STRING(weights(&memory, "*"), "{'a':1.0,'b':2.0}");
    CHECK_STRING(weights(&memory, "new"), "{'a':0.5,'b':0.3,'c':0.2}");
    CHECK_CONTAINS(params_of(&memory, "*"), "{\"c\":7}");
}

TEST(router_weights_that_hadoop_writes_during_a_drain_stand_and_are_reported)
{
    for (int drains_again = 0; drains_again < 2; drains_again++) {
        MEMORY;
        hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
        CHECK(drain(&memory, "a"));

        struct bytes theirs = hadoop_writes(&memory, "*", "PriorityBroadcast", ENTRIES);
        CHECK_CONTAINS(memory.faults.message, "changed during the drain of a");
        if (drains_again) {
            CHECK(drain(&memory, "a"));
            CHECK_STRING(memory.faults.message, "");
        }

        CHECK(undrain(&memory, "a"));
        CHECK_BYTES(stored(&memory, "*"), theirs);
    }
}

TEST(hadoops_edit_that_keeps_the_drained_weights_gets_the_old_ones_back)
{
    MEMORY;
    hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
    CHECK(drain(&memory, "a"));
    hadoop_writes(
        &memory, "*", LOCALITY,
        "{'routerPolicyWeights': {'c': 0.2, 'b': 0.3, 'a': 0}, 'amrmPolicyWeights': {'b': 1}}");

    CHECK(undrain(&memory, "a"));

    CHECK_STRING(weights(&memory, "*"), "{'a':0.5,'b':0.3,'c':0.2}");
    CHECK_CONTAINS(shown(&memory, "queues"), "'weights':{'b':1.0}");
}

TEST(a_record_that_hadoop_deletes_during_a_drain_stays_deleted)
{
    MEMORY;
    hadoop_writes(&memory, "etl", LOCALITY, ALL_THREE);
    CHECK(drain(&memory, "a"));
    struct store_record *record = records_find(memory.records.policies, "etl");
    HASH_DEL(memory.records.policies, record);
    read_again(&memory);

    CHECK(undrain(&memory, "a"));

    CHECK_INT(stored(&memory, "etl").size, 0);
}

TEST(a_drain_that_was_lifted_without_its_records_is_reported_until_an_undrain)
{
    MEMORY;
    struct bytes before = hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
    CHECK(drain(&memory, "a"));
    put(&memory.records.own, OWN_DRAINS, BYTES("{\"format\":1,\"drains\":{}}"));
    read_again(&memory);
    CHECK_CONTAINS(memory.faults.message, "still kept from a");

    CHECK(undrain(&memory, "a"));

    CHECK_BYTES(stored(&memory, "*"), before);
    CHECK_STRING(memory.faults.message, "");
}

TEST(without_any_weights_in_the_store_the_operator_names_their_form)
{
    MEMORY;
    CHECK(!drain(&memory, "a"));
    CHECK_CONTAINS(memory.error.message, "--router-version");

    for (int minor = 4; minor <= 5; minor++) {
        CHECK(hadoop_weights_form_of_version(minor == 4 ? "3.4.1" : "3.5", &memory.form,
                                             &memory.error));
        CHECK(drain(&memory, "a"));
        CHECK_INT(strstr(params_of(&memory, "*"), "entry") != NULL, minor == 4);
        CHECK_STRING(shown(&memory, "queues"), "{}");
        CHECK(undrain(&memory, "a"));
        CHECK_STRING(record_of(&memory, "*").manager, DEFAULT_MANAGER);
        CHECK_STRING(shown(&memory, "queues"), "{}");
    }
}

TEST(a_drain_is_refused_if_a_queue_could_not_follow_it)
{
    static const char *const cases[][3] = {
        {LOCALITY, "{'routerPolicyWeights': {'a': 1, 'b': 0}}", "no running sub-cluster"},
        {LOCALITY, "{'routerPolicyWeights': {'a': 1, 'c': 1, 'gone': 1}}",
         "no running sub-cluster"},
        {"HashBroadcast", "", "HashBroadcastPolicyManager has no weights"},
        {"OurOwn", ALL_THREE, "OurOwnPolicyManager has no weights"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        MEMORY;
        put(&memory.records.members, "c", LOST);
        hadoop_writes(&memory, "*", "RejectAll", "");
        hadoop_writes(&memory, "etl", cases[i][0], cases[i][1]);
        CHECK(!drain(&memory, "a"));
        CHECK_CONTAINS(memory.error.message, "queue \"etl\"");
        CHECK_CONTAINS(memory.error.message, cases[i][2]);
    }
}

TEST(router_weights_give_a_queue_no_policy_and_null_takes_them_back)
{
    MEMORY;
    hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
    const char *queues = shown(&memory, "queues");

    CHECK(edit(&memory, NULL, "{'etl': {'weights': {'b': 1}}}"));
    CHECK_STRING(weights(&memory, "etl"), "{'b':1.0}");
    CHECK_STRING(shown(&memory, "queues"), queues);

    CHECK(edit(&memory, NULL, "{'etl': null}"));
    CHECK_INT(stored(&memory, "etl").size, 0);
}

TEST(unfit_router_weights_are_refused)
{
    static const char *const cases[][2] = {
        {"{'*': {'weights': {'a': 0}}}", "no sub-cluster has a weight"},
        {"{'*': {'weights': {'z': 1}}}", "\"z\" is no sub-cluster"},
        {"{'*': {'weights': {'a': -1}}}", "must be 0, or from"},
        {"{'*': {'weights': {'a': 1e39}}}", "must be 0, or from"},
        {"{'*': {'weights': {'a': '1'}}}", "must be 0, or from"},
        {"{'*': {'weights': {'a': 1, 'A': 1}}}", "duplicate"},
        {"{'*': {'weights': null}}", "needs weights"},
        {"{'*': {'policy': 'best', 'weights': null}}", "the policy must be"},
        {"{'closed': {'weights': {'a': 1}}}", "rejects every job"},
    };
    MEMORY;
    hadoop_writes(&memory, "*", LOCALITY, ALL_THREE);
    hadoop_writes(&memory, "closed", "RejectAll", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK(!edit(&memory, NULL, cases[i][0]));
        CHECK_CONTAINS(memory.error.message, cases[i][1]);
    }
}

#define WITH_GANGS                                                                                 \
    "{'etl':{'choices':{'big':{'placement':{'gang':{'size':9}}}},"                                 \
    "'placement':{'gang':{'size':4},'packing':'pack'}},'web':{'policy':'home'}}"
#define WITHOUT_GANGS                                                                              \
    "{'etl':{'choices':{'big':{'placement':{}}},'placement':{'packing':'pack'}},"                  \
    "'web':{'policy':'home'}}"

/* Takes the reference to `holder`. */
static const char *queues_in(json_t *holder)
{
    const char *text = text_of(json_object_get(holder, "queues"));
    json_decref(holder);
    return text;
}

TEST(the_queues_keep_a_gang_where_the_first_release_does_not_look)
{
    MEMORY;
    CHECK(edit(&memory, WITH_GANGS, NULL));

    json_t *own = records_own(memory.records, OWN_QUEUES, &memory.error);
    CHECK_STRING(text_of(json_object_get(json_object_get(own, "etl"), "policy")),
                 "{'choices':{'big':{'placement':{}}},'placement':{'packing':'pack'}}");
    CHECK_STRING(queues_in(json_incref(memory.contents)), WITH_GANGS);
    json_decref(own);
}

TEST(the_history_and_the_cache_keep_a_gang_where_the_first_release_does_not_look)
{
    struct error error;
    json_t *contents = parse("{'queues':" WITH_GANGS "}");
    struct bytes version = formats_write_version(check_arena(), json_copy(contents));
    struct bytes cache = formats_write_view(check_arena(), contents);

    json_t *cached = formats_read_own(cache, "view", &error);
    CHECK_STRING(queues_in(json_incref(json_object_get(cached, "view"))), WITHOUT_GANGS);
    CHECK_STRING(queues_in(formats_read_own(version, "queues", &error)), WITHOUT_GANGS);

    json_t *restored = formats_read_view(cache, &error);
    CHECK_STRING(text_of(restored), "{'queues':" WITH_GANGS "}");
    CHECK_STRING(queues_in(formats_read_version(version, &error)), WITH_GANGS);
    CHECK_STRING(queues_in(contents), WITH_GANGS);
    json_decref(cached);
    json_decref(restored);
}
