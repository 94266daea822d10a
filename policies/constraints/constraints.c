/* Turns YARN's PlacementConstraint into rules and a label. What has no exact equal among them
 * fails, with the reason. docs/placement.md has the table. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/duration.h"
#include "common/codec/codec.h"
#include "policies/constraints/statements.h"

#define PARTITION_ATTRIBUTE "yarn_node_partition/"
#define APPLICATION_NAMESPACE "app-id/"

struct reader {
    struct arena scratch;
    struct application_id id;
    const char *label;
    struct error *error;
};

/* Where in the tree a constraint stands, and what it adds to. */
struct position {
    int depth;
    bool timed; /* under a DELAYED_OR */
    int64_t delay_ms;
    struct placement *placement;
};

static bool read_constraint(struct reader *reader, struct bytes encoded, struct position at);

/* YARN takes a partition as the place to run in, whatever the cardinality beside it. */
static bool read_attribute(struct reader *reader, const struct constraint *constraint,
                           const struct constraint_target *target, struct position at)
{
    if (strcmp(target->key, PARTITION_ATTRIBUTE) != 0) {
        return error_set(reader->error,
                         "the node attribute \"%.100s\" is not supported; only the partition is",
                         target->key);
    }
    if (at.timed || constraint->attribute_operator == ATTRIBUTE_NOT_EQUAL) {
        return error_set(reader->error, "a node partition can be neither delayed nor negated");
    }
    const char *label = target->values.count > 0 ? target->values.items[0] : "";
    if (target->values.count > 1 || (reader->label && strcmp(reader->label, label) != 0)) {
        return error_set(reader->error, "a request can name only one node partition");
    }
    reader->label = label;
    return true;
}

static bool is_own_namespace(const char *name, struct application_id id)
{
    size_t prefix = strlen(APPLICATION_NAMESPACE);
    struct application_id named;
    if (strncasecmp(name, APPLICATION_NAMESPACE, prefix) == 0) {
        return application_id_parse(name + prefix, &named) && application_id_equal(named, id);
    }
    return name[0] == '\0' || strcasecmp(name, "self") == 0;
}

static bool check_tag_target(struct reader *reader, const struct constraint *constraint,
                             const struct constraint_target *target)
{
    if (!is_own_namespace(target->key, reader->id)) {
        return error_set(reader->error,
                         "the namespace \"%.100s\" is not supported: rules hold within one "
                         "application",
                         target->key);
    }
    if (target->values.count == 0) {
        return error_set(reader->error, "a target must name at least one allocation tag");
    }
    if (constraint->max_cardinality < 0 ||
        constraint->max_cardinality < constraint->min_cardinality) {
        return error_set(reader->error, "no cardinality is from %" PRId32 " to %" PRId32,
                         constraint->min_cardinality, constraint->max_cardinality);
    }
    return constraint->min_cardinality <= 1 ||
           error_set(reader->error, "a minimum cardinality above 1 is not supported");
}

/* Both bounds are on the containers that are there already, and hold for each tag by itself. */
static bool read_tags(struct reader *reader, const struct constraint *constraint,
                      const struct constraint_target *target, struct position at)
{
    struct rule rule = {.required = !at.timed, .delay_ms = at.delay_ms};
    bool ok = check_tag_target(reader, constraint, target) &&
              scope_of_name(constraint->scope, &rule.scope, reader->error);
    for (size_t i = 0; ok && i < target->values.count; i++) {
        ok = role_set_tag(&rule.counted, target->values.items[i], reader->error);
        if (ok && constraint->min_cardinality == 1) {
            struct rule gather = rule;
            gather.kind = RULE_GATHER;
            ok = placement_add_rule(at.placement, &gather, reader->error);
        }
        if (ok && constraint->max_cardinality < INT32_MAX) {
            struct rule spread = rule;
            spread.kind = RULE_SPREAD;
            spread.others = constraint->max_cardinality;
            ok = placement_add_rule(at.placement, &spread, reader->error);
        }
    }
    return ok;
}

