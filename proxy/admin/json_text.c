#include "proxy/admin/json_text.h"

#include <stdlib.h>

#include "common/base/alloc.h"

json_t *json_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value == NULL) {
        char *ascii = alloc_string(text);
        for (char *c = ascii; *c != '\0'; c++) {
            *c = (*c & 0x80) ? '?' : *c;
        }
        value = json_string(ascii);
        free(ascii);
    }
    return value;
}
