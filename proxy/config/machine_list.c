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

/* What a header may call each, in lower case and without punctuation. */
static const char *const headings[COLUMNS] = {
    " host hostname machine node nodename ",
    " cluster subcluster subclusterid subclustername ",
    " rack rackid rackname ",
};

/* The fields of one line, trimmed. */
struct row {
    char *fields[MAX_FIELDS];
    size_t count; /* up to the last one that is not empty; may pass MAX_FIELDS */
    size_t seen;
    char text[MAX_LINE + 1]; /* a field's terminator takes the place of its separator */
    size_t used;
};

struct reader {
    struct topology *topology;
    struct subcluster_names *names;
    int known_names; /* how many it had before */
    const struct topology *listings;
    struct error *error;
    size_t positions[COLUMNS];
    size_t width;  /* the most fields that a line may have */
    bool in_table; /* past the header or the first host */
    int first_host_line;
    subcluster_set named;
};

static void take_field(void *data, size_t size, void *context)
{
    struct row *row = context;
    char *field = memcpy(row->text + row->used, size ? data : "", size);
    field[size] = '\0';
    row->used += size + 1;
    field = text_file_trim(field);
    if (row->seen < MAX_FIELDS) {
        row->fields[row->seen] = field;
    }
    row->seen++;
    row->count = field[0] != '\0' ? row->seen : row->count;
}

/* Ends the line before its comment, and returns its separator. Where several occur outside quotes,
 * a comma wins over a semicolon, and that over a tab, which may be mere padding. */
static char scan_line(char *line)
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
    char separator = scan_line(line);
    size_t size = strlen(line);
    if (size > MAX_LINE) {
        return error_set(reader->error, "the line is longer than %d bytes", MAX_LINE);
    }
    struct csv_parser csv;
    csv_init(&csv, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&csv, (unsigned char)separator);
    csv_set_space_func(&csv, separator == '\t' ? is_space : NULL);
    bool parsed = csv_parse(&csv, line, size, take_field, NULL, row) == size &&
                  csv_fini(&csv, take_field, NULL, row) == 0;
    csv_free(&csv);
    if (!parsed) {
        return error_set(reader->error, "a quote is misplaced, or is not closed on its line");
    }
    return row->count <= MAX_FIELDS ||
           error_set(reader->error, "the line has more than %d fields", MAX_FIELDS);
}

static bool is_heading(const char *field, enum column column)
{
    if (strpbrk(field, "0123456789") != NULL) {
        return false;
    }
    char word[32] = " ";
    size_t size = 1;
    for (const char *c = field; *c != '\0' && size + 2 < sizeof(word); c++) {
        if (isalpha((unsigned char)*c)) {
            word[size++] = (char)tolower((unsigned char)*c);
        }
    }
    word[size] = ' ';
    return strstr(headings[column], word) != NULL;
}

/* If the row is a header, takes from it the order of the columns. */
static bool take_header(struct reader *reader, const struct row *row)
{
    size_t positions[COLUMNS] = {0};
    for (enum column column = HOST; column < COLUMNS; column++) {
        size_t *at = &positions[column];
        while (*at < row->count && !is_heading(row->fields[*at], column)) {
            ++*at;
        }
        if (*at == row->count) {
            return false;
        }
    }
    memcpy(reader->positions, positions, sizeof(positions));
    reader->width = row->count;
    return true;
}

static bool is_known(const struct reader *reader, const char *id)
{
    bool known = false;
    for (int s = 0; s < reader->known_names && !known; s++) {
        known = strcasecmp(reader->names->names[s], id) == 0;
    }
    return known;
}

/* A title is one field: several words, one with a capital, or a spreadsheet's "sep=". It names no
 * sub-cluster or rack, as a host's line without separators would. This cuts the row into words. */
static bool is_title(const struct reader *reader, const struct row *row)
{
    char *rest = row->fields[0];
    bool is_prose = row->count == 1 && (strpbrk(rest, " =") || (!islower((unsigned char)rest[0]) &&
                                                                !strpbrk(rest, "0123456789.")));
    for (const char *word; is_prose && (word = strsep(&rest, " ")) != NULL;) {
        is_prose = word[0] != '/' && !is_known(reader, word);
    }
    return is_prose;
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
    for (const unsigned char *c = (const unsigned char *)name; column == HOST && *c != '\0'; c++) {
        if (!isgraph(*c) || *c == '*') {
            return error_set(error, "the host \"%s\" holds the byte 0x%02x, which no name may",
                             name, *c);
        }
    }
    return column == HOST || text_file_is_visible(name) ||
           error_set(error, "the %s \"%s\" holds an invisible character, or is not UTF-8", what,
                     name);
}

