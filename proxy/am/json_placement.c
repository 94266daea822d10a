/* A JSON request's placement and gang, as the allocation tags that say the same. */
#include <string.h>

#include "policies/constraints/statements.h"
#include "proxy/am/json_records.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/http/body.h"

/* What would end a value inside a tag. */
#define SEPARATORS ":=+"

static const struct body_field ladder_fields[] = {{"rack", JSON_STRING, false},
                                                  {"subcluster", JSON_STRING, false},
                                                  {"federation", JSON_STRING, false},
                                                  {0}};

static const struct body_field gang_fields[] = {
    {"size", JSON_INTEGER, true}, {"timeout", JSON_STRING, false}, {"soft", JSON_TRUE, false}, {0}};

/* A tag that is being written. */
struct writer {
    struct arena *arena;
    const char *text;
    struct error *error;
};

/* Appends `lead` and a string or a whole number, unless the value is absent. */
static bool append(struct writer *writer, const char *lead, const json_t *value, const char *name)
{
    const char *text = json_string_value(value);
    if (json_is_integer(value)) {
        text = arena_format(writer->arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    }
    if (text == NULL) {
        return true;
    }
    if (text[0] == '\0' || strlen(text) > MAX_TAG_LENGTH || strpbrk(text, SEPARATORS) != NULL) {
        return error_set(writer->error, "\"%s\" must have 1 to %d bytes, and none of " SEPARATORS,
                         name, MAX_TAG_LENGTH);
    }
    writer->text = arena_format(writer->arena, "%s%s%s", writer->text, lead, text);
    return true;
}

static bool append_field(struct writer *writer, const char *lead, const json_t *object,
                         const char *name)
{
    return append(writer, lead, json_object_get(object, name), name);
}

/* In a body, null stands for a field that is left out. */
static void drop_nulls(json_t *object)
{
    const char *name;
    json_t *value;
    void *rest;
    json_object_foreach_safe(object, rest, name, value)
    {
        if (json_is_null(value)) {
            json_object_del(object, name);
        }
    }
}

static bool write_rule(struct writer *writer, json_t *written)
{
    if (!json_is_object(written)) {
        return error_set(writer->error, "expected a JSON object");
    }
    drop_nulls(written);
    json_t *rule = policy_file_read_rule(written, writer->error);
    writer->text = TAG_PREFIX;
    bool ok = rule != NULL && append_field(writer, "", rule, "kind") &&
              append_field(writer, "=", rule, "scope") &&
              append_field(writer, ":at_most=", rule, "at_most") &&
              append_field(writer, ":priority=", rule, "priority") &&
              append_field(writer, ":tag=", rule, "tag");
    if (json_is_false(json_object_get(rule, "required"))) {
        writer->text = arena_format(writer->arena, "%s:prefer", writer->text);
    }
    ok = ok && append_field(writer, "=", rule, "delay");
    json_decref(rule);
    return ok;
}

static bool write_packing(struct writer *writer, json_t *packing)
{
    writer->text = TAG_PREFIX "packing";
    return append(writer, "=", packing, "packing");
}

static bool write_ladder(struct writer *writer, json_t *ladder)
{
    writer->text = "";
    bool written = body_check(ladder, ladder_fields, writer->error) &&
                   append_field(writer, ":rack=", ladder, "rack") &&
                   append_field(writer, ":subcluster=", ladder, "subcluster") &&
                   append_field(writer, ":federation=", ladder, "federation");
    writer->text = arena_format(writer->arena, TAG_PREFIX "ladder=%s",
                                writer->text[0] != '\0' ? writer->text + 1 : "none");
    return written;
}

static bool write_gang(struct writer *writer, json_t *gang)
{
    writer->text = TAG_PREFIX "gang";
    bool written = body_check(gang, gang_fields, writer->error) &&
                   append_field(writer, "=", gang, "size") &&
                   append_field(writer, ":timeout=", gang, "timeout");
    if (json_is_true(json_object_get(gang, "soft"))) {
        writer->text = arena_format(writer->arena, "%s:soft", writer->text);
    }
    return written;
}

static bool write_tiers(struct writer *writer, json_t *tiers)
{
    writer->text = TAG_PREFIX "tiers";
    size_t count = json_array_size(tiers);
    if (count == 0 || count > MAX_TIERS + 1) {
        return error_set(writer->error, "expected 1 to %d names", MAX_TIERS + 1);
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *name = json_array_get(tiers, i);
        if (!json_is_string(name)) {
            return error_set(writer->error, "a tier's name must be a string");
        }
        if (!append(writer, i == 0 ? "=" : "+", name, "name")) {
            return false;
        }
    }
    return true;
}

/* Adds the tag that `write` makes of a member of the request, if that is there. */
static bool add_tag(struct writer *writer, const json_t *request, const char *name,
                    bool (*write)(struct writer *writer, json_t *value), string_array *tags)
{
    json_t *value = json_object_get(request, name);
    if (value == NULL || json_is_null(value)) {
        return true;
    }
    if (!write(writer, value)) {
        return error_prefix(writer->error, "%s", name);
    }
    *ARRAY_PUSH(writer->arena, *tags) = writer->text;
    return true;
}

bool json_placement_read(struct arena *arena, const json_t *request, string_array *tags,
                         struct error *error)
{
    struct writer writer = {.arena = arena, .error = error};
    const json_t *rules = json_object_get(request, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        if (!write_rule(&writer, json_array_get(rules, i))) {
            return error_prefix(error, "rules[%zu]", i);
        }
        *ARRAY_PUSH(arena, *tags) = writer.text;
    }
    /* The core's own reader judges the values, before the one tag that only the core can judge. */
    return add_tag(&writer, request, "packing", write_packing, tags) &&
           add_tag(&writer, request, "ladder", write_ladder, tags) &&
           add_tag(&writer, request, "gang", write_gang, tags) &&
           tags_read(arena, *tags, &(struct scheduling_request){0}, NULL, &(struct statement){0},
                     error) &&
           add_tag(&writer, request, "tiers", write_tiers, tags);
}
