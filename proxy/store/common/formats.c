#include "proxy/store/common/formats.h"

#include <sodium.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/timestamp.h"
#include "common/net/address.h"
#include "proxy/config/json_loops.h"
#include "proxy/store/common/formats.pb-c.h"

enum { OWN_FORMAT = 1 };

static const char *const state_names[] = {
    "SC_UNKNOWN",         "SC_NEW",  "SC_RUNNING",      "SC_UNHEALTHY",
    "SC_DECOMMISSIONING", "SC_LOST", "SC_UNREGISTERED", "SC_DECOMMISSIONED",
};

static bool check_address(const char *text, struct error *error)
{
    struct address address;
    return text != NULL ? address_parse(&address, text, error)
                        : error_set(error, "an address is missing");
}

json_t *formats_read_member(struct bytes data, struct error *error)
{
    Stored__Member *message = stored__member__unpack(NULL, data.size, data.data);
    json_t *member = NULL;
    error_set(error, "not a sub-cluster's record");
    if (message != NULL && check_address(message->scheduler_address, error) &&
        check_address(message->client_address, error)) {
        size_t state = (size_t)message->state < COUNT_OF(state_names) ? (size_t)message->state : 0;
        member = json_pack("{ss ss ss}", "state", state_names[state], "scheduler_address",
                           message->scheduler_address, "client_address", message->client_address);
    }
    stored__member__free_unpacked(message, NULL);
    return member;
}

struct bytes formats_write_member(struct arena *arena, const char *state,
                                  const char *scheduler_address, const char *client_address)
{
    Stored__Member message = STORED__MEMBER__INIT;
    message.scheduler_address = (char *)scheduler_address;
    message.client_address = (char *)client_address;
    message.has_state = true;
    for (size_t i = 0; i < COUNT_OF(state_names); i++) {
        message.state = strcmp(state, state_names[i]) == 0 ? (int32_t)i : message.state;
    }
    uint8_t *data = arena_alloc(arena, stored__member__get_packed_size(&message), 1);
    return (struct bytes){data, stored__member__pack(&message, data)};
}

/* An RM is new from the moment that it takes over until its first heartbeat. */
bool formats_state_is_active(const char *state)
{
    return strcmp(state, "SC_RUNNING") == 0 || strcmp(state, "SC_NEW") == 0;
}

bool formats_read_policy(struct arena *arena, struct bytes data, struct hadoop_record *out,
                         struct error *error)
{
    Stored__Policy *message = stored__policy__unpack(NULL, data.size, data.data);
    bool valid = message != NULL && message->manager != NULL;
    if (valid) {
        out->manager = arena_string(arena, message->manager);
        out->params = arena_bytes(arena, (struct bytes){message->params.data, message->params.len});
    } else {
        error_set(error, "not a policy's record");
    }
    stored__policy__free_unpacked(message, NULL);
    return valid;
}

struct bytes formats_write_policy(struct arena *arena, const char *queue,
                                  const struct hadoop_record *record)
{
    Stored__Policy message = STORED__POLICY__INIT;
    message.queue = (char *)queue;
    message.manager = (char *)record->manager;
    message.has_params = true;
    message.params = (ProtobufCBinaryData){record->params.size, (uint8_t *)record->params.data};
    uint8_t *data = arena_alloc(arena, stored__policy__get_packed_size(&message), 1);
    return (struct bytes){data, stored__policy__pack(&message, data)};
}

struct bytes formats_read_submission(struct arena *arena, struct bytes data)
{
    Stored__Application *message = stored__application__unpack(NULL, data.size, data.data);
    struct bytes submission = {0};
    if (message != NULL) {
        submission =
            arena_bytes(arena, (struct bytes){message->submission.data, message->submission.len});
    }
    stored__application__free_unpacked(message, NULL);
    return submission;
}

json_t *formats_read_own(struct bytes data, const char *key, struct error *error)
{
    json_t *object = json_loadb((const char *)data.data, data.size, JSON_REJECT_DUPLICATES, NULL);
    json_int_t format = json_integer_value(json_object_get(object, "format"));
    if (format == OWN_FORMAT && json_is_object(json_object_get(object, key))) {
        return object;
    }
    if (format > OWN_FORMAT) {
        error_set(error, "a later release wrote it, in format %lld; upgrade this one", format);
    } else {
        error_set(error, "it is damaged; delete it");
    }
    json_decref(object);
    return NULL;
}

