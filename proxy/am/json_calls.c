/* The bodies of the JSON server's calls, read into YARN's records. */
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "policies/constraints/statements.h"
#include "proxy/am/json_records.h"
#include "proxy/config/json_loops.h"
#include "proxy/core/step/limits.h"
#include "proxy/http/body.h"
#include "proxy/http/reply.h"

/* A larger id would not come back whole through a reader that keeps numbers as doubles. */
#define MAX_REQUEST_ID ((INT64_C(1) << 53) - 1)

/* What is read borrows its texts from the body. */
struct reader {
    struct arena *arena;
    struct error *error;
};

static const struct body_field register_fields[] = {{"host", JSON_STRING, false},
                                                    {"port", JSON_INTEGER, false},
                                                    {"tracking_url", JSON_STRING, false},
                                                    {0}};

static const struct body_field allocate_fields[] = {
    {"response_id", JSON_INTEGER, true},
    {"progress", JSON_REAL, false},
    {"add", JSON_ARRAY, false},
    {"cancel", JSON_ARRAY, false},
    {"release", JSON_ARRAY, false},
    {"blacklist_add", JSON_ARRAY, false},
    {"blacklist_remove", JSON_ARRAY, false},
    {"tracking_url", JSON_STRING, false},
    {0},
};

static const struct body_field request_fields[] = {
    {"id", JSON_INTEGER, true},
    {"priority", JSON_INTEGER, false},
    {"count", JSON_INTEGER, true},
    {"memory_mb", JSON_INTEGER, true},
    {"vcores", JSON_INTEGER, false},
    {"resources", JSON_OBJECT, false},
    {"tags", JSON_ARRAY, false},
    {"hosts", JSON_ARRAY, false},
    {"racks", JSON_ARRAY, false},
    {"strict", JSON_TRUE, false},
    {"label", JSON_STRING, false},
    {"rules", JSON_ARRAY, false},
    {"packing", JSON_STRING, false},
    {"tiers", JSON_ARRAY, false},
    {"ladder", JSON_OBJECT, false},
    {"gang", JSON_OBJECT, false},
    {0},
};

static const struct body_field finish_fields[] = {{"status", JSON_STRING, true},
                                                  {"diagnostics", JSON_STRING, false},
                                                  {"tracking_url", JSON_STRING, false},
                                                  {0}};

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static int64_t integer_of(const json_t *object, const char *name, int64_t fallback)
{
    const json_t *value = json_object_get(object, name);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

/* A field that is left out passes. */
static bool check_range(const struct reader *reader, const json_t *object, const char *name,
                        int64_t least, int64_t most)
{
    int64_t value = integer_of(object, name, least);
    return (value >= least && value <= most) ||
           error_set(reader->error, "\"%s\" must be from %" PRId64 " to %" PRId64, name, least,
                     most);
}

/* Adds each of an array's strings to `out`, behind `prefix`. */
static bool read_names(const struct reader *reader, const json_t *object, const char *name,
                       const char *prefix, string_array *out)
{
    const json_t *array = json_object_get(object, name);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (json_string_length(item) == 0 || json_string_length(item) > MAX_NAME_LENGTH) {
            return error_set(reader->error, "%s[%zu] must be a string of 1 to %d bytes", name, i,
                             MAX_NAME_LENGTH);
        }
        *ARRAY_PUSH(reader->arena, *out) =
            arena_format(reader->arena, "%s%s", prefix, json_string_value(item));
    }
    return true;
}

static bool read_amount(const json_t *amount, struct custom_resource *out)
{
    static const char *const units[] = {"",  "p", "n",  "u",  "m",  "k",  "M", "G",
                                        "T", "P", "Ki", "Mi", "Gi", "Ti", "Pi"};
    const char *text = json_string_value(amount);
    if (text == NULL) {
        out->units = "";
        out->value = json_integer_value(amount);
        return json_is_integer(amount) && out->value >= 0;
    }
    char *end;
    errno = 0;
    out->value = strtoll(text, &end, 10);
    out->units = end;
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        known |= strcmp(end, units[i]) == 0;
    }
    return known && errno == 0 && end != text && out->value >= 0;
}

