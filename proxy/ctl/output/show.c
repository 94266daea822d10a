#include "proxy/ctl/output/show.h"
#include "proxy/ctl/field.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* A longer cell shifts the rest of its own row, and not every row. */
enum { MAX_WIDTH = 80 };

/* The size of the control character at `text`, or 0. Beside ASCII's there are U+0080 to U+009F,
 * which terminals obey too, and the marks that break a line or turn its direction. */
static size_t control_size(const char *text)
{
    const unsigned char *c = (const unsigned char *)text;
    if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f) {
        return 2;
    }
    if (c[0] == 0xe2 && ((c[1] == 0x80 && c[2] >= 0xa8 && c[2] <= 0xae) ||
                         (c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9))) {
        return 3;
    }
    return iscntrl(c[0]) ? 1 : 0;
}

static char *mask_controls(char *text)
{
    char *out = text;
    for (const char *c = text; *c != '\0';) {
        size_t size = control_size(c);
        *out++ = size > 0 ? '?' : *c;
        c += size > 0 ? size : 1;
    }
    *out = '\0';
    return text;
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (const char *c = text; *c != '\0' && width < MAX_WIDTH; c++) {
        width += ((unsigned char)*c & 0xc0) != 0x80;
    }
    return width;
}

const char *table_printable(struct arena *arena, const char *text)
{
    return mask_controls(arena_string(arena, text));
}

void table_add(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cell = arena_vformat(table->arena, format, arguments);
    va_end(arguments);
    *ARRAY_PUSH(table->arena, table->cells) = mask_controls(cell);
}

void table_print(const struct table *table, FILE *out)
{
    int *widths = arena_alloc(table->arena, table->columns, sizeof(*widths));
    for (size_t i = 0; i < table->cells.count; i++) {
        int *width = &widths[i % table->columns];
        int size = width_of(table->cells.items[i]);
        *width = size > *width ? size : *width;
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns;
        if (column + 1 < table->columns) {
            const char *cell = table->cells.items[i];
            fprintf(out, "%s%*s  ", cell, widths[column] - width_of(cell), "");
        } else {
            fprintf(out, "%s\n", table->cells.items[i]);
        }
    }
}

enum { DIGITS = 15 }; /* as many as a double keeps, so that 0.3 prints as it was typed */

void show_line(struct invocation *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    puts(table_printable(&run->arena, arena_vformat(&run->arena, format, arguments)));
    va_end(arguments);
}

void show_note(struct invocation *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, PROGRAM ": %s\n",
            table_printable(&run->arena, arena_vformat(&run->arena, format, arguments)));
    va_end(arguments);
}

void show_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    putchar('\n');
}

bool show_if_json(const struct invocation *run, const json_t *value)
{
    if (run->flags[FLAG_JSON]) {
        show_json(value);
    }
    return run->flags[FLAG_JSON] != NULL;
}

struct table show_table(struct invocation *run, const char *titles)
{
    struct table table = {.arena = &run->arena};
    for (char *rest = arena_string(&run->arena, titles); rest != NULL; table.columns++) {
        table_add(&table, "%s", strsep(&rest, ","));
    }
    return table;
}

const char *show_value(struct invocation *run, const json_t *value)
{
    if (json_is_integer(value)) {
        return arena_format(&run->arena, "%" PRId64, (int64_t)json_integer_value(value));
    }
    if (json_is_real(value)) {
        return arena_format(&run->arena, "%g", json_real_value(value));
    }
    if (json_is_boolean(value)) {
        return json_is_true(value) ? "yes" : "no";
    }
    return json_string_length(value) > 0 ? json_string_value(value) : "-";
}

const char *show_field(struct invocation *run, const json_t *object, const char *key)
{
    return show_value(run, json_object_get(object, key));
}

void show_cells(struct invocation *run, struct table *table, const json_t *object, const char *keys)
{
    for (char *rest = arena_string(&run->arena, keys); rest != NULL;) {
        table_add(table, "%s", show_field(run, object, strsep(&rest, ",")));
    }
}

const char *show_join(struct invocation *run, const char *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *item = arena_vformat(&run->arena, format, arguments);
    va_end(arguments);
    return list[0] != '\0' ? arena_format(&run->arena, "%s, %s", list, item) : item;
}

const char *show_count(struct invocation *run, int64_t count, const char *noun)
{
    return arena_format(&run->arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *show_drain(struct invocation *run, const json_t *drain)
{
    const char *until = json_string_value(json_object_get(drain, "until")) ?: "undrain";
    const char *author = json_string_value(json_object_get(drain, "author"));
    if (!json_is_object(drain)) {
        return "-";
    }
    return arena_format(&run->arena, "until %s: %s%s%s%s", until, show_field(run, drain, "reason"),
                        json_is_true(json_object_get(drain, "router")) ? "; for the Router too"
                                                                       : "",
                        author ? "; by " : "", author ?: "");
}

const char *show_strings(struct invocation *run, const json_t *strings, const char *separator)
{
    const char *list = "";
    for (size_t i = 0; i < json_array_size(strings); i++) {
        list = arena_format(&run->arena, "%s%s%s", list, i > 0 ? separator : "",
                            json_string_value(json_array_get(strings, i)) ?: "?");
    }
    return json_array_size(strings) > 0 ? list : "-";
}
