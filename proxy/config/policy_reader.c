#include "proxy/config/policy_reader.h"

#include <strings.h>

json_t *keep_if(bool ok, json_t *plain)
{
    if (!ok) {
        json_decref(plain);
    }
    return ok ? plain : NULL;
}

json_t *as_written(bool ok, json_t *object, const char *key)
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

json_t *read_fields(struct reader *reader, json_t *object, const struct field *fields, size_t count)
{
    json_t *plain = json_object();
    bool ok = object != NULL;
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        const struct field *field = find_field(reader, object, key, fields, count);
        ok = field != NULL &&
             (!json_object_get(plain, field->name) ||
              document_refuse(&reader->document, object, key, "duplicate key \"%s\"", key)) &&
             json_object_set_new(plain, field->name, field->read(reader, object, key)) == 0;
        if (!ok) {
            break;
        }
    }
    return keep_if(ok, plain);
}

json_t *member_object(struct reader *reader, json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    if (!json_is_object(value)) {
        document_refuse(&reader->document, object, key, "\"%s\" must be an object: {...}", key);
        return NULL;
    }
    return value;
}