static bool read_size(const struct reader *reader, const json_t *item, struct resource *size)
{
    json_t *resources = json_object_get(item, "resources");
    if (json_object_size(resources) > CODEC_MAX_CUSTOM_RESOURCES) {
        return error_set(reader->error, "\"resources\" may have up to %d members",
                         CODEC_MAX_CUSTOM_RESOURCES);
    }
    FOR_EACH_MEMBER (name, amount, resources) {
        struct custom_resource *custom = ARRAY_PUSH(reader->arena, size->custom);
        custom->name = name;
        if (strcmp(name, "memory-mb") == 0 || strcmp(name, "vcores") == 0) {
            return error_set(reader->error, "resources: \"%s\" has a field of its own", name);
        }
        if (!read_amount(amount, custom)) {
            return error_set(reader->error,
                             "resources: \"%.100s\" must be an amount such as 2 or \"4Gi\"", name);
        }
    }
    size->memory_mb = integer_of(item, "memory_mb", 0);
    size->vcores = (int32_t)integer_of(item, "vcores", 1);
    return check_range(reader, item, "memory_mb", 1, INT32_MAX) &&
           check_range(reader, item, "vcores", 1, INT32_MAX);
}

static bool read_tags(const struct reader *reader, const json_t *item, string_array *tags)
{
    if (!read_names(reader, item, "tags", "", tags)) {
        return false;
    }
    for (size_t i = 0; i < tags->count; i++) {
        if (strcasestr(tags->items[i], TAG_PREFIX) != NULL) {
            return error_set(reader->error,
                             "tags[%zu]: here, fields take the place of " TAG_PREFIX " tags", i);
        }
    }
    return true;
}

static bool read_locality(const struct reader *reader, const json_t *item, string_array *tags)
{
    size_t before = tags->count;
    if (!read_names(reader, item, "hosts", TAG_PREFIX "host=", tags) ||
        !read_names(reader, item, "racks", TAG_PREFIX "rack=", tags)) {
        return false;
    }
    if (json_is_true(json_object_get(item, "strict"))) {
        if (tags->count == before) {
            return error_set(reader->error, "\"strict\" needs \"hosts\" or \"racks\"");
        }
        *ARRAY_PUSH(reader->arena, *tags) = TAG_PREFIX "strict";
    }
    const char *label = text_of(item, "label");
    if (label != NULL && label[0] != '\0') {
        *ARRAY_PUSH(reader->arena, *tags) =
            arena_format(reader->arena, TAG_PREFIX "label=%s", label);
    }
    return true;
}

static bool read_request(const struct reader *reader, json_t *item, struct scheduling_request *out)
{
    *out = (struct scheduling_request){
        .allocation_request_id = integer_of(item, "id", 0),
        .priority = (int32_t)integer_of(item, "priority", 0),
        .containers = (int32_t)integer_of(item, "count", 0),
        .execution_type = EXECUTION_GUARANTEED,
    };
    return body_check(item, request_fields, reader->error) &&
           check_range(reader, item, "id", 0, MAX_REQUEST_ID) &&
           check_range(reader, item, "priority", 0, INT32_MAX) &&
           check_range(reader, item, "count", 0, INT32_MAX) &&
           read_size(reader, item, &out->capability) && read_tags(reader, item, &out->tags) &&
           read_locality(reader, item, &out->tags) &&
           json_placement_read(reader->arena, item, &out->tags, reader->error);
}

static bool read_additions(const struct reader *reader, const json_t *items,
                           struct allocate_request *out)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        if (!read_request(reader, json_array_get(items, i),
                          ARRAY_PUSH(reader->arena, out->scheduling_requests))) {
            return error_prefix(reader->error, "add[%zu]", i);
        }
    }
    return true;
}

