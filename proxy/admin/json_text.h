/* JSON values from text that a user chose. */
#ifndef PROXY_ADMIN_JSON_TEXT_H
#define PROXY_ADMIN_JSON_TEXT_H

#include <jansson.h>

/* A new string, or null for NULL. Text that is not UTF-8 has "?" for each byte beyond ASCII. */
json_t *json_text(const char *text);

#endif
