#include "proxy/config/policy/policy_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/policy_reader.h"
#include "proxy/config/policy/queue_name.h"
#include "proxy/config/text_file.h"

static json_t *read_kind(struct reader *reader, json_t *object, const char *key)
{
    const struct document *document = &reader->document;
    const char *name = "";
    bool ok = document_string(document, object, key, &name) &&
              (policy_kind_of_name(name, &reader->policy.kind, document->error) ||
               document_locate_error(document, object, key));
    return ok ? json_string(policy_name(reader->policy.kind)) : NULL;
}

static json_t *read_weights(struct reader *reader, json_t *object, const char *key)
{
    const struct document *document = &reader->document;
    json_t *weights = reader_object(reader, object, key);
    if (weights == NULL) {
        return NULL;
    }
    memset(reader->policy.weights, 0, sizeof(reader->policy.weights));
    json_t *plain = json_object();
    bool any_positive = false;
    FOR_EACH_MEMBER (id, value, weights) {
        int s = reader_subcluster(reader, weights, id, "weight", plain);
        bool ok =
            s != NO_SUBCLUSTER &&
            (json_number_value(value) >= 0 ||
             document_refuse(document, weights, id, "the weight of \"%s\" is negative", id)) &&
            document_number(document, weights, id, 0, INFINITY, &reader->policy.weights[s]);
        if (!ok) {
            return reader_keep_if(false, plain);
        }
        json_object_set(plain, reader->scope.names->names[s], value);
        any_positive |= reader->policy.weights[s] > 0;
    }
    if (!any_positive) {
        document_refuse(document, object, key,
                        "all weights are zero; to refuse every ask, use the policy reject");
    }
    return reader_keep_if(any_positive, plain);
}

bool policy_file_read_order(const struct document *document, const json_t *object, const char *key,
                            struct policy_scope scope, struct policy *policy)
{
    const json_t *list = json_object_get(object, key);
    memset(policy->ranks, 0, sizeof(policy->ranks));
    size_t i = 0;
    do {
        const char *id = json_string_value(json_array_get(list, i));
        if (id == NULL) {
            return document_refuse(document, object, key,
                                   "\"%s\" must list sub-clusters, as in [\"sc1\", \"sc0\"]", key);
        }
        int s = policy_scope_find(scope, id);
        if (s == NO_SUBCLUSTER) {
            return document_refuse(
                document, object, key,
                "the order has \"%.100s\", which is no sub-cluster of the federation", id);
        }
        if (policy->ranks[s] > 0) {
            return document_refuse(document, object, key, "the order has \"%s\" twice", id);
        }
        policy->ranks[s] = (uint8_t)++i;
    } while (i < json_array_size(list));
    return true;
}

static json_t *read_order(struct reader *reader, json_t *object, const char *key)
{
    const json_t *list = json_object_get(object, key);
    json_t *plain = json_array();
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++) {
        const char *id = json_string_value(json_array_get(list, i));
        if (!reader_admit(reader, id)) {
            return reader_keep_if(document_locate_error(&reader->document, object, key), plain);
        }
        int s = policy_scope_find(reader->scope, id);
        json_array_append_new(plain,
                              json_string(s == NO_SUBCLUSTER ? id : reader->scope.names->names[s]));
    }
    return reader_keep_if(
        policy_file_read_order(&reader->document, object, key, reader->scope, &reader->policy),
        plain);
}

static json_t *read_alpha(struct reader *reader, json_t *object, const char *key)
{
    bool ok = document_number(&reader->document, object, key, 0, 1, &reader->policy.alpha);
    return reader_as_written(ok, object, key);
}

static json_t *read_start_at_register(struct reader *reader, json_t *object, const char *key)
{
    bool ok = document_bool(&reader->document, object, key, &reader->policy.start_at_register);
    return reader_as_written(ok, object, key);
}

static json_t *read_small_job_containers(struct reader *reader, json_t *object, const char *key)
{
    int64_t containers = 0;
    bool ok = document_integer(&reader->document, object, key, 0, INT32_MAX, &containers);
    reader->policy.small_job_containers = (int32_t)containers;
    return reader_as_written(ok, object, key);
}

/* Choices are read once their queue is known, and queues once the tiers are. */
static json_t *note_object(struct reader *reader, json_t *object, const char *key)
{
    return json_incref(reader_object(reader, object, key));
}

/* A choice has all of them but the last. */
static const struct field policy_fields[] = {
    {"policy", read_kind},
    {"weights", read_weights},
    {"order", read_order},
    {"alpha", read_alpha},
    {"start_at_register", read_start_at_register},
    {"small_job_containers", read_small_job_containers},
    {"placement", reader_placement},
    {"choices", note_object},
};

