/* Output. Names, reasons and diagnostics are other people's text, and none of it can steer the
 * terminal from here. */
#ifndef PROXY_CTL_OUTPUT_SHOW_H
#define PROXY_CTL_OUTPUT_SHOW_H

#include <stdio.h>

#include "common/base/arena.h"
#include "proxy/ctl/invocation.h"

/* Text in aligned columns. Set `arena` and `columns`, and leave the rest zero. */
struct table {
    struct arena *arena;
    size_t columns;
    ARRAY(const char *) cells;
};

/* Adds the next cell, row by row. */
void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

void table_print(const struct table *table, FILE *out);

/* A copy with "?" for each control character, so that a name cannot steer the terminal. Cells get
 * this by themselves. */
const char *table_printable(struct arena *arena, const char *text);

/* One line on standard output. */
void show_line(struct invocation *run, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* One line on standard error, behind the program's name. */
void show_note(struct invocation *run, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void show_json(const json_t *value);

/* Prints `value` and returns true, if --json was given. */
bool show_if_json(const struct invocation *run, const json_t *value);

/* A table with these titles, which are set apart by commas. */
struct table show_table(struct invocation *run, const char *titles);

/* A value or a member as text for the run's lifetime, and "-" where it is missing, null or empty.
 */
const char *show_value(struct invocation *run, const json_t *value);
const char *show_field(struct invocation *run, const json_t *object, const char *key);

/* Adds a cell for each of the members `keys`, which are set apart by commas. */
void show_cells(struct invocation *run, struct table *table, const json_t *object,
                const char *keys);

/* `list` with one more item, behind ", " unless it is the first. Start with "". */
const char *show_join(struct invocation *run, const char *list, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Such as "1 container" or "2 containers". */
const char *show_count(struct invocation *run, int64_t count, const char *noun);

/* The end, the reason and the author of a drain, or "-" for none. */
const char *show_drain(struct invocation *run, const json_t *drain);

/* The strings of an array, or "-" for none. */
const char *show_strings(struct invocation *run, const json_t *strings, const char *separator);

#endif
