#include "proxy/config/policy/policy_reader.h"

#include <strings.h>

#include "proxy/config/json_loops.h"

json_t *reader_keep_if(bool ok, json_t *plain)
{
    if (!ok) {
        json_decref(plain);
    }
    return ok ? plain : NULL;
}

json_t *reader_as_written(bool ok, json_t *object, const char *key)
{
    return ok ? json_incref(json_object_get(object, key)) : NULL;
}

static const struct field *find_field(const struct reader *reader, json_t *object, const char *key,
                                      const struct field *fields, size_t count)
{
    const struct document *document = &reader->document;
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(key, fields[i].name) == 0) {
            return &fields[i];
        }
    }
    error_set(document->error, "unknown key \"%.100s\"; the keys here are", key);
    for (size_t i = 0; i < count; i++) {
        error_append(document->error, "%s %s", i ? "," : "", fields[i].name);
    }
    document_locate_error(document, object, key);
    return NULL;
}

json_t *reader_fields(struct reader *reader, json_t *object, const struct field *fields,
                      size_t count)
{
    json_t *plain = json_object();
    bool ok = object != NULL;
    FOR_EACH_MEMBER (key, value, object) {
        const struct field *field = find_field(reader, object, key, fields, count);
        ok = field != NULL &&
             (!json_object_get(plain, field->name) ||
              document_refuse(&reader->document, object, key, "duplicate key \"%s\"", key)) &&
             json_object_set_new(plain, field->name, field->read(reader, object, key)) == 0;
        if (!ok) {
            break;
        }
    }
    return reader_keep_if(ok, plain);
}

json_t *reader_object(struct reader *reader, json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    if (!json_is_object(value)) {
        document_refuse(&reader->document, object, key, "\"%s\" must be an object: {...}", key);
        return NULL;
    }
    return value;
}

bool reader_admit(struct reader *reader, const char *id)
{
    if (reader->numbering == NULL) {
        return true;
    }
    int s = subcluster_number(reader->numbering, id, reader->document.error);
    reader->scope.known |= s == NO_SUBCLUSTER ? 0 : subcluster_bit(s);
    return s != NO_SUBCLUSTER;
}

int reader_subcluster(struct reader *reader, json_t *object, const char *id, const char *what,
                      const json_t *plain)
{
    const struct subcluster_names *names = reader->scope.names;
    if (!reader_admit(reader, id)) {
        document_locate_error(&reader->document, object, id);
        return NO_SUBCLUSTER;
    }
    int s = policy_scope_find(reader->scope, id);
    if (s == NO_SUBCLUSTER) {
        document_refuse(&reader->document, object, id,
                        "a %s for \"%s\", which is no sub-cluster of the federation", what, id);
        return NO_SUBCLUSTER;
    }
    if (json_object_get(plain, names->names[s])) {
        document_refuse(&reader->document, object, id, "duplicate %s for \"%s\"", what, id);
        return NO_SUBCLUSTER;
    }
    return s;
}
