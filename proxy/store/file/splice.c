#include "proxy/store/file/splice.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/document.h"

#define BLANKS " \t\n"

/* With all 17 digits, 0.3 would be written as 0.29999999999999999. */
enum { LAYOUT = JSON_INDENT(2) | JSON_REAL_PRECISION(15) };

/* Returns the value at `*at`, and moves behind it. */
static json_t *take_value(const char *text, size_t *at)
{
    json_error_t end;
    json_t *value = json_loads(text + *at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
    *at += (size_t)end.position;
    return value;
}

/* "key": value, laid out for its depth. */
static char *member_text(struct arena *arena, const char *key, json_t *value)
{
    json_t *object = json_pack("{sO}", key, value);
    char *dump = json_dumps(object, LAYOUT);
    dump[strlen(dump) - strlen("\n}")] = '\0';
    char *member = arena_string(arena, strchr(dump, '"'));
    free(dump);
    json_decref(object);
    return member;
}

char *splice_member(struct arena *arena, const char *text, const char *key, json_t *value)
{
    const char *member = member_text(arena, key, value);
    char *bare = arena_string(arena, text);
    document_blank_comments(bare);
    size_t end = 0;
    for (size_t start = strcspn(bare, "\""); bare[start] == '"';
         start = end + strspn(bare + end, BLANKS ",")) {
        end = start;
        json_t *name = take_value(bare, &end);
        bool found = strcasecmp(json_string_value(name), key) == 0;
        json_decref(name);
        end += strspn(bare + end, BLANKS ":");
        json_decref(take_value(bare, &end));
        if (found) {
            return arena_format(arena, "%.*s%s%s", (int)start, text, member, text + end);
        }
    }
    return arena_format(arena, "%.*s,\n  %s%s", (int)end, text, member, text + end);
}
