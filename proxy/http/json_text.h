/* JSON values from text that a user chose, and the API's forms of times and figures. */
#ifndef PROXY_HTTP_JSON_TEXT_H
#define PROXY_HTTP_JSON_TEXT_H

#include <jansson.h>
#include <stdint.h>
#include <time.h>

/* A new string, or null for NULL. Text that is not UTF-8 has "?" for each byte beyond ASCII. */
json_t *json_text(const char *text);

/* Sets a member whose name is such text, and takes the reference to `value`. */
void json_text_set(json_t *object, const char *name, json_t *value);

/* RFC 3339, in UTC. */
json_t *json_text_of_time(time_t time);

/* Null for a negative figure, which is one that is not known. */
json_t *json_figure(int64_t value);

/* A new array of what the expression `value` gives for each `item` of an ARRAY, but for NULL. */
#define JSON_ARRAY_OF(item, array, value)                                                          \
    ({                                                                                             \
        json_t *item##_values = json_array();                                                      \
        for (size_t item##_at = 0; item##_at < (array).count; item##_at++) {                       \
            __auto_type item = &(array).items[item##_at];                                          \
            json_array_append_new(item##_values, value);                                           \
        }                                                                                          \
        item##_values;                                                                             \
    })

#endif
