/* The policy file's "drains". */
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/timestamp.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/drains.h"
#include "proxy/config/policy/policy_reader.h"

static json_t *read_reason(struct reader *reader, json_t *object, const char *key)
{
    const char *reason;
    return reader_as_written(document_string(&reader->document, object, key, &reason), object, key);
}

static json_t *read_time(struct reader *reader, json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    int64_t seconds;
    if (json_is_null(value)) {
        return json_null();
    }
    if (!json_is_string(value) || !timestamp_parse(json_string_value(value), &seconds)) {
        document_refuse(&reader->document, object, key,
                        "\"%s\" must be null or a time such as \"2030-01-31T18:00:00Z\"", key);
        return NULL;
    }
    return json_string(timestamp_format(seconds).text);
}

static const struct field drain_fields[] = {
    {"reason", read_reason},
    {"since", read_time},
    {"until", read_time},
};

/* The plain spelling of the member `id`, perhaps in `key`, or NULL and a refusal. */
static const char *read_drained(struct reader *reader, json_t *drains, const char *id,
                                const json_t *plain, struct drain_key *key)
{
    const struct document *document = &reader->document;
    const char *hosts = drains_hosts_of_key(id);
    if (hosts == NULL) {
        int s = reader_subcluster(reader, drains, id, "drain", plain);
        return s == NO_SUBCLUSTER ? NULL : reader->scope.names->names[s];
    }
    bool ok = (drains_key_of_hosts(hosts + strspn(hosts, " "), key, document->error) ||
               document_locate_error(document, drains, id)) &&
              (!json_object_get(plain, key->text) ||
               document_refuse(document, drains, id, "duplicate drain for \"%s\"", id)) &&
              (json_object_size(plain) < DRAINS_MAX_HOSTS + MAX_SUBCLUSTERS ||
               document_refuse(document, drains, id, "more than %d host drains; use a pattern",
                               DRAINS_MAX_HOSTS));
    return ok ? key->text : NULL;
}

json_t *reader_drains(struct reader *reader, json_t *object, const char *key)
{
    json_t *drains = reader_object(reader, object, key);
    json_t *plain = json_object();
    FOR_EACH_MEMBER (id, value, drains) {
        struct drain_key hosts;
        const char *name = read_drained(reader, drains, id, plain, &hosts);
        json_t *written = name == NULL ? NULL : reader_object(reader, drains, id);
        json_t *drain = reader_fields(reader, written, drain_fields, COUNT_OF(drain_fields));
        if (drain == NULL) {
            return reader_keep_if(false, plain);
        }
        json_t *whole = json_pack("{sssnsn}", "reason", "", "since", "until");
        json_object_update_new(whole, drain);
        json_object_set_new(plain, name, whole);
    }
    return reader_keep_if(drains != NULL, plain);
}
