#include "proxy/store/common/records.h"

#include "proxy/store/common/formats.h"

struct store_record *records_find(struct store_record *table, const char *name)
{
    struct store_record *record = NULL;
    HASH_FIND_STR(table, name, record);
    return record;
}

bool records_readable(const struct store_record *stored, struct error *error)
{
    return stored->fault == NULL || error_set(error, "%s", stored->fault);
}

json_t *records_own_whole(struct store_records records, const char *name, struct error *error)
{
    const struct store_record *stored = records_find(records.own, name);
    if (stored == NULL) {
        return json_pack("{s{}}", name);
    }
    json_t *whole =
        records_readable(stored, error) ? formats_read_own(stored->data, name, error) : NULL;
    if (whole == NULL) {
        error_prefix(error, "%s", stored->path);
    }
    return whole;
}

json_t *records_own(struct store_records records, const char *name, struct error *error)
{
    json_t *whole = records_own_whole(records, name, error);
    json_t *part = json_incref(json_object_get(whole, name));
    json_decref(whole);
    return part;
}

bool records_is_as_we_left_it(struct arena *arena, const struct store_record *stored, json_t *entry)
{
    const char *left = json_string_value(json_object_get(entry, "record"));
    return left != NULL && strcmp(left, formats_fingerprint(arena, stored->data)) == 0;
}

bool records_is_removed(struct arena *arena, struct store_records records, json_t *own,
                        const char *queue)
{
    const struct store_record *stored = records_find(records.policies, queue);
    json_t *entry = json_object_get(own, queue);
    return stored != NULL && json_is_true(json_object_get(entry, "removed")) &&
           records_is_as_we_left_it(arena, stored, entry);
}
