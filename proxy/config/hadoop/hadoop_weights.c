#include "proxy/config/hadoop/hadoop_weights.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/text_file.h"

#define AMRM_WEIGHTS "amrmPolicyWeights"
#define ROUTER_WEIGHTS "routerPolicyWeights"
#define ALPHA "headroomAlpha"

enum { MAX_PARAMS_SIZE = MIB, NUMBER_SIZE = 64, FLOAT_DIGITS = 9 };

static const char *const routing_names[] = {
    [ROUTING_LOCALITY] = "locality",
    [ROUTING_WEIGHTED_RANDOM] = "weighted-random",
    [ROUTING_PRIORITY] = "priority",
    [ROUTING_HASH] = "hash",
    [ROUTING_UNIFORM_RANDOM] = "uniform-random",
    [ROUTING_REJECT] = "reject",
    [ROUTING_CUSTOM] = "custom",
};

struct manager {
    const char *name;
    enum policy_kind kind;
    enum routing routing;
};

/* The first is Hadoop's default. The only two that route alike are in every supported version. */
static const struct manager managers[] = {
    {DEFAULT_MANAGER, POLICY_BROADCAST, ROUTING_UNIFORM_RANDOM},
    {PACKAGE_OF_MANAGERS "HomePolicyManager", POLICY_HOME, ROUTING_UNIFORM_RANDOM},
    {PACKAGE_OF_MANAGERS "WeightedLocalityPolicyManager", POLICY_LOCALITY_MULTICAST,
     ROUTING_LOCALITY},
    {PACKAGE_OF_MANAGERS "WeightedHomePolicyManager", POLICY_HOME, ROUTING_WEIGHTED_RANDOM},
    {PACKAGE_OF_MANAGERS "PriorityBroadcastPolicyManager", POLICY_BROADCAST, ROUTING_PRIORITY},
    {PACKAGE_OF_MANAGERS "HashBroadcastPolicyManager", POLICY_BROADCAST, ROUTING_HASH},
    {PACKAGE_OF_MANAGERS "RejectAllPolicyManager", POLICY_REJECT, ROUTING_REJECT},
};

static const struct manager *find_manager(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(managers); i++) {
        if (strcasecmp(name, managers[i].name) == 0 ||
            strcasecmp(name, managers[i].name + strlen(PACKAGE_OF_MANAGERS)) == 0) {
            return &managers[i];
        }
    }
    return NULL;
}

bool hadoop_weights_kind_of_manager(const char *manager, enum policy_kind *kind,
                                    struct error *error)
{
    const struct manager *found = find_manager(manager);
    if (found == NULL) {
        return error_set(error,
                         "the policy manager \"%.200s\" is a custom Java class, which amrmproxy "
                         "cannot load; use a stock class, or the file store (policy_file)",
                         manager);
    }
    *kind = found->kind;
    return true;
}

static bool parse_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && end[strspn(end, " \t\n")] == '\0' && isfinite(*number);
}

static json_t *member(json_t *object, const char *name)
{
    return json_object_get(object, document_key(object, name));
}

bool hadoop_weights_add(json_t *weights, const char *id, const char *weight, struct error *error)
{
    double number;
    if (id[0] == '\0') {
        return error_set(error, "a weight has no sub-cluster id");
    }
    if (json_object_size(weights) == MAX_SUBCLUSTERS) {
        return error_set(error, "\"%.100s\" is past the limit of %d sub-clusters", id,
                         MAX_SUBCLUSTERS);
    }
    if (document_key(weights, id)) {
        return error_set(error, "duplicate weight for \"%.100s\"", id);
    }
    if (!parse_number(weight, &number)) {
        return error_set(error, "the weight of \"%.100s\" is \"%.40s\", which is not a number", id,
                         weight);
    }
    if (number < 0) {
        return error_set(error, "the weight of \"%.100s\" is negative", id);
    }
    return json_object_set_new(weights, id, json_real(number)) == 0 ||
           error_set(error, "a sub-cluster id is not UTF-8");
}

