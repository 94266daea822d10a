#include "proxy/config/document.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/json_loops.h"
#include "proxy/config/text_file.h"

/* The size of the string that opens at `text`, or else 1. */
static size_t token_size(const char *text)
{
    size_t size = 1;
    while (text[0] == '"' && text[size] != '\0' && text[size] != '\n') {
        if (text[size] == '"') {
            return size + 1;
        }
        size += text[size] == '\\' && text[size + 1] != '\0' ? 2 : 1;
    }
    return size;
}

void document_blank_comments(char *text)
{
    char first = '\0'; /* of the value */
    for (char *c = text; *c != '\0';) {
        char *end = NULL;
        if (c[0] == '#' || (c[0] == '/' && c[1] == '/')) {
            end = strchrnul(c, '\n');
        } else if (c[0] == '/' && c[1] == '*') {
            end = c + 2;
            while (*end != '\0' && !(end[0] == '*' && end[1] == '/')) {
                end++;
            }
            if (*end == '\0') {
                return;
            }
            end += 2;
        } else if (text_file_blank_size(c) > 1 && (first == '\0' || first == '{')) {
            end = c + text_file_blank_size(c);
        } else {
            if (first == '\0' && text_file_blank_size(c) == 0) {
                first = *c;
            }
            c += token_size(c);
        }
        for (; end != NULL && c < end; c++) {
            *c = *c == '\n' ? '\n' : ' ';
        }
    }
}

bool document_parse(struct document *document, size_t size, size_t *used)
{
    json_error_t fault;
    size_t flags = JSON_REJECT_DUPLICATES | (used ? JSON_DISABLE_EOF_CHECK : 0);
    document->root = json_loadb(document->text, size, flags, &fault);
    if (document->root == NULL) {
        return error_set(document->error, "%s:%d: bad JSON: %s", document->origin,
                         document->first_line + fault.line - 1, fault.text);
    }
    if (used != NULL) {
        *used = (size_t)fault.position;
    }
    return true;
}

/* Counts the members in the order of the text, up to the one that is wanted. */
static bool count_members(json_t *value, const json_t *object, const char *key, size_t *count)
{
    if (value == object && key == NULL) {
        return true;
    }
    FOR_EACH_MEMBER (name, child, value) {
        ++*count;
        if ((value == object && strcmp(name, key) == 0) ||
            count_members(child, object, key, count)) {
            return true;
        }
    }
    FOR_EACH_ITEM (index, child, value) {
        if (count_members(child, object, key, count)) {
            return true;
        }
    }
    return false;
}

bool document_locate_error(const struct document *document, const json_t *object, const char *key)
{
    if (document->text == NULL) {
        return false;
    }
    size_t members = 0;
    count_members(document->root, object, key && json_object_get(object, key) ? key : NULL,
                  &members);
    /* Each member has one colon, and no other colon stands outside a string. */
    const char *c = document->text + strspn(document->text, " \t\n");
    for (; members > 0 && *c != '\0'; c += token_size(c)) {
        members -= *c == ':';
    }
    return error_prefix(document->error, "%s:%d", document->origin,
                        document->first_line + text_file_count_lines(document->text, c));
}

bool document_refuse(const struct document *document, const json_t *object, const char *key,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(document->error->message, sizeof(document->error->message), format, arguments);
    va_end(arguments);
    return document_locate_error(document, object, key);
}

bool document_string(const struct document *document, const json_t *object, const char *key,
                     const char **out)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_string(value)) {
        *out = json_string_value(value);
        return true;
    }
    return !value || document_refuse(document, object, key, "\"%s\" must be a string", key);
}

bool document_bool(const struct document *document, const json_t *object, const char *key,
                   bool *out)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_boolean(value)) {
        *out = json_is_true(value);
        return true;
    }
    return !value || document_refuse(document, object, key,
                                     "\"%s\" must be true or false, without quotes", key);
}

bool document_number(const struct document *document, const json_t *object, const char *key,
                     double min, double max, double *out)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_number(value)) {
        return !value || document_refuse(document, object, key,
                                         "\"%s\" must be a number, without quotes", key);
    }
    double number = json_number_value(value);
    if (number < min && isinf(max)) {
        return document_refuse(document, object, key, "\"%s\" is %g, but must be %g or more", key,
                               number, min);
    }
    if (number < min || number > max) {
        return document_refuse(document, object, key, "\"%s\" is %g, but must be from %g to %g",
                               key, number, min, max);
    }
    *out = number;
    return true;
}

bool document_integer(const struct document *document, const json_t *object, const char *key,
                      int64_t min, int64_t max, int64_t *out)
{
    const json_t *value = json_object_get(object, key);
    double real = json_real_value(value);
    bool whole_real = json_is_real(value) && real == floor(real) && fabs(real) < 0x1p53;
    int64_t number = whole_real ? (int64_t)real : json_integer_value(value);
    if ((whole_real || json_is_integer(value)) && number >= min && number <= max) {
        *out = number;
        return true;
    }
    return !value || document_refuse(document, object, key,
                                     "\"%s\" must be a whole number from %" PRId64 " to %" PRId64,
                                     key, min, max);
}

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

char *document_splice(struct arena *arena, const char *text, const char *key, json_t *value)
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

const char *document_key(json_t *object, const char *name)
{
    if (json_object_get(object, name)) {
        return name;
    }
    FOR_EACH_MEMBER (key, value, object) {
        if (strcasecmp(key, name) == 0) {
            return key;
        }
    }
    return NULL;
}
