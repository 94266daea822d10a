/* The policy file's "tiers" and "placement". */

#include "common/base/alloc.h"
#include "common/base/duration.h"
#include "proxy/config/machine_list.h"
#include "proxy/config/policy/policy_reader.h"
#include "proxy/config/text_file.h"

/* Gives a failure that is in the document's error the member's line. */
static bool at_member(bool ok, const struct reader *reader, json_t *object, const char *key)
{
    return ok || document_locate_error(&reader->document, object, key);
}

/* The key that spells `name`, or else the first, which is where an item of a list begins. */
static const char *key_for(json_t *object, const char *name)
{
    return document_key(object, name) ?: json_object_iter_key(json_object_iter(object));
}

static bool require(struct reader *reader, json_t *item, const json_t *plain, const char *name)
{
    return json_object_get(plain, name) ||
           document_refuse(&reader->document, item, key_for(item, name), "\"%s\" is missing", name);
}

typedef json_t *item_reader(struct reader *reader, json_t *item);

/* Reads a list whose items are all of `type`. `read` leaves the line to us for a string. */
static json_t *read_list(struct reader *reader, json_t *object, const char *key, json_type type,
                         item_reader *read)
{
    json_t *list = json_object_get(object, key);
    json_t *plain = json_array();
    bool shaped = json_is_array(list);
    for (size_t i = 0; shaped && i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        shaped = json_typeof(item) == type && (type == JSON_STRING || json_object_size(item) > 0);
        if (shaped && json_array_append_new(plain, read(reader, item)) != 0) {
            return reader_keep_if(type == JSON_STRING && at_member(false, reader, object, key),
                                  plain);
        }
    }
    return reader_keep_if(
        shaped || document_refuse(&reader->document, object, key, "\"%s\" must be a list: %s", key,
                                  type == JSON_STRING ? "[\"...\"]" : "[{\"...\": ...}]"),
        plain);
}

static json_t *read_tier_name(struct reader *reader, json_t *object, const char *key)
{
    bool ok = document_string(&reader->document, object, key, &reader->tier.name);
    return reader_as_written(ok, object, key);
}

static json_t *read_host(struct reader *reader, json_t *item)
{
    char *plain = text_file_trim(arena_string(&reader->arena, json_string_value(item)));
    machine_list_cut_port(plain);
    const char *host = plain[0] != '\0' ? plain : json_string_value(item);
    *ARRAY_PUSH(&reader->arena, reader->tier.hosts) = host;
    return json_string(host);
}

static json_t *read_hosts(struct reader *reader, json_t *object, const char *key)
{
    return read_list(reader, object, key, JSON_STRING, read_host);
}

static json_t *read_member(struct reader *reader, json_t *item)
{
    if (!reader_admit(reader, json_string_value(item))) {
        return NULL;
    }
    int s = policy_scope_find(reader->scope, json_string_value(item));
    if (s == NO_SUBCLUSTER) {
        error_set(reader->document.error,
                  "a tier has \"%.100s\", which is no sub-cluster of the federation",
                  json_string_value(item));
        return NULL;
    }
    reader->tier.subclusters |= subcluster_bit(s);
    return json_string(reader->scope.names->names[s]);
}

static json_t *read_members(struct reader *reader, json_t *object, const char *key)
{
    return read_list(reader, object, key, JSON_STRING, read_member);
}

static json_t *read_elastic(struct reader *reader, json_t *object, const char *key)
{
    bool ok = document_bool(&reader->document, object, key, &reader->tier.elastic);
    return reader_as_written(ok, object, key);
}

static const struct field tier_fields[] = {
    {"name", read_tier_name},
    {"hosts", read_hosts},
    {"subclusters", read_members},
    {"elastic", read_elastic},
};

static json_t *read_tier(struct reader *reader, json_t *item)
{
    reader->tier = (struct tier){0};
    json_t *plain = reader_fields(reader, item, tier_fields, COUNT_OF(tier_fields));
    bool ok = plain != NULL && require(reader, item, plain, "name") &&
              at_member(queues_add_tier(reader->queues, &reader->tier, reader->document.error),
                        reader, item, key_for(item, "name"));
    arena_free(&reader->arena);
    return reader_keep_if(ok, plain);
}

