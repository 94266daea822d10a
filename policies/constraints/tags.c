/* Reads our own tags, such as amrmproxy:spread=rack:at_most=2. docs/placement.md lists them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/base/duration.h"
#include "policies/constraints/statements.h"

#define BLANKS " \t\r\n"

struct reader {
    struct arena *arena;
    const struct scheduling_request *request;
    const struct tiers *tiers;
    struct statement *statement;
    struct error *error;
};

/* Takes the text up to the next separator off `*rest`, less the blanks around it. After the last
 * piece `*rest` is NULL. */
static char *next_piece(char **rest, const char *separators)
{
    char *piece = strsep(rest, separators);
    piece += strspn(piece, BLANKS);
    for (size_t size = strlen(piece); size > 0 && strchr(BLANKS, piece[size - 1]); size--) {
        piece[size - 1] = '\0';
    }
    return piece;
}

/* NAME or NAME=VALUE. */
struct pair {
    const char *name;
    char *value; /* NULL if there is none, or it is empty */
};

static struct pair split_pair(char *text)
{
    const char *name = next_piece(&text, "=");
    char *value = text ? next_piece(&text, "") : NULL;
    return (struct pair){name, value && value[0] != '\0' ? value : NULL};
}

static bool read_number(struct pair option, int32_t min, int32_t max, int32_t *out,
                        struct error *error)
{
    char *end = NULL;
    long long number = option.value ? strtoll(option.value, &end, 10) : 0;
    if (end == NULL || *end != '\0' || number < min || number > max) {
        return error_set(error, "%s must be a whole number from %" PRId32 " to %" PRId32,
                         option.name, min, max);
    }
    *out = (int32_t)number;
    return true;
}

static bool read_at_most(struct pair option, struct rule *rule, struct error *error)
{
    int32_t at_most = 1;
    bool ok = (rule->kind == RULE_SPREAD || error_set(error, "only spread has at_most")) &&
              read_number(option, 1, INT32_MAX, &at_most, error);
    rule->others = at_most - 1;
    return ok;
}

static bool read_priority(struct pair option, struct rule *rule, struct error *error)
{
    rule->counted.has_priority = true;
    return read_number(option, INT32_MIN, INT32_MAX, &rule->counted.priority, error);
}

static bool read_role_tag(struct pair option, struct rule *rule, struct error *error)
{
    return role_set_tag(&rule->counted, option.value ? option.value : "", error);
}

static bool read_prefer(struct pair option, struct rule *rule, struct error *error)
{
    rule->required = false;
    rule->delay_ms = DEFAULT_RULE_DELAY_MS;
    return option.value == NULL || duration_parse(option.value, &rule->delay_ms, error);
}

static const struct {
    const char *name;
    bool (*read)(struct pair option, struct rule *rule, struct error *error);
} options[] = {
    {"at_most", read_at_most},
    {"priority", read_priority},
    {"tag", read_role_tag},
    {"prefer", read_prefer},
};

static bool read_options(char *rest, struct rule *rule, struct error *error)
{
    bool seen[COUNT_OF(options)] = {0};
    while (rest != NULL) {
        struct pair option = split_pair(next_piece(&rest, ":"));
        size_t i = 0;
        while (i < COUNT_OF(options) && strcasecmp(option.name, options[i].name) != 0) {
            i++;
        }
        if (i == COUNT_OF(options)) {
            return error_set(error, "\"%s\" is none of at_most, priority, tag and prefer",
                             option.name);
        }
        if (seen[i]) {
            return error_set(error, "%s is given twice", options[i].name);
        }
        seen[i] = true;
        if (!options[i].read(option, rule, error)) {
            return false;
        }
    }
    return true;
}

