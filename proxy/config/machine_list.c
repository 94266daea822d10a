#include "proxy/config/machine_list.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/config/text_file.h"

enum { MAX_LINE = 4096, MAX_FIELDS = 32, MAX_NAME = 255 };

enum column { HOST, SUBCLUSTER, RACK, COLUMNS };

static const char *const column_names[COLUMNS] = {"host", "sub-cluster", "rack"};

/* What a header may call a column, in lower case and with letters only. */
static const struct {
    const char *word;
    enum column column;
} headings[] = {
    {"host", HOST},
    {"hostname", HOST},
    {"machine", HOST},
    {"node", HOST},
    {"nodename", HOST},
    {"cluster", SUBCLUSTER},
    {"subcluster", SUBCLUSTER},
    {"subclusterid", SUBCLUSTER},
    {"subclustername", SUBCLUSTER},
    {"rack", RACK},
    {"rackid", RACK},
    {"rackname", RACK},
};

/* The fields of one line, trimmed. */
struct row {
    const char *fields[MAX_FIELDS];
    size_t count; /* up to the last one that is not empty; may pass MAX_FIELDS */
    size_t seen;
    char text[MAX_LINE + MAX_FIELDS];
    size_t used;
};

struct reader {
    struct topology *topology;
    struct subcluster_names *names;
    struct error *error;
    struct csv_parser csv;
    size_t positions[COLUMNS];
    size_t width;  /* the most fields that a line may have */
    bool in_table; /* past the header or the first host */
    int first_title_line;
};

static void take_field(void *data, size_t size, void *context)
{
    struct row *row = context;
    const char *text = data;
    for (; size > 0 && isblank((unsigned char)text[0]); size--) {
        text++;
    }
    while (size > 0 && isblank((unsigned char)text[size - 1])) {
        size--;
    }
    if (row->seen < MAX_FIELDS) {
        char *field = row->text + row->used;
        memcpy(field, size ? text : "", size);
        field[size] = '\0';
        row->fields[row->seen] = field;
        row->used += size + 1;
    }
    row->seen++;
    row->count = size > 0 ? row->seen : row->count;
}

/* Ends the line before its comment, and returns its separator. Where several occur outside quotes,
 * a comma wins over a semicolon, and that over a tab, which may be mere padding. */
static char survey_line(char *line)
{
    char separator = '\t';
    bool quoted = false;
    for (char *c = line; (c = strpbrk(c, "\"#,;")) != NULL; c++) {
        quoted ^= *c == '"';
        if (!quoted && *c == '#' && (c == line || strchr(" \t,;", c[-1]))) {
            *c = '\0';
            break;
        }
        if (!quoted && (*c == ',' || (*c == ';' && separator == '\t'))) {
            separator = *c;
        }
    }
    return separator;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

static bool parse_row(struct reader *reader, char *line, struct row *row)
{
    row->count = row->seen = row->used = 0;
    char separator = survey_line(line);
    size_t size = strlen(line);
    if (size > MAX_LINE) {
        return error_set(reader->error, "the line is longer than %d bytes", MAX_LINE);
    }
    csv_set_delim(&reader->csv, (unsigned char)separator);
    csv_set_space_func(&reader->csv, separator == '\t' ? is_space : NULL);
    if (csv_parse(&reader->csv, line, size, take_field, NULL, row) != size ||
        csv_fini(&reader->csv, take_field, NULL, row) != 0) {
        return error_set(reader->error, "a quote is misplaced, or is not closed on its line");
    }
    return row->count <= MAX_FIELDS ||
           error_set(reader->error, "the line has more than %d fields", MAX_FIELDS);
}

static enum column column_of_heading(const char *field)
{
    char word[32] = "";
    size_t size = 0;
    for (const char *c = field; *c != '\0' && size + 1 < sizeof(word); c++) {
        if (isdigit((unsigned char)*c)) {
            return COLUMNS;
        }
        if (isalpha((unsigned char)*c)) {
            word[size++] = (char)tolower((unsigned char)*c);
        }
    }
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        if (strcmp(word, headings[i].word) == 0) {
            return headings[i].column;
        }
    }
    return COLUMNS;
}

/* If the row is a header, takes from it the order of the columns. */
static bool take_header(struct reader *reader, const struct row *row)
{
    size_t positions[COLUMNS + 1] = {0};
    unsigned found = 0;
    for (size_t i = row->count; i-- > 0;) {
        enum column column = column_of_heading(row->fields[i]);
        positions[column] = i;
        found |= column == COLUMNS ? 0 : 1U << column;
    }
    if (found != (1U << COLUMNS) - 1) {
        return false;
    }
    memcpy(reader->positions, positions, sizeof(reader->positions));
    reader->width = row->count;
    return true;
}

/* A title is prose. A line that names a sub-cluster, or starts with what may be a host, is a row
 * even if it is a faulty one. */
static bool is_title(const struct reader *reader, const struct row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        char copy[MAX_LINE + 1];
        snprintf(copy, sizeof(copy), "%s", row->fields[i]);
        char *rest = copy;
        for (const char *word; (word = strsep(&rest, " \t;|")) != NULL;) {
            if (subcluster_find(reader->names, word) != NO_SUBCLUSTER) {
                return false;
            }
        }
    }
    const char *first = row->fields[0];
    return strchr(first, ' ') || (row->count < COLUMNS && !strpbrk(first, "0123456789."));
}