bool hadoop_weights_check(json_t *weights, struct error *error)
{
    FOR_EACH_MEMBER (id, weight, weights) {
        if (json_number_value(weight) > 0) {
            return true;
        }
    }
    return json_object_size(weights) == 0
               ? error_set(error, "the amrm weights (" AMRM_WEIGHTS ") are missing or empty")
               : error_set(error,
                           "all weights are zero; to refuse every ask, use the policy reject");
}

bool hadoop_weights_alpha(const char *text, double *alpha, struct error *error)
{
    return (parse_number(text, alpha) && *alpha >= 0 && *alpha <= 1) ||
           error_set(error, "alpha is \"%.40s\", but must be a number from 0 to 1", text);
}

json_t *hadoop_weights_policy(json_t *weights, double alpha)
{
    return json_pack("{ss sO sf}", "policy", policy_name(POLICY_LOCALITY_MULTICAST), "weights",
                     weights, "alpha", alpha);
}

/* Hadoop 3.4 quotes its numbers. What is neither string nor number gives "". */
static const char *number_text(const json_t *value, char buffer[static NUMBER_SIZE])
{
    if (!json_is_number(value)) {
        return json_is_string(value) ? json_string_value(value) : "";
    }
    double number = json_number_value(value);
    snprintf(buffer, NUMBER_SIZE, "%.15g", number);
    if (strtod(buffer, NULL) != number) {
        snprintf(buffer, NUMBER_SIZE, "%.17g", number);
    }
    return buffer;
}

static bool read_entry(const struct document *params, json_t *entry, json_t *weights)
{
    char buffer[NUMBER_SIZE];
    const char *id = json_string_value(member(member(entry, "key"), "id"));
    json_t *weight = member(entry, "value");
    if (id == NULL || weight == NULL) {
        return document_refuse(params, entry, NULL,
                               "an entry must be {\"key\": {\"id\": \"...\"}, \"value\": ...}");
    }
    return hadoop_weights_add(weights, id, number_text(weight, buffer), params->error) ||
           document_locate_error(params, entry, document_key(entry, "value"));
}

static bool holds_entries(const char *key, const json_t *value)
{
    return strcasecmp(key, "entry") == 0 && !json_is_number(value);
}

/* Adds the map `name` to `weights`. Hadoop 3.4 has it as entries, or as one without an array. */
static bool read_map(const struct document *params, const char *name, json_t *weights)
{
    json_t *map = member(params->root, name);
    if (map != NULL && !json_is_object(map) && !json_is_null(map)) {
        return document_refuse(params, params->root, name, "\"%s\" must be an object", name);
    }
    FOR_EACH_MEMBER (key, value, map) {
        char buffer[NUMBER_SIZE];
        bool entries = holds_entries(key, value);
        if (!entries &&
            !hadoop_weights_add(weights, key, number_text(value, buffer), params->error)) {
            return document_locate_error(params, map, key);
        }
        size_t count = json_is_array(value) ? json_array_size(value) : !json_is_null(value);
        for (size_t i = 0; entries && i < count; i++) {
            if (!read_entry(params, json_is_array(value) ? json_array_get(value, i) : value,
                            weights)) {
                return false;
            }
        }
    }
    return true;
}

static bool read_amrm_weights(const struct document *params, json_t *weights)
{
    return read_map(params, AMRM_WEIGHTS, weights) &&
           (hadoop_weights_check(weights, params->error) ||
            document_locate_error(params, params->root, AMRM_WEIGHTS));
}

static bool read_alpha(const struct document *params, double *alpha)
{
    char buffer[NUMBER_SIZE];
    json_t *value = member(params->root, ALPHA);
    return value == NULL || json_is_null(value) ||
           hadoop_weights_alpha(number_text(value, buffer), alpha, params->error) ||
           document_locate_error(params, params->root, ALPHA);
}

json_t *hadoop_weights_read(const struct document *params)
{
    json_t *weights = json_object();
    double alpha = 0;
    json_t *policy = read_amrm_weights(params, weights) && read_alpha(params, &alpha)
                         ? hadoop_weights_policy(weights, alpha)
                         : NULL;
    json_decref(weights);
    return policy;
}