json_t *reader_tiers(struct reader *reader, json_t *object, const char *key)
{
    return read_list(reader, object, key, JSON_OBJECT, read_tier);
}

static json_t *read_kind(struct reader *reader, json_t *object, const char *key)
{
    const char *name = "";
    bool ok = document_string(&reader->document, object, key, &name) &&
              at_member(rule_kind_of_name(name, &reader->rule.kind, reader->document.error), reader,
                        object, key);
    return ok ? json_string(rule_kind_name(reader->rule.kind)) : NULL;
}

static json_t *read_scope(struct reader *reader, json_t *object, const char *key)
{
    const char *name = "";
    bool ok = document_string(&reader->document, object, key, &name) &&
              at_member(scope_of_name(name, &reader->rule.scope, reader->document.error), reader,
                        object, key);
    return ok ? json_string(scope_name(reader->rule.scope)) : NULL;
}

static json_t *read_at_most(struct reader *reader, json_t *object, const char *key)
{
    int64_t at_most = 1;
    bool ok = document_integer(&reader->document, object, key, 1, INT32_MAX, &at_most);
    reader->rule.others = (int32_t)at_most - 1;
    return ok ? json_integer(at_most) : NULL;
}

static json_t *read_priority(struct reader *reader, json_t *object, const char *key)
{
    int64_t priority = 0;
    bool ok = document_integer(&reader->document, object, key, INT32_MIN, INT32_MAX, &priority);
    reader->rule.role.has_priority = true;
    reader->rule.role.priority = (int32_t)priority;
    return ok ? json_integer(priority) : NULL;
}

static json_t *read_tag(struct reader *reader, json_t *object, const char *key)
{
    const char *tag = "";
    bool ok = document_string(&reader->document, object, key, &tag) &&
              at_member(role_set_tag(&reader->rule.role, tag, reader->document.error), reader,
                        object, key);
    return reader_as_written(ok, object, key);
}

static json_t *read_required(struct reader *reader, json_t *object, const char *key)
{
    bool ok = document_bool(&reader->document, object, key, &reader->rule.required);
    return reader_as_written(ok, object, key);
}

/* A number is taken as its text, so that the refusal asks for a unit. */
static const char *delay_text(struct reader *reader, const json_t *value)
{
    if (json_is_number(value)) {
        return arena_format(&reader->arena, "%g", json_number_value(value));
    }
    return json_is_string(value) ? json_string_value(value) : "";
}

static json_t *read_delay(struct reader *reader, json_t *object, const char *key)
{
    const char *text = delay_text(reader, json_object_get(object, key));
    bool ok = duration_parse(text, &reader->rule.delay_ms, reader->document.error);
    return reader_as_written(at_member(ok, reader, object, key), object, key);
}

static const struct field rule_fields[] = {
    {"kind", read_kind},         {"scope", read_scope}, {"at_most", read_at_most},
    {"priority", read_priority}, {"tag", read_tag},     {"required", read_required},
    {"delay", read_delay},
};

static bool check_rule(struct reader *reader, json_t *item, const json_t *plain)
{
    if (!require(reader, item, plain, "kind") || !require(reader, item, plain, "scope")) {
        return false;
    }
    if (reader->rule.kind != RULE_SPREAD && json_object_get(plain, "at_most")) {
        return document_refuse(&reader->document, item, key_for(item, "at_most"),
                               "only spread has \"at_most\"");
    }
    return !reader->rule.required || !json_object_get(plain, "delay") ||
           document_refuse(&reader->document, item, key_for(item, "delay"),
                           "a rule with a \"delay\" gives way, so it needs \"required\": false");
}

json_t *reader_rule(struct reader *reader, json_t *item)
{
    struct rule *rule = &reader->rule;
    *rule = (struct rule){.required = true, .delay_ms = DEFAULT_RULE_DELAY_MS};
    json_t *plain = reader_fields(reader, item, rule_fields, COUNT_OF(rule_fields));
    rule->counted = rule->role;
    rule->delay_ms = rule->required ? 0 : rule->delay_ms;
    bool ok = plain != NULL && check_rule(reader, item, plain) &&
              at_member(placement_add_rule(&reader->placement, rule, reader->document.error),
                        reader, item, key_for(item, "kind"));
    return reader_keep_if(ok, plain);
}