static bool read_simple(struct reader *reader, const struct constraint *constraint,
                        struct position at)
{
    bool ok = true;
    for (size_t i = 0; ok && i < constraint->targets.count; i++) {
        const struct constraint_target *target = &constraint->targets.items[i];
        if (target->type == TARGET_ALLOCATION_TAG) {
            ok = read_tags(reader, constraint, target, at);
        } else if (target->type == TARGET_NODE_ATTRIBUTE) {
            ok = read_attribute(reader, constraint, target, at);
        } else {
            ok = error_set(reader->error, "a target must be allocation tags or a node partition");
        }
    }
    return ok;
}

/* A host lies in one rack and one sub-cluster, but neither of those need lie in the other. */
static bool implies(const struct rule *strong, const struct rule *weak)
{
    if (strong->kind != weak->kind || strcmp(strong->counted.tag, weak->counted.tag) != 0) {
        return false;
    }
    const struct rule *narrow = strong->kind == RULE_GATHER ? strong : weak;
    return (strong->scope == weak->scope || narrow->scope == SCOPE_HOST) &&
           strong->others <= weak->others;
}

static bool is_implied(const struct rule *rule, const struct placement *by)
{
    for (size_t i = 0; i < by->rule_count; i++) {
        if (implies(&by->rules[i], rule)) {
            return true;
        }
    }
    return false;
}

static bool check_delay(struct reader *reader, const struct timed_constraint *child)
{
    if (child->unit != DELAY_MILLISECONDS) {
        return error_set(reader->error, "a delay must be a time, not a count of opportunities");
    }
    return (child->delay >= 0 && child->delay <= MAX_DURATION_MS) ||
           error_set(reader->error, "a delay must be from 0 to 24h");
}

/* Preferred rules all hold from the start, and give way one by one. That is the same as trying the
 * alternatives in turn only if each is a weaker form of the one before it. */
static bool read_delayed_or(struct reader *reader, const struct constraint *constraint,
                            struct position at)
{
    if (at.timed || constraint->children.count > 0) {
        return error_set(reader->error, "a DELAYED_OR must have a delay for each alternative, and "
                                        "no other DELAYED_OR inside it");
    }
    struct placement before = {0};
    int64_t delay_ms = 0;
    for (size_t i = 0; i < constraint->timed_children.count; i++) {
        const struct timed_constraint *child = &constraint->timed_children.items[i];
        if (!check_delay(reader, child)) {
            return false;
        }
        delay_ms += child->delay;
        struct placement step = {0};
        struct position inside = {at.depth, true, delay_ms, &step};
        if (!read_constraint(reader, child->constraint, inside)) {
            return false;
        }
        for (size_t r = 0; r < step.rule_count; r++) {
            if (i > 0 && !is_implied(&step.rules[r], &before)) {
                return error_set(reader->error, "each alternative of a DELAYED_OR must be a weaker "
                                                "form of the one before it");
            }
            if (!placement_add_rule(at.placement, &step.rules[r], reader->error)) {
                return false;
            }
        }
        before = step;
    }
    return true;
}

static bool read_constraint(struct reader *reader, struct bytes encoded, struct position at)
{
    struct constraint constraint;
    if (++at.depth > MAX_CONSTRAINT_DEPTH) {
        return error_set(reader->error, "it nests deeper than the limit of %d levels",
                         MAX_CONSTRAINT_DEPTH);
    }
    if (!codec_decode_constraint(&reader->scratch, encoded, &constraint)) {
        return error_set(reader->error, "it is malformed");
    }
    if (constraint.is_simple) {
        return read_simple(reader, &constraint, at);
    }
    if (constraint.composition == COMPOSITION_DELAYED_OR) {
        return read_delayed_or(reader, &constraint, at);
    }
    bool adds_up = constraint.composition == COMPOSITION_AND ||
                   (constraint.composition == COMPOSITION_OR && constraint.children.count == 1);
    if (!adds_up || constraint.timed_children.count > 0) {
        return error_set(reader->error, "constraints can be joined by AND, or with delays by "
                                        "DELAYED_OR; OR is not supported");
    }
    for (size_t i = 0; i < constraint.children.count; i++) {
        if (!read_constraint(reader, constraint.children.items[i], at)) {
            return false;
        }
    }
    return true;
}