static bool read_cancellations(const struct reader *reader, const json_t *ids,
                               struct allocate_request *out)
{
    string_array tags = {0};
    *ARRAY_PUSH(reader->arena, tags) = TAG_PREFIX "cancel";
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const json_t *id = json_array_get(ids, i);
        if (!json_is_integer(id) || json_integer_value(id) < 0) {
            return error_set(reader->error, "cancel[%zu] must be the id of a request", i);
        }
        *ARRAY_PUSH(reader->arena, out->scheduling_requests) = (struct scheduling_request){
            .allocation_request_id = json_integer_value(id),
            .execution_type = EXECUTION_GUARANTEED,
            .tags = tags,
        };
    }
    return true;
}

static bool read_releases(const struct reader *reader, const json_t *ids,
                          struct allocate_request *out)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        if (id == NULL || !container_id_parse(id, ARRAY_PUSH(reader->arena, out->releases))) {
            return error_set(reader->error,
                             "release[%zu] must be a container's id, as a string such as "
                             "\"container_e07_1700000000000_0001_01_000002\"",
                             i);
        }
    }
    return true;
}

static bool read_register(const struct reader *reader, const json_t *body, struct bytes *argument)
{
    const char *host = text_of(body, "host");
    struct register_request request = {
        .host = host != NULL ? host : "",
        .port = (int32_t)integer_of(body, "port", -1),
        .tracking_url = text_of(body, "tracking_url"),
    };
    *argument = codec_encode_register_request(reader->arena, &request);
    return check_range(reader, body, "port", -1, UINT16_MAX);
}

static bool read_allocate(const struct reader *reader, const json_t *body, struct bytes *argument)
{
    double progress = json_number_value(json_object_get(body, "progress"));
    if (progress < 0 || progress > 1) {
        return error_set(reader->error, "\"progress\" must be from 0 to 1");
    }
    struct allocate_request request = {
        .response_id = (int32_t)integer_of(body, "response_id", 0),
        .progress = (float)progress,
        .tracking_url = text_of(body, "tracking_url"),
    };
    /* Cancellations go first, so that one call can replace a request. */
    if (!check_range(reader, body, "response_id", 0, INT32_MAX) ||
        !read_cancellations(reader, json_object_get(body, "cancel"), &request) ||
        !read_additions(reader, json_object_get(body, "add"), &request) ||
        !read_releases(reader, json_object_get(body, "release"), &request) ||
        !read_names(reader, body, "blacklist_add", "", &request.blacklist_additions) ||
        !read_names(reader, body, "blacklist_remove", "", &request.blacklist_removals)) {
        return false;
    }
    *argument = codec_encode_allocate_request(reader->arena, &request);
    return true;
}

static bool read_finish(const struct reader *reader, const json_t *body, struct bytes *argument)
{
    static const char *const statuses[] = {
        [FINAL_SUCCEEDED] = "succeeded", [FINAL_FAILED] = "failed", [FINAL_KILLED] = "killed"};
    struct finish_request request = {
        .diagnostics = text_of(body, "diagnostics"),
        .tracking_url = text_of(body, "tracking_url"),
    };
    for (request.status = FINAL_SUCCEEDED; request.status < COUNT_OF(statuses); request.status++) {
        if (strcasecmp(text_of(body, "status"), statuses[request.status]) == 0) {
            *argument = codec_encode_finish_request(reader->arena, &request);
            return true;
        }
    }
    return error_set(reader->error, "\"status\" must be succeeded, failed or killed");
}

bool json_calls_read(struct http_request *request, enum method method, struct bytes *argument)
{
    static const struct {
        const struct body_field *fields;
        bool (*read)(const struct reader *reader, const json_t *body, struct bytes *argument);
    } calls[] = {
        [METHOD_REGISTER] = {register_fields, read_register},
        [METHOD_ALLOCATE] = {allocate_fields, read_allocate},
        [METHOD_FINISH] = {finish_fields, read_finish},
    };
    json_t *body = body_read(request, calls[method].fields);
    if (body == NULL) {
        return false;
    }
    struct error error;
    bool valid = calls[method].read(&(struct reader){&request->arena, &error}, body, argument);
    json_decref(body);
    if (!valid) {
        http_respond(request, reply_error(request, MHD_HTTP_BAD_REQUEST, "%s", error.message));
    }
    return valid;
}