static json_t *read_policy(struct reader *reader, json_t *object, const char *key, size_t fields)
{
    reader->policy = policy_default();
    json_t *plain =
        reader_fields(reader, reader_object(reader, object, key), policy_fields, fields);
    bool ok = plain == NULL || !policy_goes_in_order(&reader->policy) ||
              json_object_get(plain, "order") ||
              document_refuse(&reader->document, object, key,
                              "the policy %s needs an \"order\" of sub-clusters",
                              policy_name(reader->policy.kind));
    return reader_keep_if(ok, plain);
}

static json_t *read_choices(struct reader *reader, const char *queue, json_t *choices)
{
    const struct document *document = &reader->document;
    json_t *plain = json_object();
    FOR_EACH_MEMBER (name, value, choices) {
        json_t *choice = read_policy(reader, choices, name, COUNT_OF(policy_fields) - 1);
        if (reader->policy.placement == NULL) {
            reader->policy.placement = queues_find(reader->queues, queue)->placement;
        }
        bool ok =
            json_object_set_new(plain, name, choice) == 0 &&
            (queues_add_choice(reader->queues, queue, name, &reader->policy, document->error) ||
             document_locate_error(document, choices, name));
        if (!ok) {
            return reader_keep_if(false, plain);
        }
    }
    return plain;
}

static json_t *read_queue(struct reader *reader, json_t *queues, const char *key, const char *queue)
{
    const struct document *document = &reader->document;
    json_t *plain = read_policy(reader, queues, key, COUNT_OF(policy_fields));
    json_t *choices = json_object_get(plain, "choices");
    bool ok = plain != NULL &&
              (queues_add(reader->queues, queue, &reader->policy, document->error) ||
               document_locate_error(document, queues, key)) &&
              (choices == NULL ||
               json_object_set_new(plain, "choices", read_choices(reader, queue, choices)) == 0);
    if (!ok && document->text == NULL) {
        error_prefix(document->error, "queue \"%.200s\"", queue);
    }
    return reader_keep_if(ok, plain);
}

/* A name in a file stands for its plain spelling. It stays as it is where that is taken or is no
 * name, because a daemon may have saved the file so. */
static const char *queue_of_key(struct arena *arena, const json_t *queues, const json_t *read,
                                const char *key)
{
    const char *name = queue_name_plain(arena, key);
    bool is_free = strcmp(name, key) != 0 && queues_check_name(name, &(struct error){0}) &&
                   !queue_name_find(arena, queues, name) && !queue_name_find(arena, read, name);
    return is_free ? name : key;
}

static json_t *read_queues(struct reader *reader, json_t *queues)
{
    struct arena arena = {0};
    json_t *plain = json_object();
    bool ok = true;
    FOR_EACH_MEMBER (key, value, queues) {
        const char *queue = reader->document.text ? queue_of_key(&arena, queues, plain, key) : key;
        ok = json_object_set_new(plain, queue, read_queue(reader, queues, key, queue)) == 0;
        if (!ok) {
            break;
        }
    }
    arena_free(&arena);
    return reader_keep_if(ok, plain);
}

/* It means nothing here, but lets an answer of the admin API be saved as the file. */
static json_t *read_version(struct reader *reader, json_t *object, const char *key)
{
    int64_t version;
    bool ok = document_integer(&reader->document, object, key, 0, INT64_MAX, &version);
    return reader_as_written(ok, object, key);
}

static const struct field file_fields[] = {
    {"queues", note_object},   {"tiers", reader_tiers}, {"drains", reader_drains},
    {"version", read_version}, {"router", note_object}, /* like the version; only amrmproxyctl
                                                           passes it on */
};

static bool read_root(struct reader *reader, struct policy_file *out)
{
    json_t *root = reader->document.root;
    reader->queues = queues_create();
    json_t *plain = reader_fields(reader, root, file_fields, COUNT_OF(file_fields));
    json_t *queues = json_object_get(plain, "queues");
    json_t *tiers = json_object_get(plain, "tiers");
    json_t *drains = json_object_get(plain, "drains");
    reader->trusts_tiers &= tiers == NULL;
    *out = (struct policy_file){
        .queues = reader->queues,
        .queues_json = queues ? read_queues(reader, queues) : NULL,
        .tiers_json = json_incref(tiers),
        .drains = drains ? json_incref(drains) : json_object(),
    };
    if (plain != NULL && queues == NULL) {
        document_refuse(&reader->document, root, NULL,
                        "the file must have the form {\"queues\": {...}}");
    }
    json_decref(plain);
    if (out->queues_json == NULL) {
        policy_file_free(out);
    }
    return out->queues != NULL;
}

