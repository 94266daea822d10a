#include "common/ipc/directives.h"

#include <string.h>
#include <strings.h>

enum { MAX_TEXT_SIZE = 4096 };

#define BLANKS " \t\r\n"
#define SEPARATORS "," BLANKS

static const char *const names[DIRECTIVE_COUNT] = {
    [DIRECTIVE_AUTHZID] = "authzid",
    [DIRECTIVE_CIPHER] = "cipher",
    [DIRECTIVE_CNONCE] = "cnonce",
    [DIRECTIVE_DIGEST_URI] = "digest-uri",
    [DIRECTIVE_NC] = "nc",
    [DIRECTIVE_NONCE] = "nonce",
    [DIRECTIVE_QOP] = "qop",
    [DIRECTIVE_REALM] = "realm",
    [DIRECTIVE_RESPONSE] = "response",
    [DIRECTIVE_RSPAUTH] = "rspauth",
    [DIRECTIVE_USERNAME] = "username",
};

static bool word_is(const char *word, size_t size, const char *expected)
{
    return strlen(expected) == size && strncasecmp(word, expected, size) == 0;
}

/* Turns the value at `at` into a string in place. Returns what follows it, or NULL. */
static char *cut_value(char *at)
{
    if (*at != '"') {
        at += strcspn(at, SEPARATORS);
        if (*at != '\0') {
            *at++ = '\0';
        }
        return at;
    }
    char *out = at++;
    while (*at != '"') {
        at += *at == '\\';
        if (*at == '\0') {
            return NULL;
        }
        *out++ = *at++;
    }
    *out = '\0';
    return at + 1;
}

bool directives_parse(struct directives *directives, struct arena *arena, struct bytes text)
{
    if (text.size == 0 || text.size > MAX_TEXT_SIZE || memchr(text.data, '\0', text.size)) {
        return false;
    }
    bool seen[DIRECTIVE_COUNT] = {false};
    for (size_t i = 0; i < DIRECTIVE_COUNT; i++) {
        directives->values[i] = "";
    }
    char *at = memcpy(arena_alloc(arena, text.size + 1, 1), text.data, text.size);
    while (*(at += strspn(at, SEPARATORS)) != '\0') {
        const char *name = at;
        size_t name_size = strcspn(at, "=" SEPARATORS);
        at += name_size + strspn(at + name_size, BLANKS);
        if (*at++ != '=') {
            return false;
        }
        char *value = at + strspn(at, BLANKS);
        at = cut_value(value);
        if (at == NULL) {
            return false;
        }
        for (size_t i = 0; i < DIRECTIVE_COUNT; i++) {
            if (word_is(name, name_size, names[i])) {
                if (seen[i]) {
                    return false;
                }
                seen[i] = true;
                directives->values[i] = value;
            }
        }
    }
    return true;
}

bool directives_list_has(const char *list, const char *item)
{
    while (*(list += strspn(list, SEPARATORS)) != '\0') {
        size_t size = strcspn(list, SEPARATORS);
        if (word_is(list, size, item)) {
            return true;
        }
        list += size;
    }
    return false;
}

const char *directives_quote(struct arena *arena, const char *value)
{
    char *quoted = arena_alloc(arena, 2 * strlen(value) + sizeof("\"\""), 1);
    char *out = quoted;
    *out++ = '"';
    for (; *value != '\0'; value++) {
        if (*value == '"' || *value == '\\') {
            *out++ = '\\';
        }
        *out++ = *value;
    }
    *out = '"';
    return quoted;
}
