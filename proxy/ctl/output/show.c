#include "proxy/ctl/output/show.h"
#include "proxy/ctl/field.h"

#include <inttypes.h>
#include <string.h>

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

const char *show_field(struct invocation *run, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_integer(value)) {
        return arena_format(&run->arena, "%" PRId64, field_integer(object, key));
    }
    if (json_is_real(value)) {
        return arena_format(&run->arena, "%g", json_real_value(value));
    }
    if (json_is_boolean(value)) {
        return json_is_true(value) ? "yes" : "no";
    }
    return json_string_length(value) > 0 ? json_string_value(value) : "-";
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