static bool read_text(struct reader *reader, struct bytes text, struct policy_file *out)
{
    struct document *document = &reader->document;
    *out = (struct policy_file){0};
    char *copy = text_file_copy(text, document->origin, POLICY_FILE_MAX_SIZE, document->error);
    if (copy == NULL) {
        return false;
    }
    document_blank_comments(copy);
    document->text = copy;
    document->first_line = 1;
    bool ok = document_parse(document, strlen(copy), NULL) && read_root(reader, out);
    json_decref(document->root);
    free(copy);
    return ok;
}

bool policy_file_read(struct bytes text, const char *origin, struct policy_scope scope,
                      struct policy_file *out, struct error *error)
{
    struct reader reader = {{.origin = origin, .error = error}, .scope = scope};
    return read_text(&reader, text, out);
}

bool policy_file_read_edit(struct bytes text, const char *origin, struct policy_file *out,
                           struct error *error)
{
    struct subcluster_names names = {0};
    struct reader reader = {{.origin = origin, .error = error},
                            .scope.names = &names,
                            .numbering = &names,
                            .trusts_tiers = true};
    bool ok = read_text(&reader, text, out);
    subcluster_names_free(&names);
    return ok;
}

static bool read_values(struct reader *reader, json_t *queues, json_t *tiers,
                        struct policy_file *out)
{
    reader->document.root = json_pack("{sO? sO*}", "queues", queues, "tiers", tiers);
    bool ok = read_root(reader, out);
    json_decref(reader->document.root);
    return ok;
}

bool policy_file_of_queues(json_t *queues, json_t *tiers, struct policy_scope scope,
                           struct policy_file *out, struct error *error)
{
    return read_values(&(struct reader){.document.error = error, .scope = scope}, queues, tiers,
                       out);
}

bool policy_file_of_stored(struct subcluster_names *names, subcluster_set *known, json_t *queues,
                           json_t *tiers, struct policy_file *out, struct error *error)
{
    struct reader reader = {.document.error = error, .scope = {names, *known}, .numbering = names};
    bool ok = read_values(&reader, queues, tiers, out);
    *known = reader.scope.known;
    return ok;
}

json_t *policy_file_read_rule(json_t *rule, struct error *error)
{
    struct reader reader = {.document = {.root = rule, .error = error}};
    json_t *plain = reader_rule(&reader, rule);
    arena_free(&reader.arena);
    return plain;
}

bool policy_file_same_tiers(const json_t *a, const json_t *b)
{
    return json_array_size(a) + json_array_size(b) == 0 || json_equal(a, b);
}

void policy_file_free(struct policy_file *file)
{
    queues_destroy(file->queues);
    json_decref(file->queues_json);
    json_decref(file->tiers_json);
    json_decref(file->drains);
    *file = (struct policy_file){0};
}

struct queues *policy_file_take_queues(struct policy_file *file)
{
    struct queues *queues = file->queues;
    file->queues = NULL;
    policy_file_free(file);
    return queues;
}

struct policy_basis policy_basis_copy(struct policy_scope scope, json_t *tiers,
                                      const char *default_policy)
{
    struct policy_basis basis = {
        .names.count = scope.names->count,
        .known = scope.known,
        .tiers = json_incref(tiers),
        .default_policy = default_policy != NULL ? alloc_string(default_policy) : NULL,
    };
    for (int s = 0; s < scope.names->count; s++) {
        basis.names.names[s] = alloc_string(scope.names->names[s]);
    }
    return basis;
}

bool policy_basis_set_default(struct subcluster_names *names, const char *default_policy,
                              struct queues *queues, struct error *error)
{
    json_t *star = json_pack("{so?}", "*", json_loads(default_policy ?: "{}", 0, NULL));
    struct policy_file fallback = {0};
    subcluster_set known = 0;
    bool ok = policy_file_of_stored(names, &known, star, NULL, &fallback, error);
    if (ok) {
        queues_set_fallback(queues, queues_find(fallback.queues, "*"));
    }
    policy_file_free(&fallback);
    json_decref(star);
    return ok || error_prefix(error, "the default policy in Hadoop's files");
}

void policy_basis_free(struct policy_basis *basis)
{
    subcluster_names_free(&basis->names);
    json_decref(basis->tiers);
    free(basis->default_policy);
}