static bool read_whole(struct reader *reader, struct bytes encoded, struct placement *placement)
{
    if (encoded.size > MAX_CONSTRAINT_SIZE) {
        return error_set(reader->error, "it is over the limit of %d bytes", MAX_CONSTRAINT_SIZE);
    }
    return encoded.size == 0 ||
           read_constraint(reader, encoded, (struct position){.placement = placement});
}

static bool has_all(string_array tags, string_array wanted)
{
    for (size_t w = 0; w < wanted.count; w++) {
        size_t t = 0;
        while (t < tags.count && strcmp(tags.items[t], wanted.items[w]) != 0) {
            t++;
        }
        if (t == tags.count) {
            return false;
        }
    }
    return true;
}

static int compare_first_tags(const void *a, const void *b)
{
    return strcmp(((const struct tagged_constraint *)a)->tags.items[0],
                  ((const struct tagged_constraint *)b)->tags.items[0]);
}

struct registered_constraints constraints_register(struct arena *arena, bytes_array encoded)
{
    struct registered_constraints registered = {0};
    size_t size = 0;
    for (size_t i = 0; i < encoded.count && registered.fault == NULL; i++) {
        struct tagged_constraint entry;
        size += encoded.items[i].size + 1;
        if (size > MAX_CONSTRAINT_SIZE) {
            registered.fault = arena_format(
                arena, "all of them together are over the limit of %d bytes", MAX_CONSTRAINT_SIZE);
        } else if (!codec_decode_tagged_constraint(arena, arena_bytes(arena, encoded.items[i]),
                                                   &entry)) {
            registered.fault = "it is malformed";
        } else if (entry.tags.count > 0 && entry.constraint.size > 0) {
            *ARRAY_PUSH(arena, registered.entries) = entry;
        }
    }
    if (registered.entries.count > 0) {
        qsort(registered.entries.items, registered.entries.count, sizeof(struct tagged_constraint),
              compare_first_tags);
    }
    return registered;
}

/* The place of the first entry whose first tag is not before `tag`. */
static size_t first_from(const struct registered_constraints *registered, const char *tag)
{
    size_t low = 0;
    for (size_t high = registered->entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(registered->entries.items[middle].tags.items[0], tag) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool read_registered(struct reader *reader, const struct registered_constraints *registered,
                            struct statement *statement)
{
    if (registered->fault != NULL) {
        return error_set(reader->error, "%s", registered->fault);
    }
    for (size_t t = 0; t < statement->tags.count; t++) {
        const char *tag = statement->tags.items[t];
        for (size_t i = first_from(registered, tag); i < registered->entries.count; i++) {
            const struct tagged_constraint *entry = &registered->entries.items[i];
            if (strcmp(entry->tags.items[0], tag) != 0) {
                break;
            }
            /* One that turns out not to bind the request has taken some time too. */
            bool binds = has_all(statement->tags, entry->tags);
            statement->registered_size += binds ? entry->constraint.size : 1;
            if (statement->registered_size > MAX_BINDING_SIZE) {
                return error_set(reader->error,
                                 "those for this request's tags are over the limit of %d bytes",
                                 MAX_BINDING_SIZE);
            }
            if (binds && !read_whole(reader, entry->constraint, &statement->placement)) {
                return false;
            }
        }
    }
    return true;
}

bool constraints_read(struct arena *arena, struct bytes constraint,
                      const struct registered_constraints *registered, struct application_id id,
                      struct statement *statement, struct error *error)
{
    struct reader reader = {.id = id, .label = statement->label, .error = error};
    bool ok = (read_whole(&reader, constraint, &statement->placement) ||
               error_prefix(error, "the placement constraint")) &&
              (read_registered(&reader, registered, statement) ||
               error_prefix(error, "a placement constraint of the register call"));
    if (reader.label != statement->label) {
        statement->label = arena_string(arena, reader.label);
    }
    arena_free(&reader.scratch);
    return ok;
}