struct bytes formats_write_own(struct arena *arena, json_t *object)
{
    json_object_set_new(object, "format", json_integer(OWN_FORMAT));
    size_t size = json_dumpb(object, NULL, 0, JSON_COMPACT);
    char *text = arena_alloc(arena, size, 1);
    json_dumpb(object, text, size, JSON_COMPACT);
    json_decref(object);
    return (struct bytes){(const uint8_t *)text, size};
}

/* A reader of format 1 refuses a policy with a key that the format began without. */
static void drop_later_keys(json_t *policy)
{
    json_object_del(policy, "small_job_containers");
    json_object_del(json_object_get(policy, "placement"), "gang");
    FOR_EACH_MEMBER (name, choice, json_object_get(policy, "choices")) {
        drop_later_keys(choice);
    }
}

/* Gives `holder` "queues" without such keys, and "whole" with the policies that have any. */
static void set_later_keys_apart(json_t *holder)
{
    json_t *queues = json_object_get(holder, "queues");
    json_t *first = json_deep_copy(queues);
    json_t *whole = json_object();
    FOR_EACH_MEMBER (queue, policy, first) {
        drop_later_keys(policy);
        if (!json_equal(policy, json_object_get(queues, queue))) {
            json_object_set(whole, queue, json_object_get(queues, queue));
        }
    }
    if (json_object_size(whole) > 0) {
        json_object_set(holder, "queues", first);
        json_object_set(holder, "whole", whole);
    }
    json_decref(first);
    json_decref(whole);
}

static void put_later_keys_back(json_t *holder)
{
    json_object_update_existing(json_object_get(holder, "queues"),
                                json_object_get(holder, "whole"));
    json_object_del(holder, "whole");
}

struct bytes formats_write_view(struct arena *arena, json_t *contents)
{
    json_t *view = json_copy(contents);
    set_later_keys_apart(view);
    return formats_write_own(arena, json_pack("{so}", "view", view));
}

json_t *formats_read_view(struct bytes data, struct error *error)
{
    json_t *own = formats_read_own(data, "view", error);
    json_t *contents = json_incref(json_object_get(own, "view"));
    put_later_keys_back(contents);
    json_decref(own);
    return contents;
}

/* Most queues route as "*" does. They are left out, since the size of an edit has a limit. */
struct bytes formats_write_version(struct arena *arena, json_t *entry)
{
    json_t *router = json_copy(json_object_get(entry, "router"));
    FOR_EACH_MEMBER (queue, policy, json_object_get(entry, "queues")) {
        if (strcmp(queue, "*") != 0 &&
            json_equal(json_object_get(router, queue), json_object_get(router, "*"))) {
            json_object_del(router, queue);
        }
    }
    json_object_set_new(entry, "router", router);
    set_later_keys_apart(entry);
    return formats_write_own(arena, entry);
}

json_t *formats_read_version(struct bytes data, struct error *error)
{
    json_t *entry = formats_read_own(data, "queues", error);
    json_t *router = json_object_get(entry, "router");
    FOR_EACH_MEMBER (queue, policy, json_object_get(entry, "queues")) {
        if (json_object_get(router, queue) == NULL) {
            json_object_set(router, queue, json_object_get(router, "*"));
        }
    }
    put_later_keys_back(entry);
    json_object_del(entry, "format");
    return entry;
}

json_t *formats_write_queue(json_t *policy, const char *fingerprint)
{
    json_t *first = json_deep_copy(policy);
    drop_later_keys(first);
    return json_pack("{so sO* ss}", "policy", first, "whole",
                     json_equal(first, policy) ? NULL : policy, "record", fingerprint);
}

json_t *formats_read_queue(const json_t *entry)
{
    return json_object_get(entry, "whole") ?: json_object_get(entry, "policy");
}

void formats_date_version(json_t *entry, int64_t version, int64_t seconds)
{
    json_object_update_missing_new(entry, json_pack("{sI ss}", "version", (json_int_t)version,
                                                    "time", timestamp_format(seconds).text));
}

json_t *formats_version_of_contents(json_t *contents, const char *source, int64_t seconds)
{
    return json_pack("{sO ss ss ss sO sO* sO*}", "version", json_object_get(contents, "version"),
                     "time", timestamp_format(seconds).text, "source", source, "comment", "",
                     "queues", json_object_get(contents, "queues"), "tiers",
                     json_object_get(contents, "tiers"), "router",
                     json_object_get(contents, "router"));
}

const char *formats_fingerprint(struct arena *arena, struct bytes data)
{
    uint8_t hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hash, data.data, data.size);
    size_t size = 2 * sizeof(hash) + 1;
    return sodium_bin2hex(arena_alloc(arena, size, 1), size, hash, sizeof(hash));
}
