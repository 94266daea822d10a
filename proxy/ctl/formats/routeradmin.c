#include "proxy/ctl/formats/routeradmin.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/text_file.h"
#include "proxy/ctl/formats/policy_edit.h"
#include "proxy/ctl/output/show.h"

#define FORM "queue;router weights;amrm weights;alpha"

enum { FIELD_QUEUE, FIELD_ROUTER, FIELD_AMRM, FIELD_ALPHA, FIELD_COUNT };
enum { MAX_COLUMNS = 16 };

/* Which column has each field. */
struct layout {
    size_t columns[FIELD_COUNT];
    size_t needed; /* the number of columns, up to the last of those */
    size_t width;
};

struct row {
    struct arena *arena;
    const char *fields[MAX_COLUMNS];
    size_t seen;
    size_t count; /* up to the last field that is not empty */
};

bool routeradmin_alpha(struct invocation *run, const char *text, double *alpha)
{
    char *number = text_file_trim(arena_string(&run->arena, text));
    char *comma = strchr(number, ',');
    if (comma != NULL) {
        *comma = '.';
    }
    return hadoop_weights_alpha(number, alpha, &run->error);
}

bool routeradmin_weights(struct invocation *run, const char *list, json_t *weights)
{
    for (char *rest = arena_string(&run->arena, list); rest != NULL;) {
        char *pair = text_file_trim(strsep(&rest, ",;"));
        char *mark = strpbrk(pair, ":=");
        if (pair[0] == '\0') {
            continue;
        }
        if (mark == NULL) {
            return error_set(&run->error,
                             "\"%.100s\" is no weight; write them as sc0:0.7,sc1:0.3, with a "
                             "decimal point",
                             pair);
        }
        *mark = '\0';
        if (!hadoop_weights_add(weights, text_file_trim(pair), text_file_trim(mark + 1),
                                &run->error)) {
            return false;
        }
    }
    return true;
}

static void add_field(void *text, size_t size, void *context)
{
    struct row *row = context;
    char *field = text_file_trim(arena_format(row->arena, "%.*s", (int)size, (char *)text ?: ""));
    /* A shell's quotes may be around the line or the field. */
    field += field[0] == '\'';
    char *quote = strrchr(field, '\'');
    if (quote != NULL && quote[1] == '\0') {
        *quote = '\0';
    }
    if (row->seen < MAX_COLUMNS) {
        row->fields[row->seen] = field;
    }
    row->seen++;
    row->count = field[0] != '\0' ? row->seen : row->count;
}

static struct row split_line(struct arena *arena, const char *line)
{
    struct row row = {.arena = arena};
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, strchr(line, ';') ? ';' : strchr(line, '\t') ? '\t' : ',');
    csv_parse(&parser, line, strlen(line), add_field, NULL, &row);
    csv_fini(&parser, add_field, NULL, &row);
    csv_free(&parser);
    return row;
}

/* Takes the layout from a header that names all four fields, in any order. */
static bool read_header(const struct row *row, struct layout *layout)
{
    static const char *const words[FIELD_COUNT] = {"queue", "router", "amrm", "alpha"};
    struct layout named = {.width = row->count};
    for (size_t f = 0; f < FIELD_COUNT && row->count <= MAX_COLUMNS; f++) {
        size_t column = 0;
        while (column < row->count && !strcasestr(row->fields[column], words[f])) {
            column++;
        }
        named.columns[f] = column;
        named.needed = column < named.needed ? named.needed : column + 1;
    }
    bool whole = named.needed >= FIELD_COUNT && named.needed <= row->count;
    *layout = whole ? named : *layout;
    return whole;
}

static bool read_row(struct invocation *run, const struct row *row, const struct layout *layout,
                     json_t *queues)
{
    if (row->count < layout->needed || row->count > layout->width) {
        return error_set(&run->error, "has %s, but must be " FORM,
                         show_count(run, (int64_t)row->count, "field"));
    }
    const size_t *columns = layout->columns;
    json_t *router = invocation_keep(run, json_object());
    json_t *amrm = invocation_keep(run, json_object());
    double alpha = 0;
    return (routeradmin_weights(run, row->fields[columns[FIELD_ROUTER]], router) ||
            error_prefix(&run->error, "router weights")) &&
           routeradmin_weights(run, row->fields[columns[FIELD_AMRM]], amrm) &&
           hadoop_weights_check(amrm, &run->error) &&
           routeradmin_alpha(run, row->fields[columns[FIELD_ALPHA]], &alpha) &&
           policy_edit_add(run, queues, row->fields[columns[FIELD_QUEUE]],
                           hadoop_weights_policy(amrm, alpha));
}

bool routeradmin_read(struct invocation *run, const char *text, const char *origin, json_t *queues)
{
    struct layout layout = {
        {FIELD_QUEUE, FIELD_ROUTER, FIELD_AMRM, FIELD_ALPHA}, FIELD_COUNT, FIELD_COUNT};
    int number = 0;
    for (char *rest = arena_string(&run->arena, text); rest != NULL;) {
        const char *line = text_file_trim(strsep(&rest, "\n"));
        number++;
        struct row row = split_line(&run->arena, line);
        if (row.count == 1) {
            row = split_line(&run->arena, row.fields[0]); /* it may be quoted whole, for a shell */
        }
        bool heading = json_object_size(queues) == 0 &&
                       (row.count == 1 ? strchr(line, ':') == NULL : !strpbrk(line, "0123456789"));
        if (row.count == 0 || (heading && read_header(&row, &layout))) {
            continue;
        }
        if (heading && strncasecmp(row.fields[0], "root.", strlen("root.")) != 0 &&
            (row.count == 1 || !strpbrk(line, "=:"))) {
            show_note(run, "%s:%d: taken for a title: %.100s", origin, number, line);
        } else if (!read_row(run, &row, &layout, queues)) {
            return error_prefix(&run->error, "%s:%d", origin, number);
        }
    }
    return json_object_size(queues) > 0 ||
           error_set(&run->error, "%s: holds no policy: no JSON, no XML and no line of " FORM,
                     origin);
}