static json_t *read_rules(struct reader *reader, json_t *object, const char *key)
{
    return read_list(reader, object, key, JSON_OBJECT, reader_rule);
}

static json_t *read_packing(struct reader *reader, json_t *object, const char *key)
{
    const char *name = "";
    bool ok = document_string(&reader->document, object, key, &name) &&
              at_member(packing_of_name(name, &reader->placement.packing, reader->document.error),
                        reader, object, key);
    return ok ? json_string(packing_name(reader->placement.packing)) : NULL;
}

static json_t *read_used_tier(struct reader *reader, json_t *item)
{
    bool ok =
        reader->trusts_tiers || tiers_choose(queues_tiers(reader->queues), json_string_value(item),
                                             NULL, &reader->placement, reader->document.error);
    return ok ? json_incref(item) : NULL;
}

static json_t *read_used_tiers(struct reader *reader, json_t *object, const char *key)
{
    json_t *plain = read_list(reader, object, key, JSON_STRING, read_used_tier);
    bool ok = plain == NULL || json_array_size(plain) > 0 ||
              document_refuse(&reader->document, object, key,
                              "\"%s\" is empty; to use every tier, leave it out", key);
    return reader_keep_if(ok, plain);
}

static json_t *read_rung(struct reader *reader, json_t *object, const char *key)
{
    const char *delay = delay_text(reader, json_object_get(object, key));
    bool ok = placement_add_rung(&reader->placement, key, delay, reader->document.error);
    return reader_as_written(at_member(ok, reader, object, key), object, key);
}

static const struct field ladder_fields[] = {
    {"rack", read_rung},
    {"subcluster", read_rung},
    {"federation", read_rung},
};

static json_t *read_ladder(struct reader *reader, json_t *object, const char *key)
{
    return reader_fields(reader, reader_object(reader, object, key), ladder_fields,
                         COUNT_OF(ladder_fields));
}

static json_t *read_gang_size(struct reader *reader, json_t *object, const char *key)
{
    int64_t size = 0;
    bool ok = document_integer(&reader->document, object, key, 1, MAX_GANG_SIZE, &size);
    reader->placement.gang.size = (int32_t)size;
    return ok ? json_integer(size) : NULL;
}

static json_t *read_gang_timeout(struct reader *reader, json_t *object, const char *key)
{
    const char *text = delay_text(reader, json_object_get(object, key));
    bool ok = gang_terms_set_timeout(&reader->placement.gang, text, reader->document.error);
    return reader_as_written(at_member(ok, reader, object, key), object, key);
}

static json_t *read_soft(struct reader *reader, json_t *object, const char *key)
{
    bool ok = document_bool(&reader->document, object, key, &reader->placement.gang.soft);
    return reader_as_written(ok, object, key);
}

static const struct field gang_fields[] = {
    {"size", read_gang_size},
    {"timeout", read_gang_timeout},
    {"soft", read_soft},
};

static json_t *read_gang(struct reader *reader, json_t *object, const char *key)
{
    reader->placement.gang.timeout_ms = DEFAULT_GANG_TIMEOUT_MS;
    json_t *plain = reader_fields(reader, reader_object(reader, object, key), gang_fields,
                                  COUNT_OF(gang_fields));
    bool ok = plain == NULL || reader->placement.gang.size > 0 ||
              document_refuse(&reader->document, object, key, "\"%s\" has no \"size\"", key);
    return reader_keep_if(ok, plain);
}

static const struct field placement_fields[] = {
    {"rules", read_rules},   {"packing", read_packing}, {"tiers", read_used_tiers},
    {"ladder", read_ladder}, {"gang", read_gang},
};

json_t *reader_placement(struct reader *reader, json_t *object, const char *key)
{
    reader->placement = (struct placement){0};
    reader->policy.placement = &reader->placement;
    json_t *plain = reader_fields(reader, reader_object(reader, object, key), placement_fields,
                                  COUNT_OF(placement_fields));
    arena_free(&reader->arena);
    return plain;
}