static bool check_name(enum column column, const char *name, struct error *error)
{
    const char *what = column_names[column];
    if (name[0] == '\0') {
        return error_set(error, "the %s is missing; a line is \"host, sub-cluster, rack\"", what);
    }
    if (strlen(name) > MAX_NAME) {
        return error_set(error, "the %s is longer than %d bytes", what, MAX_NAME);
    }
    if (column != RACK && name[0] == '/') {
        return error_set(error, "the %s \"%s\" looks like a rack; check the order", what, name);
    }
    for (const unsigned char *c = (const unsigned char *)name; *c != '\0'; c++) {
        bool no_break_space = c[0] == 0xc2 && c[1] == 0xa0;
        if (column == HOST ? !isgraph(*c) || *c == '*' : iscntrl(*c) || no_break_space) {
            return error_set(error, "the %s \"%s\" holds the byte 0x%02x, which no name may", what,
                             name, *c);
        }
    }
    return true;
}

static bool put_host(struct reader *reader, const char *host, const char *rack, int subcluster)
{
    struct location known = topology_locate(reader->topology, host);
    if (known.kind != LOCATION_HOST) {
        topology_put_host(reader->topology, host, rack, subcluster);
        return true;
    }
    int owner = subcluster_next(known.owners, 0);
    if (owner != subcluster) {
        return error_set(reader->error, "host \"%s\" is listed under two sub-clusters, %s and %s",
                         host, reader->names->names[owner], reader->names->names[subcluster]);
    }
    const char *known_rack = topology_rack_of_host(reader->topology, host);
    return strcasecmp(known_rack, rack) == 0 ||
           error_set(reader->error, "host \"%s\" is listed in two racks, %s and %s", host,
                     known_rack, rack);
}

static bool take_host(struct reader *reader, const struct row *row)
{
    if (row->count > reader->width) {
        return error_set(reader->error, "the line has %zu fields, but the list has %zu columns",
                         row->count, reader->width);
    }
    const char *values[COLUMNS];
    for (enum column column = HOST; column < COLUMNS; column++) {
        size_t position = reader->positions[column];
        values[column] = position < row->count ? row->fields[position] : "";
        if (!check_name(column, values[column], reader->error)) {
            return false;
        }
    }
    char rack[MAX_NAME + 2] = "/";
    strncat(rack, values[RACK] + (values[RACK][0] == '/'), MAX_NAME);
    int subcluster = subcluster_number(reader->names, values[SUBCLUSTER], reader->error);
    return subcluster != NO_SUBCLUSTER && put_host(reader, values[HOST], rack, subcluster);
}

static bool read_line(struct reader *reader, char *line, int number)
{
    struct row row;
    if (!parse_row(reader, line, &row)) {
        return false;
    }
    /* A spreadsheet puts quotes around a comment that holds its separator. */
    if (row.count == 0 || row.fields[0][0] == '#') {
        return true;
    }
    /* Lists that were joined repeat their header. */
    size_t at = reader->positions[HOST];
    bool may_be_header =
        !reader->in_table || (at < row.count && column_of_heading(row.fields[at]) != COLUMNS);
    if (may_be_header && take_header(reader, &row)) {
        reader->in_table = true;
        return true;
    }
    if (!reader->in_table && is_title(reader, &row)) {
        reader->first_title_line = reader->first_title_line ? reader->first_title_line : number;
        return true;
    }
    reader->in_table = true;
    return take_host(reader, &row);
}

static bool read_lines(struct reader *reader, char *text, const char *path)
{
    int number = 1;
    for (char *line; (line = strsep(&text, "\n")) != NULL; number++) {
        if (!read_line(reader, line, number)) {
            return error_prefix(reader->error, "%s:%d", path, number);
        }
    }
    if (!reader->in_table && reader->first_title_line > 0) {
        return error_set(reader->error, "%s:%d: no line has the form \"host, sub-cluster, rack\"",
                         path, reader->first_title_line);
    }
    return true;
}

struct topology *machine_list_read(const char *original, const char *path,
                                   struct subcluster_names *names, const struct hash_key *key,
                                   struct error *error)
{
    char *text = alloc_string(original);
    struct reader reader = {
        .topology = topology_create(key),
        .names = names,
        .error = error,
        .positions = {HOST, SUBCLUSTER, RACK},
        .width = COLUMNS,
    };
    int known_names = names->count;
    csv_init(&reader.csv, CSV_STRICT | CSV_STRICT_FINI);
    if (!read_lines(&reader, text, path)) {
        subcluster_names_truncate(names, known_names);
        topology_destroy(reader.topology);
        reader.topology = NULL;
    }
    csv_free(&reader.csv);
    free(text);
    return reader.topology;
}

struct topology *machine_list_load(const char *path, struct subcluster_names *names,
                                   const struct hash_key *key, struct error *error)
{
    if (path == NULL) {
        return topology_create(key);
    }
    char *text = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    struct topology *topology =
        text != NULL ? machine_list_read(text, path, names, key, error) : NULL;
    free(text);
    return topology;
}