/* An IPv6 address has more colons. */
void machine_list_cut_port(char *host)
{
    char *colon = strrchr(host, ':');
    if (colon != NULL && colon > host && (colon == strchr(host, ':') || colon[-1] == ']') &&
        colon[1 + strspn(colon + 1, "0123456789")] == '\0') {
        *colon = '\0';
    }
}

static bool put_host(struct reader *reader, const char *host, const char *rack, int subcluster)
{
    if (reader->listings != NULL) {
        struct location real = topology_locate(reader->listings, host);
        if (real.kind == LOCATION_HOST && !subcluster_in(subcluster, real.owners)) {
            return error_set(reader->error, "host \"%s\" is under %s, but the RM of %s lists it",
                             host, reader->names->names[subcluster],
                             reader->names->names[subcluster_next(real.owners, 0)]);
        }
    }
    reader->named |= subcluster_bit(subcluster);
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
    if (!is_known(reader, values[SUBCLUSTER]) &&
        (is_known(reader, values[HOST]) || is_known(reader, values[RACK]))) {
        return error_set(reader->error,
                         "\"%s\" is no sub-cluster, but another field is one; check the order",
                         values[SUBCLUSTER]);
    }
    machine_list_cut_port(row->fields[reader->positions[HOST]]);
    char rack[MAX_NAME + 2] = "/";
    strncat(rack, values[RACK] + (values[RACK][0] == '/'), MAX_NAME);
    int subcluster = subcluster_number(reader->names, values[SUBCLUSTER], reader->error);
    return subcluster != NO_SUBCLUSTER && put_host(reader, values[HOST], rack, subcluster);
}

/* Any line above a header is a title, so a fault there counts only when a host comes first. */
static bool read_lines(struct reader *reader, char *text, const char *path)
{
    struct error first_fault = {""};
    int title_line = 0;
    int number = 1;
    for (char *line; (line = strsep(&text, "\n")) != NULL; number++) {
        struct row row;
        bool ok = parse_row(reader, line, &row);
        /* A spreadsheet puts quotes around a comment that holds its separator. */
        if (ok && (row.count == 0 || row.fields[0][0] == '#')) {
            continue;
        }
        /* Lists that were joined repeat their header. */
        if (ok && take_header(reader, &row)) {
            first_fault.message[0] = '\0';
            reader->in_table = true;
        } else if (ok && take_host(reader, &row)) {
            reader->first_host_line = reader->first_host_line ?: number;
            reader->in_table = true;
        } else if (ok && !reader->in_table && is_title(reader, &row)) {
            title_line = title_line ?: number;
        } else if (first_fault.message[0] == '\0') {
            error_set(&first_fault, "%s:%d: %s%s", path, number, reader->error->message,
                      reader->in_table || row.count >= COLUMNS
                          ? ""
                          : "; if it is a title, put # before it");
        }
        if (reader->in_table && first_fault.message[0] != '\0') {
            break;
        }
    }
    if (first_fault.message[0] != '\0') {
        return error_set(reader->error, "%s", first_fault.message);
    }
    return reader->in_table || title_line == 0 ||
           error_set(reader->error, "%s:%d: no line has the form \"host, sub-cluster, rack\"", path,
                     title_line);
}

static bool check_members(const struct reader *reader, subcluster_set members, const char *path)
{
    if (members == 0 || reader->named == 0 || (reader->named & members) != 0) {
        return true;
    }
    error_set(reader->error, "%s:%d: no line names a member of the federation, which has", path,
              reader->first_host_line);
    FOR_EACH_SUBCLUSTER (s, members) {
        error_append(reader->error, " %s", reader->names->names[s]);
    }
    return false;
}

struct topology *machine_list_read(const char *original, const char *path,
                                   const struct machine_list_basis *basis, struct error *error)
{
    char *text = alloc_string(original);
    struct error fault;
    struct reader reader = {
        .topology = topology_create(&basis->key),
        .names = basis->names,
        .known_names = basis->names->count,
        .listings = basis->listings,
        .error = &fault,
        .positions = {HOST, SUBCLUSTER, RACK},
        .width = COLUMNS,
    };
    if (!read_lines(&reader, text, path) || !check_members(&reader, basis->members, path)) {
        *error = fault;
        subcluster_names_truncate(basis->names, reader.known_names);
        topology_destroy(reader.topology);
        reader.topology = NULL;
    }
    free(text);
    return reader.topology;
}

struct topology *machine_list_load(const char *path, const struct machine_list_basis *basis,
                                   struct error *error)
{
    char *text = text_file_load(path, MACHINE_LIST_MAX_SIZE, error);
    struct topology *topology = text != NULL ? machine_list_read(text, path, basis, error) : NULL;
    free(text);
    return topology;
}
