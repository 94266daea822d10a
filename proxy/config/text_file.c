#include "proxy/config/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <libxml/xmlstring.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/alloc.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { ROOM_AT_END = 2 }; /* for a last line end, and the terminator */
enum { FIRST_READ = 16 * KIB };

size_t text_file_blank_size(const char *text)
{
    static const char *const wide[] = {
        "\u00a0", "\u2002", "\u2003", "\u2007", "\u2009", "\u200b",
        "\u200e", "\u200f", "\u202f", "\u2060", "\u3000", BYTE_ORDER_MARK,
    };
    if (isascii(text[0])) {
        return isspace(text[0]) != 0;
    }
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        if (strncmp(text, wide[i], strlen(wide[i])) == 0) {
            return strlen(wide[i]);
        }
    }
    return 0;
}

char *text_file_trim(char *text)
{
    for (size_t size; (size = text_file_blank_size(text)) > 0;) {
        text += size;
    }
    char *end = text;
    for (char *c = text; *c != '\0';) {
        size_t size = *c > ' ' && isascii(*c) ? 0 : text_file_blank_size(c);
        c += MAX(size, 1);
        end = size == 0 ? c : end;
    }
    *end = '\0';
    return text;
}

bool text_file_is_visible(const char *text)
{
    bool ascii = true;
    for (const char *c = text; *c != '\0'; c++) {
        if (*c != ' ' && (iscntrl((unsigned char)*c) || text_file_blank_size(c) > 0)) {
            return false;
        }
        ascii &= isascii(*c);
    }
    return ascii || xmlCheckUTF8((const xmlChar *)text);
}

int text_file_count_lines(const char *from, const char *to)
{
    int count = 0;
    for (const char *c = from; c < to; c++) {
        count += *c == '\n';
    }
    return count;
}

/* `text` may be `out`, which has ROOM_AT_END more than `size`. */
static bool clean(const char *text, size_t size, char *out, const char *origin, struct error *error)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t from = size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    size_t used = 0;
    for (size_t i = from; i < size; i++) {
        if (text[i] == '\0') {
            return error_set(error, "%s:%d: holds a NUL byte; save it as UTF-8 text", origin,
                             1 + text_file_count_lines(out, out + used));
        }
        if (text[i] != '\r') {
            out[used++] = text[i];
        } else if (i + 1 == size || text[i + 1] != '\n') {
            out[used++] = '\n';
        }
    }
    if (used > 0 && out[used - 1] != '\n') {
        out[used++] = '\n';
    }
    out[used] = '\0';
    return true;
}

static bool check_size(size_t size, size_t max_size, const char *origin, struct error *error)
{
    return size <= max_size ||
           error_set(error, "%s: is larger than the limit of %zu KiB", origin, max_size / KIB);
}

char *text_file_copy(struct bytes text, const char *origin, size_t max_size, struct error *error)
{
    if (!check_size(text.size, max_size, origin, error)) {
        return NULL;
    }
    char *copy = alloc_resize(NULL, text.size + ROOM_AT_END, 1);
    if (!clean((const char *)text.data, text.size, copy, origin, error)) {
        free(copy);
        return NULL;
    }
    return copy;
}

char *text_file_read(FILE *stream, const char *origin, size_t max_size, struct error *error)
{
    /* A pipe does not tell its size. */
    char *text = NULL;
    size_t size = 0;
    size_t room = 0;
    while (size == room && size <= max_size) {
        room = MIN(2 * room + FIRST_READ, max_size + 1);
        text = alloc_resize(text, room + ROOM_AT_END, 1);
        size += fread(text + size, 1, room - size, stream);
    }
    if (ferror(stream)) {
        error_set(error, "%s: cannot read it: %s", origin, strerror(errno));
    } else if (check_size(size, max_size, origin, error) &&
               clean(text, size, text, origin, error)) {
        return text;
    }
    free(text);
    return NULL;
}

char *text_file_load(const char *path, size_t max_size, struct error *error)
{
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        error_set(error, "%s: cannot open it: %s", path, strerror(errno));
        return NULL;
    }
    char *text = text_file_read(stream, path, max_size, error);
    fclose(stream);
    return text;
}