/* Empty params count as an empty object. */
static bool parse_params(struct arena *arena, struct bytes params, struct document *document)
{
    char *text = text_file_copy(params, document->origin, MAX_PARAMS_SIZE, document->error);
    if (text == NULL) {
        return false;
    }
    document->text = text[strspn(text, " \t\n")] == '\0' ? "{}" : arena_string(arena, text);
    document->first_line = 1;
    free(text);
    return document_parse(document, strlen(document->text), NULL);
}

json_t *hadoop_weights_to_policy(const struct hadoop_record *record, const char *origin,
                                 struct error *error)
{
    enum policy_kind kind = POLICY_REJECT;
    if (!hadoop_weights_kind_of_manager(record->manager, &kind, error)) {
        error_prefix(error, "%s", origin);
        return NULL;
    }
    if (kind != POLICY_LOCALITY_MULTICAST) {
        return json_pack("{ss}", "policy", policy_name(kind));
    }
    struct arena arena = {0};
    struct document params = {.origin = origin, .error = error};
    json_t *policy =
        parse_params(&arena, record->params, &params) ? hadoop_weights_read(&params) : NULL;
    json_decref(params.root);
    arena_free(&arena);
    return policy;
}

static json_t *entries_of(json_t *weights)
{
    json_t *entries = json_array();
    FOR_EACH_MEMBER (id, weight, weights) {
        char buffer[NUMBER_SIZE];
        json_array_append_new(entries, json_pack("{s{ss} ss}", "key", "id", id, "value",
                                                 number_text(weight, buffer)));
    }
    return json_pack("{so}", "entry", entries);
}

/* Hadoop minds the letter case of an id. */
static const char *as_member(const struct subcluster_names *members, const char *id)
{
    int s = id ? subcluster_find(members, id) : NO_SUBCLUSTER;
    return s == NO_SUBCLUSTER ? id : members->names[s];
}

static json_t *amrm_weights_of(json_t *policy, enum policy_kind kind,
                               const struct subcluster_names *members)
{
    json_t *given = member(policy, "weights");
    json_t *weights = json_object();
    if (kind == POLICY_FILL) {
        json_t *order = member(policy, "order");
        FOR_EACH_ITEM (i, value, order) {
            json_object_set_new(weights, as_member(members, json_string_value(value)),
                                json_real(1.0 / (double)json_array_size(order)));
        }
        return weights;
    }
    FOR_EACH_MEMBER (id, value, given) {
        json_object_set(weights, as_member(members, id), value);
    }
    for (int s = 0; given == NULL && s < members->count; s++) {
        json_object_set_new(weights, members->names[s], json_real(1.0 / members->count));
    }
    return weights;
}

/* The record's router weights, for json_decref, or NULL if it has none that can be read. Then
 * `params` has no root either. */
static json_t *router_weights_of(struct arena *arena, const struct hadoop_record *record,
                                 struct document *params)
{
    json_t *weights = json_object();
    if (parse_params(arena, record->params, params) && read_map(params, ROUTER_WEIGHTS, weights) &&
        json_object_size(weights) > 0) {
        return weights;
    }
    json_decref(weights);
    json_decref(params->root);
    params->root = NULL;
    return NULL;
}

static enum routing routing_of(const struct hadoop_record *record)
{
    const struct manager *manager = find_manager(record->manager);
    return manager != NULL ? manager->routing : ROUTING_CUSTOM;
}

static bool goes_by_weights(enum routing routing)
{
    return routing <= ROUTING_PRIORITY;
}

json_t *hadoop_weights_routing(struct arena *arena, const struct hadoop_record *record)
{
    struct error ignored;
    struct document params = {.origin = "", .error = &ignored};
    enum routing routing = routing_of(record);
    json_t *weights = goes_by_weights(routing) ? router_weights_of(arena, record, &params) : NULL;
    json_decref(params.root);
    return json_pack("{ss so?}", "policy", routing_names[routing], "weights", weights);
}

bool hadoop_weights_routes_by(const json_t *routing, enum routing policy)
{
    return strcmp(json_string_value(json_object_get(routing, "policy")) ?: "",
                  routing_names[policy]) == 0;
}