static bool read_rule(struct reader *reader, struct pair tag)
{
    struct rule rule = {.required = true};
    if (!rule_kind_of_name(tag.name, &rule.kind, reader->error) ||
        !scope_of_name(next_piece(&tag.value, ":"), &rule.scope, reader->error) ||
        !read_options(tag.value, &rule, reader->error)) {
        return false;
    }
    if (reader->request == NULL) {
        rule.role = rule.counted;
    } else if (!rule.counted.has_priority && rule.counted.tag[0] == '\0') {
        rule.counted = (struct role){.has_priority = true, .priority = reader->request->priority};
    }
    return placement_add_rule(&reader->statement->placement, &rule, reader->error);
}

static bool read_packing(struct reader *reader, struct pair tag)
{
    return packing_of_name(tag.value, &reader->statement->placement.packing, reader->error);
}

static bool read_tiers(struct reader *reader, struct pair tag)
{
    struct placement *placement = &reader->statement->placement;
    const struct placement allowed = *placement;
    placement->tier_count = 0;
    bool ok = true;
    while (ok && tag.value != NULL) {
        ok = tiers_choose(reader->tiers, next_piece(&tag.value, "+"), &allowed, placement,
                          reader->error);
    }
    return ok;
}

static bool read_ladder(struct reader *reader, struct pair tag)
{
    struct placement *placement = &reader->statement->placement;
    memset(placement->widens, 0, sizeof(placement->widens));
    memset(placement->widen_after_ms, 0, sizeof(placement->widen_after_ms));
    char *rest = strcasecmp(tag.value, "none") == 0 ? NULL : tag.value;
    bool ok = true;
    while (ok && rest != NULL) {
        struct pair rung = split_pair(next_piece(&rest, ":"));
        ok = placement_add_rung(placement, rung.name, rung.value ? rung.value : "", reader->error);
    }
    return ok;
}

static bool read_gang_options(char *rest, struct gang_terms *gang, struct error *error)
{
    bool has_timeout = false;
    while (rest != NULL) {
        struct pair option = split_pair(next_piece(&rest, ":"));
        bool is_soft = strcasecmp(option.name, "soft") == 0;
        if (!is_soft && strcasecmp(option.name, "timeout") != 0) {
            return error_set(error, "\"%s\" is neither timeout nor soft", option.name);
        }
        bool *seen = is_soft ? &gang->soft : &has_timeout;
        if (*seen) {
            return error_set(error, "%s is given twice", option.name);
        }
        *seen = true;
        if (is_soft && option.value != NULL) {
            return error_set(error, "soft takes no value");
        }
        if (!is_soft && !gang_terms_set_timeout(gang, option.value ?: "", error)) {
            return false;
        }
    }
    return true;
}

static bool read_gang(struct reader *reader, struct pair tag)
{
    struct statement *statement = reader->statement;
    struct gang_terms *gang = reader->request ? &statement->gang : &statement->placement.gang;
    *gang = (struct gang_terms){.timeout_ms = DEFAULT_GANG_TIMEOUT_MS};
    if (strcasecmp(tag.value, "none") == 0) {
        return true;
    }
    struct pair size = {"a gang's size", next_piece(&tag.value, ":")};
    return read_number(size, 1, MAX_GANG_SIZE, &gang->size, reader->error) &&
           read_gang_options(tag.value, gang, reader->error);
}

static bool read_host(struct reader *reader, struct pair tag)
{
    *ARRAY_PUSH(reader->arena, reader->statement->hosts) = arena_string(reader->arena, tag.value);
    return (tag.value[0] != '/' && strcmp(tag.value, RESOURCE_ANY) != 0) ||
           error_set(reader->error, "that is not the name of a host");
}

static bool read_rack(struct reader *reader, struct pair tag)
{
    *ARRAY_PUSH(reader->arena, reader->statement->racks) = arena_string(reader->arena, tag.value);
    return tag.value[0] == '/' || error_set(reader->error, "the name of a rack starts with /");
}

static bool read_label(struct reader *reader, struct pair tag)
{
    reader->statement->label = arena_string(reader->arena, tag.value);
    return true;
}

static bool read_strict(struct reader *reader, struct pair tag)
{
    (void)tag;
    reader->statement->strict = true;
    return true;
}

