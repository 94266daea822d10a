/* Refuses what libconfig would take badly. At a comment or a string that is never closed it drops
 * the rest in silence, it leaks a string that is out of place, and an included file would escape
 * the limit of size. */
#include <ctype.h>
#include <string.h>

#include "proxy/config/settings/parts.h"
#include "proxy/config/text_file.h"

enum { MAX_NESTING = 16 };

/* How far the check has come. */
struct scan {
    char last; /* outside of blanks and comments */
    char open[MAX_NESTING];
    size_t depth;
};

/* Each returns the fault, or NULL. */
static const char *scan_mark(struct scan *scan, char mark)
{
    scan->last = mark;
    if (strchr("([{", mark) != NULL) {
        if (scan->depth == MAX_NESTING) {
            return "brackets are nested too deeply";
        }
        scan->open[scan->depth++] = mark;
    } else if (strchr(")]}", mark) != NULL && scan->depth > 0) {
        scan->depth--;
    }
    if (!isascii(mark) || mark == '\'') {
        return "a curly or single quote, or a character that is not ASCII, stands outside a "
               "string; write strings in plain double quotes";
    }
    return mark == '@' ? "@include is not supported" : NULL;
}

static const char *scan_string(struct scan *scan)
{
    char last = scan->last;
    scan->last = '"';
    bool in_list = scan->depth > 0 && scan->open[scan->depth - 1] != '{';
    if (strchr("=:([\"", last) != NULL || (last == ',' && in_list)) {
        return NULL;
    }
    if (in_list) {
        return "a comma is missing before the value";
    }
    return isalnum((unsigned char)last) ? "= is missing before the value"
                                        : "a string stands where the name of a setting belongs";
}

bool settings_syntax_check(char *text, const char *path, struct error *error)
{
    struct scan scan = {.last = ';'};
    for (char *c = text; *c != '\0'; c++) {
        const char *start = c;
        const char *fault = NULL;
        if (c[0] == '#' || (c[0] == '/' && c[1] == '/')) {
            c = strchr(c, '\n');
        } else if (c[0] == '/' && c[1] == '*') {
            c = strstr(c + 2, "*/");
            fault = c ? NULL : "a comment is never closed";
            c = c ? c + 1 : NULL;
        } else if (c[0] == '"') {
            do {
                c += c[0] == '\\' && c[1] != '\n' ? 2 : 1;
            } while (*c != '"' && *c != '\n');
            fault = *c == '"' ? scan_string(&scan) : "a string is not closed on its line";
        } else if (text_file_blank_size(c) > 1) {
            memset(c, ' ', text_file_blank_size(c));
        } else if (!isspace((unsigned char)c[0])) {
            fault = scan_mark(&scan, c[0]);
        }
        if (fault != NULL) {
            return error_set(error, "%s:%d: %s", path, 1 + text_file_count_lines(text, start),
                             fault);
        }
    }
    return true;
}