/* The record's params, for json_decref, if they hold router weights. They show the form. */
static json_t *weighted_params(struct arena *arena, const struct hadoop_record *record,
                               enum hadoop_form *form)
{
    struct error ignored;
    struct document params = {.origin = "", .error = &ignored};
    json_decref(goes_by_weights(routing_of(record)) ? router_weights_of(arena, record, &params)
                                                    : NULL);
    void *first = params.root ? json_object_iter(member(params.root, ROUTER_WEIGHTS)) : NULL;
    if (first != NULL) {
        *form = holds_entries(json_object_iter_key(first), json_object_iter_value(first))
                    ? HADOOP_FORM_ENTRIES
                    : HADOOP_FORM_OBJECT;
    }
    return params.root;
}

enum hadoop_form hadoop_weights_form(struct arena *arena, const struct hadoop_record *record)
{
    enum hadoop_form form = HADOOP_FORM_UNKNOWN;
    json_decref(weighted_params(arena, record, &form));
    return form;
}

bool hadoop_weights_form_of_version(const char *version, enum hadoop_form *form,
                                    struct error *error)
{
    enum { FIRST_MINOR_WITH_OBJECTS = 5 };
    *form = HADOOP_FORM_UNKNOWN;
    if (version == NULL) {
        return true;
    }
    if (strncmp(version, "3.", 2) != 0 || !isdigit((unsigned char)version[2])) {
        return error_set(error, "the Router's version is \"%.40s\", but must be like 3.4.1",
                         version);
    }
    *form = strtol(version + 2, NULL, 10) < FIRST_MINOR_WITH_OBJECTS ? HADOOP_FORM_ENTRIES
                                                                     : HADOOP_FORM_OBJECT;
    return true;
}

bool hadoop_weights_route_alike(struct arena *arena, const struct hadoop_record *a,
                                const struct hadoop_record *b)
{
    const struct manager *manager = find_manager(a->manager);
    const struct manager *other = find_manager(b->manager);
    if (manager == NULL || other == NULL) {
        return strcmp(a->manager, b->manager) == 0 && bytes_equal(a->params, b->params);
    }
    json_t *one = hadoop_weights_routing(arena, a);
    json_t *another = hadoop_weights_routing(arena, b);
    bool alike = json_equal(one, another);
    json_decref(one);
    json_decref(another);
    return alike;
}

static void set_member(json_t *object, const char *name, json_t *value)
{
    json_object_set_new(object, document_key(object, name) ?: name, value);
}

static void set_weights(json_t *params, const char *name, json_t *weights, enum hadoop_form form)
{
    set_member(params, name,
               form == HADOOP_FORM_ENTRIES ? entries_of(weights) : json_incref(weights));
}

static void set_amrm_weights(json_t *params, json_t *weights, double alpha, enum hadoop_form form)
{
    set_weights(params, AMRM_WEIGHTS, weights, form);
    set_member(params, ALPHA,
               form == HADOOP_FORM_ENTRIES ? json_sprintf("%.*g", FLOAT_DIGITS, alpha)
                                           : json_real(alpha));
}

/* Takes the reference to `params`. */
static struct bytes params_text(struct arena *arena, json_t *params)
{
    char *text = json_dumps(params, JSON_COMPACT | JSON_REAL_PRECISION(FLOAT_DIGITS));
    struct bytes written = bytes_of_string(arena_string(arena, text));
    free(text);
    json_decref(params);
    return written;
}

static struct bytes with_amrm_weights(struct arena *arena, const struct hadoop_record *old,
                                      json_t *weights, double alpha)
{
    enum hadoop_form form = HADOOP_FORM_UNKNOWN;
    json_t *params = weighted_params(arena, old, &form);
    if (params == NULL) {
        return old->params;
    }
    set_amrm_weights(params, weights, alpha, form);
    return params_text(arena, params);
}

