#include "proxy/config/policy_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/config/document.h"
#include "proxy/config/text_file.h"

enum { MAX_POLICY_FILE_SIZE = 4 * MIB };

struct reader {
    struct document document;
    const struct subcluster_names *names;
    struct queues *queues;
    struct policy policy; /* of the queue in hand */
};

struct field {
    const char *name;
    bool (*read)(struct reader *reader, json_t *object, const char *key);
};

/* Reads every member of `object` by the field of its name, in any letter case. */
static bool read_fields(struct reader *reader, json_t *object, const struct field *fields,
                        size_t count)
{
    const struct document *document = &reader->document;
    unsigned seen = 0;
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        size_t i = 0;
        while (i < count && strcasecmp(key, fields[i].name) != 0) {
            i++;
        }
        if (i == count) {
            error_set(document->error, "unknown key \"%.100s\"; the keys here are", key);
            for (i = 0; i < count; i++) {
                error_append(document->error, "%s %s", i ? "," : "", fields[i].name);
            }
            return document_locate_error(document, object, key);
        }
        if (seen & (1U << i)) {
            return document_refuse(document, object, key, "duplicate key \"%s\"", key);
        }
        seen |= 1U << i;
        if (!fields[i].read(reader, object, key)) {
            return false;
        }
    }
    return true;
}

/* The member `key`, or NULL and a refusal if it is no object. */
static json_t *member_object(struct reader *reader, json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    if (!json_is_object(value)) {
        document_refuse(&reader->document, object, key, "\"%s\" must be an object: {...}", key);
        return NULL;
    }
    return value;
}

static bool read_kind(struct reader *reader, json_t *object, const char *key)
{
    const struct document *document = &reader->document;
    const char *name = "";
    return document_string(document, object, key, &name) &&
           (policy_kind_of_name(name, &reader->policy.kind, document->error) ||
            document_locate_error(document, object, key));
}

static bool read_weights(struct reader *reader, json_t *object, const char *key)
{
    const struct document *document = &reader->document;
    json_t *weights = member_object(reader, object, key);
    if (weights == NULL) {
        return false;
    }
    memset(reader->policy.weights, 0, sizeof(reader->policy.weights));
    subcluster_set seen = 0;
    bool any_positive = false;
    const char *id;
    json_t *value;
    json_object_foreach (weights, id, value) {
        int s = subcluster_find(reader->names, id);
        if (s == NO_SUBCLUSTER) {
            return document_refuse(document, weights, id,
                                   "a weight for \"%s\", which is no sub-cluster in the settings",
                                   id);
        }
        if (subcluster_in(s, seen)) {
            return document_refuse(document, weights, id, "duplicate weight for \"%s\"", id);
        }
        if (json_number_value(value) < 0) {
            return document_refuse(document, weights, id, "the weight of \"%s\" is negative", id);
        }
        if (!document_number(document, weights, id, 0, INFINITY, &reader->policy.weights[s])) {
            return false;
        }
        seen |= subcluster_bit(s);
        any_positive |= reader->policy.weights[s] > 0;
    }
    return any_positive ||
           document_refuse(document, object, key,
                           "all weights are zero; to refuse every ask, use the policy reject");
}

static bool read_alpha(struct reader *reader, json_t *object, const char *key)
{
    return document_number(&reader->document, object, key, 0, 1, &reader->policy.alpha);
}

static bool read_start_at_register(struct reader *reader, json_t *object, const char *key)
{
    return document_bool(&reader->document, object, key, &reader->policy.start_at_register);
}

static const struct field policy_fields[] = {
    {"policy", read_kind},
    {"weights", read_weights},
    {"alpha", read_alpha},
    {"start_at_register", read_start_at_register},
};

static bool read_queues(struct reader *reader, json_t *object, const char *key)
{
    json_t *queues = member_object(reader, object, key);
    const char *queue;
    json_t *value;
    json_object_foreach (queues, queue, value) {
        reader->policy = policy_default();
        if (!member_object(reader, queues, queue) ||
            !read_fields(reader, value, policy_fields, COUNT_OF(policy_fields))) {
            return false;
        }
        if (!queues_add(reader->queues, queue, &reader->policy, reader->document.error)) {
            return document_locate_error(&reader->document, queues, queue);
        }
    }
    return queues != NULL;
}

static const struct field file_fields[] = {{"queues", read_queues}};

static bool read_file(struct reader *reader)
{
    json_t *root = reader->document.root;
    if (json_object_size(root) == 0) {
        return document_refuse(&reader->document, root, NULL,
                               "the file must have the form {\"queues\": {...}}");
    }
    return read_fields(reader, root, file_fields, COUNT_OF(file_fields));
}

/* Frees `text`, which is NULL after a failure to get it. */
static struct queues *parse_text(char *text, const char *origin,
                                 const struct subcluster_names *names, struct error *error)
{
    if (text == NULL) {
        return NULL;
    }
    document_blank_comments(text);
    struct reader reader = {
        .document = {.origin = origin, .text = text, .first_line = 1, .error = error},
        .names = names,
        .queues = queues_create(),
    };
    if (!document_parse(&reader.document, strlen(text), NULL) || !read_file(&reader)) {
        queues_destroy(reader.queues);
        reader.queues = NULL;
    }
    json_decref(reader.document.root);
    free(text);
    return reader.queues;
}

struct queues *policy_file_load(const char *path, const struct subcluster_names *names,
                                struct error *error)
{
    if (path == NULL) {
        return queues_create();
    }
    return parse_text(text_file_load(path, MAX_POLICY_FILE_SIZE, error), path, names, error);
}

struct queues *policy_file_parse(struct bytes text, const char *origin,
                                 const struct subcluster_names *names, struct error *error)
{
    return parse_text(text_file_copy(text, origin, MAX_POLICY_FILE_SIZE, error), origin, names,
                      error);
}
