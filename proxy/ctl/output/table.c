#include "proxy/ctl/output/table.h"

#include <ctype.h>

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