/* The first class that routes as `routing` says. Fails with NULL. */
static const struct manager *manager_for(const json_t *routing, struct error *error)
{
    bool has_weights = json_is_object(json_object_get(routing, "weights"));
    const struct manager *found = managers;
    while (found < managers + COUNT_OF(managers) &&
           !hadoop_weights_routes_by(routing, found->routing)) {
        found++;
    }
    if (found == managers + COUNT_OF(managers)) {
        error_set(error, "the policy must be locality, weighted-random, priority, hash, "
                         "uniform-random or reject");
    } else if (has_weights && found->routing == ROUTING_REJECT) {
        error_set(error, "it rejects every job, so weights would open the queue");
    } else if (!has_weights && goes_by_weights(found->routing)) {
        error_set(error, "the policy %s needs weights", routing_names[found->routing]);
    } else {
        return has_weights && !goes_by_weights(found->routing)
                   ? find_manager("WeightedLocalityPolicyManager")
                   : found;
    }
    return NULL;
}

json_t *hadoop_weights_way_back(json_t *present, json_t *earlier)
{
    json_t *changes = json_object();
    if (present == NULL || earlier == NULL) {
        return changes;
    }
    FOR_EACH_MEMBER (queue, routing, earlier) {
        if (manager_for(routing, &(struct error){0}) != NULL &&
            !hadoop_weights_routes_by(
                json_object_get(present, queue) ?: json_object_get(present, "*"), ROUTING_CUSTOM)) {
            json_object_set(changes, queue, routing);
        }
    }
    FOR_EACH_MEMBER (queue, routing, present) {
        if (json_object_get(earlier, queue) == NULL &&
            !hadoop_weights_routes_by(routing, ROUTING_CUSTOM)) {
            json_object_set(changes, queue, json_null());
        }
    }
    return changes;
}

bool hadoop_weights_set_routing(struct arena *arena, struct hadoop_record *record,
                                const json_t *routing, const struct subcluster_names *members,
                                enum hadoop_form form, struct error *error)
{
    if (routing_of(record) == ROUTING_CUSTOM) {
        return error_set(error, "its class %.200s is a custom one, whose params only it knows",
                         record->manager);
    }
    const struct manager *manager = manager_for(routing, error);
    if (manager == NULL) {
        return false;
    }
    if (!goes_by_weights(manager->routing)) {
        *record = (struct hadoop_record){.manager = manager->name};
        return true;
    }
    json_t *params = weighted_params(arena, record, &form);
    if (form == HADOOP_FORM_UNKNOWN) {
        return error_set(error, "it needs weights, which Hadoop 3.4 and 3.5 spell differently, and "
                                "the store does not show which the Router reads; name its version "
                                "of Hadoop with --router-version");
    }
    if (params == NULL) {
        params = json_object();
        json_t *equal = amrm_weights_of(params, POLICY_LOCALITY_MULTICAST, members);
        set_amrm_weights(params, equal, 0, form);
        json_decref(equal);
    }
    set_weights(params, ROUTER_WEIGHTS, json_object_get(routing, "weights"), form);
    *record = (struct hadoop_record){manager->name, params_text(arena, params)};
    return true;
}

struct hadoop_record hadoop_weights_with_policy(struct arena *arena,
                                                const struct hadoop_record *old,
                                                const json_t *policy,
                                                const struct subcluster_names *members)
{
    json_t *fields = (json_t *)policy; /* jansson iterates only over what is not const */
    const char *name = json_string_value(member(fields, "policy"));
    enum policy_kind kind = POLICY_LOCALITY_MULTICAST;
    const struct manager *manager = find_manager(old->manager);
    struct hadoop_record record = *old;
    struct error ignored;
    if (manager == NULL || (name != NULL && !policy_kind_of_name(name, &kind, &ignored))) {
        return record;
    }
    for (size_t i = 0; i < COUNT_OF(managers); i++) {
        if (managers[i].routing == manager->routing && managers[i].kind == kind) {
            record.manager = managers[i].name;
        }
    }
    json_t *weights = amrm_weights_of(fields, kind, members);
    if (manager->kind == POLICY_LOCALITY_MULTICAST &&
        (kind == POLICY_LOCALITY_MULTICAST || kind == POLICY_FILL) &&
        hadoop_weights_check(weights, &ignored)) {
        record.params =
            with_amrm_weights(arena, old, weights, json_number_value(member(fields, "alpha")));
    }
    json_decref(weights);
    return record;
}
