/* Text in aligned columns, for people. */
#ifndef PROXY_CTL_OUTPUT_TABLE_H
#define PROXY_CTL_OUTPUT_TABLE_H

#include <stdio.h>

#include "common/base/arena.h"

/* Set `arena` and `columns`, and leave the rest zero. */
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

#endif
