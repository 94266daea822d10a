#include "proxy/ctl/table.h"

#include <ctype.h>
#include <string.h>

/* A longer cell shifts the rest of its own row, and not every row. */
enum { MAX_WIDTH = 80 };

static char *mask_controls(char *text)
{
    for (char *c = text; *c != '\0'; c++) {
        *c = iscntrl((unsigned char)*c) ? '?' : *c;
    }
    return text;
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
        int size = (int)strnlen(table->cells.items[i], MAX_WIDTH);
        *width = size > *width ? size : *width;
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % table->columns;
        if (column + 1 < table->columns) {
            fprintf(out, "%-*s  ", widths[column], table->cells.items[i]);
        } else {
            fprintf(out, "%s\n", table->cells.items[i]);
        }
    }
}
