/* Loops over JSON. Unlike jansson's own, they declare their variables. Each takes NULL, or a value
 * of another type, as empty. */
#ifndef PROXY_CONFIG_JSON_LOOPS_H
#define PROXY_CONFIG_JSON_LOOPS_H

#include <jansson.h>

/* The body may not delete the member. */
#define FOR_EACH_MEMBER(key, value, object)                                                        \
    for (json_t * value, *value##_of = (json_t *)(object); value##_of != NULL; value##_of = NULL)  \
        for (const char *key = json_object_iter_key(json_object_iter(value##_of));                 \
             key != NULL && (value = json_object_iter_value(json_object_key_to_iter(key)));        \
             key = json_object_iter_key(                                                           \
                 json_object_iter_next(value##_of, json_object_key_to_iter(key))))

#define FOR_EACH_ITEM(i, item, array)                                                              \
    for (json_t * item, *item##_of = (json_t *)(array); item##_of != NULL; item##_of = NULL)       \
        for (size_t i = 0; (item = json_array_get(item##_of, i)) != NULL; i++)

#endif
