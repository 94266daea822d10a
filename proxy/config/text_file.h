/* Text as an operator saves it: UTF-8, perhaps behind a byte-order mark, up to a limit of size. */
#ifndef PROXY_CONFIG_TEXT_FILE_H
#define PROXY_CONFIG_TEXT_FILE_H

#include <stdio.h>

#include "common/base/bytes.h"
#include "common/base/error.h"

enum { KIB = 1024, MIB = 1024 * KIB };

/* Each returns a string for free(), without the mark and with every line ending in one "\n". Each
 * fails with NULL, and a message that starts with `origin` or `path`. */
char *text_file_load(const char *path, size_t max_size, struct error *error);
char *text_file_read(FILE *stream, const char *origin, size_t max_size, struct error *error);
char *text_file_copy(struct bytes text, const char *origin, size_t max_size, struct error *error);

/* The size of the blank that `text` starts with, or 0. The no-break and zero-width spaces that come
 * along with text from a web page or a spreadsheet are blanks too. */
size_t text_file_blank_size(const char *text);

/* Cuts the blanks off the end, in place. Returns the first character that is none. */
char *text_file_trim(char *text);

/* Whether it is UTF-8 with no control character, and no blank but the plain space. */
bool text_file_is_visible(const char *text);

/* The number of line ends from `from` up to `to`. */
int text_file_count_lines(const char *from, const char *to);

#endif
