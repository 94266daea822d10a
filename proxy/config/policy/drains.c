#include "proxy/config/policy/drains.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "common/base/timestamp.h"

bool drains_key_of_hosts(const char *pattern, struct drain_key *key, struct error *error)
{
    if (*pattern == '\0' || strlen(pattern) > DRAINS_LONGEST_PATTERN) {
        return error_set(error, "a host's name or pattern has 1 to %d characters",
                         DRAINS_LONGEST_PATTERN);
    }
    snprintf(key->text, sizeof(key->text), DRAINS_HOST_PREFIX "%s", pattern);
    for (char *at = key->text + strlen(DRAINS_HOST_PREFIX); *at != '\0'; at++) {
        if (!isalnum((unsigned char)*at) && strchr(".-_*?[]!^", *at) == NULL) {
            return error_set(error,
                             "\"%s\" is not one host's name, without a port, or a pattern such as "
                             "vm-*",
                             pattern);
        }
        *at = (char)tolower((unsigned char)*at);
    }
    return true;
}

const char *drains_hosts_of_key(const char *key)
{
    size_t length = strlen(DRAINS_HOST_PREFIX);
    return strncasecmp(key, DRAINS_HOST_PREFIX, length) == 0 ? key + length : NULL;
}

int64_t drains_end(const json_t *drain)
{
    const char *text = json_string_value(json_object_get(drain, "until"));
    int64_t until;
    return text != NULL && timestamp_parse(text, &until) ? until : INT64_MAX;
}

bool drains_cover_router(const json_t *drain)
{
    return json_is_true(json_object_get(drain, "router"));
}

bool drains_admit(const json_t *drains, const char *key, const json_t *drain, struct error *error)
{
    const json_t *old = json_object_get(drains, key);
    const json_t *reason = json_object_get(old, "reason");
    if (drain == NULL || old == NULL || drains_end(old) <= time(NULL) ||
        (json_equal(reason, json_object_get(drain, "reason")) &&
         drains_end(drain) >= drains_end(old))) {
        return true;
    }
    const char *author = json_string_value(json_object_get(old, "author"));
    return error_set(error,
                     "%s is drained already, until %s: \"%.200s\"%s%.200s. Give the same reason to "
                     "prolong that drain, or undrain first",
                     drains_hosts_of_key(key) ?: key,
                     json_string_value(json_object_get(old, "until")) ?: "undrain",
                     json_string_value(reason) ?: "", author ? ", by " : "", author ?: "");
}

bool drains_set(json_t *drains, const char *key, json_t *drain)
{
    json_t *copy = json_copy(drain);
    if (drains_cover_router(json_object_get(drains, key))) {
        json_object_set_new(copy, "router", json_true());
    }
    bool changed =
        (copy ? json_object_set_new(drains, key, copy) : json_object_del(drains, key)) == 0;
    const char *other;
    json_t *value;
    void *rest;
    json_object_foreach_safe(drains, rest, other, value)
    {
        if (drains_hosts_of_key(other) != NULL && drains_end(value) <= time(NULL)) {
            json_object_del(drains, other);
        }
    }
    return changed;
}
