/* The members of the daemon's JSON replies, as plain values. */
#ifndef PROXY_CTL_FIELD_H
#define PROXY_CTL_FIELD_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Each gives a member's value, or 0, false or "" where it has none of that type. */
static inline int64_t field_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool field_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline const char *field_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

#endif
