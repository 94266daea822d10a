#include "proxy/config/policy/policy_order.h"

#include <string.h>

bool policy_order_read(const struct document *document, const json_t *object, const char *key,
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

json_t *policy_order_json(const struct policy *policy, const struct subcluster_names *names)
{
    json_t *list = json_array();
    for (int rank = 1; rank <= names->count; rank++) {
        for (int s = 0; s < names->count; s++) {
            if (policy->ranks[s] == rank) {
                json_array_append_new(list, json_string(names->names[s]));
            }
        }
    }
    return list;
}