static bool read_cancel(struct reader *reader, struct pair tag)
{
    (void)tag;
    reader->statement->cancel = true;
    return true;
}

static const struct kind {
    const char *name;
    bool (*read)(struct reader *reader, struct pair tag); /* NULL if it is not about placement */
    bool is_flag;                                         /* it has no value */
    bool once; /* tags come in no order, so of two neither can win */
    bool request_only;
} kinds[] = {
    {"spread", .read = read_rule},
    {"gather", .read = read_rule},
    {"packing", read_packing, .once = true},
    {"tiers", read_tiers, .once = true},
    {"ladder", read_ladder, .once = true},
    {"gang", read_gang, .once = true},
    {"policy", .read = NULL},
    {"host", read_host, .request_only = true},
    {"rack", read_rack, .request_only = true},
    {"label", read_label, .once = true, .request_only = true},
    {"strict", read_strict, .is_flag = true, .request_only = true},
    {"cancel", read_cancel, .is_flag = true, .request_only = true},
};

static const struct kind *find_kind(const struct reader *reader, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcasecmp(name, kinds[i].name) == 0 && (reader->request || !kinds[i].request_only)) {
            return &kinds[i];
        }
    }
    error_set(reader->error, "\"%s\" is unknown; the names here are", name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (reader->request || !kinds[i].request_only) {
            error_append(reader->error, "%s %s", i ? "," : "", kinds[i].name);
        }
    }
    return NULL;
}

/* `text` is what follows the prefix. `earlier` has the last such text of each kind. */
static bool read_tag(struct reader *reader, const char *text, const char **earlier)
{
    char copy[MAX_OWN_TAG_LENGTH + 1];
    size_t size = strlen(text);
    if (strlen(TAG_PREFIX) + size > MAX_OWN_TAG_LENGTH) {
        return error_set(reader->error, "it is over the limit of %d bytes", MAX_OWN_TAG_LENGTH);
    }
    memcpy(copy, text, size + 1);
    struct pair tag = split_pair(copy);
    const struct kind *kind = find_kind(reader, tag.name);
    if (kind == NULL || kind->read == NULL) {
        return kind != NULL;
    }
    if (kind->is_flag != (tag.value == NULL)) {
        return error_set(reader->error, "%s %s", kind->name,
                         kind->is_flag ? "takes no value" : "needs = and a value");
    }
    const char **other = &earlier[kind - kinds];
    if (kind->once && *other != NULL) {
        return strcmp(*other, text) == 0 ||
               error_set(reader->error, "there is also \"" TAG_PREFIX "%s\"", *other);
    }
    *other = text;
    return kind->read(reader, tag);
}

bool tags_read(struct arena *arena, string_array tags, const struct scheduling_request *request,
               const struct tiers *tiers, struct statement *statement, struct error *error)
{
    struct reader reader = {arena, request, tiers, statement, error};
    const char *earlier[COUNT_OF(kinds)] = {0};
    for (size_t i = 0; i < tags.count; i++) {
        const char *tag = tags.items[i] + strspn(tags.items[i], BLANKS);
        if (strncasecmp(tag, TAG_PREFIX, strlen(TAG_PREFIX)) == 0) {
            if (!read_tag(&reader, tag + strlen(TAG_PREFIX), earlier)) {
                return error_prefix(error, "tag \"%.200s\"", tag);
            }
        } else if (request != NULL) {
            *ARRAY_PUSH(arena, statement->tags) = tags.items[i];
        }
    }
    return statement->tags.count <= MAX_PLAIN_TAGS ||
           error_set(error, "a request may have up to %d allocation tags", MAX_PLAIN_TAGS);
}

bool tags_cancel(string_array tags)
{
    for (size_t i = 0; i < tags.count; i++) {
        if (strcasecmp(tags.items[i], TAG_PREFIX "cancel") == 0) {
            return true;
        }
    }
    return false;
}
