#include "proxy/store/common/router_records.h"

#include <sodium.h>
#include <strings.h>

#include "proxy/config/json_loops.h"
#include "proxy/config/policy/drains.h"
#include "proxy/store/common/formats.h"

enum { BASE64 = sodium_base64_VARIANT_ORIGINAL };

struct hadoop_record router_records_default(struct store_records records)
{
    return records.configured.manager != NULL ? records.configured
                                              : (struct hadoop_record){.manager = DEFAULT_MANAGER};
}

static bool decode(struct arena *arena, const json_t *text, struct router_record *out)
{
    size_t length = json_string_length(text);
    uint8_t *data = arena_alloc(arena, length + 1, 1);
    out->data.data = data;
    return length > 0 &&
           sodium_base642bin(data, length, json_string_value(text), length, NULL, &out->data.size,
                             NULL, BASE64) == 0 &&
           formats_read_policy(arena, out->data, &out->parsed, &(struct error){0});
}

/* Somebody else has written the record. If they have left the Router's weights as the drain made
 * them, those are still the drain's to take back. All else is theirs. */
static void take_weights_back(struct arena *arena, const char *queue, json_t *written,
                              const struct hadoop_record *before, struct router_record *record)
{
    json_t *now = hadoop_weights_routing(arena, &record->parsed);
    if (json_is_object(written) && json_equal(json_object_get(now, "weights"), written)) {
        json_t *then = hadoop_weights_routing(arena, before);
        json_object_set_new(now, "weights", router_records_weights_without(then, written, NULL));
        if (hadoop_weights_set_routing(arena, &record->parsed, now, &(struct subcluster_names){0},
                                       HADOOP_FORM_UNKNOWN, &(struct error){0})) {
            record->data = formats_write_policy(arena, queue, &record->parsed);
        }
        json_decref(then);
    }
    json_decref(now);
}

bool router_records_undrained(struct arena *arena, const struct store_record *stored, json_t *own,
                              struct router_record *out)
{
    if (stored == NULL || stored->fault != NULL ||
        !formats_read_policy(arena, stored->data, &out->parsed, &(struct error){0})) {
        return false;
    }
    out->data = stored->data;
    json_t *entry = json_object_get(json_object_get(own, "records"), stored->name);
    struct router_record before;
    if (entry == NULL || !decode(arena, json_object_get(entry, "undrained"), &before)) {
        return true;
    }
    if (records_is_as_we_left_it(arena, stored, entry)) {
        *out = before;
    } else {
        take_weights_back(arena, stored->name, json_object_get(entry, "weights"), &before.parsed,
                          out);
    }
    return true;
}

json_t *router_records_entry(struct arena *arena, const struct router_record *undrained,
                             const struct router_record *drained)
{
    size_t size = sodium_base64_encoded_len(undrained->data.size, BASE64);
    char *text = sodium_bin2base64(arena_alloc(arena, size, 1), size, undrained->data.data,
                                   undrained->data.size, BASE64);
    json_t *routing = hadoop_weights_routing(arena, &drained->parsed);
    json_t *entry = json_pack("{ss ss sO}", "undrained", text, "record",
                              formats_fingerprint(arena, drained->data), "weights",
                              json_object_get(routing, "weights"));
    json_decref(routing);
    return entry;
}

json_t *router_records_drained(json_t *drains)
{
    json_t *drained = json_array();
    FOR_EACH_MEMBER (id, drain, drains) {
        if (drains_cover_router(drain)) {
            json_array_append_new(drained, json_string(id));
        }
    }
    return drained;
}

bool router_records_is_among(const char *id, json_t *ids)
{
    FOR_EACH_ITEM (i, other, ids) {
        if (strcasecmp(id, json_string_value(other) ?: "") == 0) {
            return true;
        }
    }
    return false;
}

const char *router_records_reaches(json_t *routing, json_t *drained)
{
    json_t *weights = json_object_get(routing, "weights");
    if (!json_is_object(weights)) {
        return hadoop_weights_routes_by(routing, ROUTING_REJECT)
                   ? NULL
                   : json_string_value(json_array_get(drained, 0));
    }
    FOR_EACH_MEMBER (id, weight, weights) {
        if (json_number_value(weight) > 0 && router_records_is_among(id, drained)) {
            return id;
        }
    }
    return NULL;
}

json_t *router_records_weights_without(json_t *routing, json_t *members, json_t *drained)
{
    json_t *given = json_object_get(routing, "weights");
    json_t *weights = json_object();
    FOR_EACH_MEMBER (id, value, json_is_object(given) ? given : members) {
        double weight = json_is_object(given) ? json_number_value(value) : 1;
        json_object_set_new(weights, id,
                            json_real(router_records_is_among(id, drained) ? 0 : weight));
    }
    return weights;
}

static void check_record(struct arena *arena, const char *queue, const struct hadoop_record *record,
                         json_t *drained, struct error *fault)
{
    json_t *routing = hadoop_weights_routing(arena, record);
    const char *reached = router_records_reaches(routing, drained);
    if (reached != NULL) {
        error_set(fault,
                  "the Router's policy for queue \"%.200s\" was changed during the drain of %s, "
                  "and starts jobs there; give that drain again",
                  queue, reached);
    }
    json_decref(routing);
}

static void check_drains(struct arena *arena, struct store_records records, json_t *own,
                         json_t *drained, struct error *fault)
{
    FOR_EACH_ITEM (i, id, json_object_get(own, "drained")) {
        if (json_is_string(id) && !router_records_is_among(json_string_value(id), drained)) {
            error_set(fault, "the Router is still kept from %s, whose drain is gone; undrain it",
                      json_string_value(id));
        }
    }
    if (json_array_size(drained) == 0) {
        return;
    }
    struct hadoop_record record = router_records_default(records);
    if (records_find(records.policies, "*") == NULL) {
        check_record(arena, "*", &record, drained, fault);
    }
    for (const struct store_record *stored = records.policies; stored != NULL;
         stored = stored->hh.next) {
        if (formats_read_policy(arena, stored->data, &record, &(struct error){0})) {
            check_record(arena, stored->name, &record, drained, fault);
        }
    }
}

json_t *router_records_read(struct store_records records, json_t *drains, struct error *fault)
{
    struct arena arena = {0};
    fault->message[0] = '\0';
    json_t *own = records_own(records, OWN_ROUTER, fault);
    struct router_record record = {.parsed = router_records_default(records)};
    json_t *router = json_pack("{so}", "*", hadoop_weights_routing(&arena, &record.parsed));
    for (const struct store_record *stored = records.policies; stored != NULL;
         stored = stored->hh.next) {
        if (router_records_undrained(&arena, stored, own, &record)) {
            json_object_set_new(router, stored->name,
                                hadoop_weights_routing(&arena, &record.parsed));
        }
    }
    json_t *drained = router_records_drained(drains);
    check_drains(&arena, records, own, drained, fault);
    json_decref(drained);
    json_decref(own);
    arena_free(&arena);
    return router;
}
