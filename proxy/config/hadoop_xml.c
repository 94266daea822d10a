#include "proxy/config/hadoop_xml.h"

#include <errno.h>
#include <expat.h>
#include <libgen.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "common/base/alloc.h"
#include "proxy/config/text_file.h"

enum {
    MAX_SIZE = 4 * MIB, /* of a file and all that it includes */
    MAX_FILES = 256,
    MAX_PROPERTIES = 20000,
    MAX_INCLUDE_DEPTH = 16,
    MAX_ELEMENT_DEPTH = 32,
};

/* What an open element is. */
enum role { DOCUMENT, LIST, PROPERTY, FIELD, INCLUDE, IGNORED };

/* What a file shares with those that it includes. */
struct reading {
    struct arena *arena;
    hadoop_property_array *properties;
    struct error *error;
    size_t size;
    int files;
};

struct file {
    struct reading *reading;
    const struct file *includer;
    const char *path;
    struct stat identity;
    XML_Parser parser;
    bool failed;

    struct element {
        enum role role;
        const char *unmet; /* why an include needs a fallback, until it has one */
    } open[MAX_ELEMENT_DEPTH + 1];
    int depth;
    struct hadoop_property property; /* the open one */
    ARRAY(char) text;                /* of the open field */
};

static bool read_file(struct reading *reading, const struct file *includer, const char *path,
                      FILE *stream);

static int line_of(const struct file *file)
{
    return (int)XML_GetCurrentLineNumber(file->parser);
}

static enum role stop(struct file *file)
{
    file->failed = true;
    XML_StopParser(file->parser, XML_FALSE);
    return IGNORED;
}

#define REFUSE(file, ...)                                                                          \
    (error_set((file)->reading->error, __VA_ARGS__),                                               \
     error_prefix((file)->reading->error, "%s:%d", (file)->path, line_of(file)), stop(file))

/* Like Hadoop, it looks only at the part behind a prefix. */
static bool is_named(const char *element, const char *name)
{
    const char *colon = strchr(element, ':');
    return strcasecmp(colon ? colon + 1 : element, name) == 0;
}

static char *trimmed(struct arena *arena, const char *text)
{
    char *copy = text_file_trim(arena_string(arena, text));
    return copy[0] != '\0' ? copy : NULL;
}

static void set_field(struct file *file, const char *field, const char *text)
{
    struct arena *arena = file->reading->arena;
    if (is_named(field, "name")) {
        file->property.name = trimmed(arena, text);
    } else if (is_named(field, "value")) {
        file->property.value = trimmed(arena, text);
    } else if (is_named(field, "final")) {
        const char *flag = trimmed(arena, text);
        file->property.final = flag != NULL && strcasecmp(flag, "true") == 0;
    }
}

static enum role begin_property(struct file *file, const char **attributes)
{
    file->property = (struct hadoop_property){.file = file->path, .line = line_of(file)};
    for (; attributes[0] != NULL; attributes += 2) {
        set_field(file, attributes[0], attributes[1]);
    }
    return PROPERTY;
}

static void end_property(struct file *file)
{
    struct reading *reading = file->reading;
    if (file->property.name == NULL && file->property.value != NULL) {
        REFUSE(file, "the property has a value but no <name>");
    } else if (reading->properties->count == MAX_PROPERTIES) {
        REFUSE(file, "there are more than %d properties", MAX_PROPERTIES);
    } else if (file->property.name != NULL) {
        *ARRAY_PUSH(reading->arena, *reading->properties) = file->property;
    }
}

static enum role begin_field(struct file *file, const char *name)
{
    static const char *const fields[] = {"name", "value", "final", "description", "source", "tag"};
    file->text.count = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (is_named(name, fields[i])) {
            return FIELD;
        }
    }
    if (is_named(name, "property")) {
        return REFUSE(file, "the <property> of line %d is not closed", file->property.line);
    }
    file->property.stray = arena_string(file->reading->arena, name);
    return IGNORED;
}

/* Returns NULL for what is not a local file. */
static const char *path_of_link(const struct file *file, const char *link)
{
    struct arena *arena = file->reading->arena;
    if (strncasecmp(link, "file:", strlen("file:")) == 0) {
        link += strlen("file:");
    } else if (strstr(link, "://") != NULL) {
        return NULL;
    }
    return link[0] == '/'
               ? arena_string(arena, link)
               : arena_format(arena, "%s/%s", dirname(arena_string(arena, file->path)), link);
}

static enum role begin_include(struct file *file, const char **attributes, const char **unmet)
{
    while (attributes[0] != NULL && !is_named(attributes[0], "href")) {
        attributes += 2;
    }
    const char *path = attributes[0] ? path_of_link(file, attributes[1]) : NULL;
    if (path == NULL) {
        return REFUSE(file, "an include needs an href that names a local file");
    }
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        *unmet = arena_format(file->reading->arena, "cannot include %s: %s", path, strerror(errno));
        return INCLUDE;
    }
    bool ok = read_file(file->reading, file, path, stream);
    fclose(stream);
    if (!ok && file->includer == NULL) {
        error_append(file->reading->error, " (included from %s:%d)", file->path, line_of(file));
    }
    return ok ? IGNORED : stop(file);
}

static enum role begin_element(struct file *file, const char *name, const char **attributes)
{
    struct element *parent = &file->open[file->depth - 1];
    switch (parent->role) {
    case DOCUMENT:
    case LIST:
        if (is_named(name, "configuration")) {
            return LIST;
        }
        if (is_named(name, "property")) {
            return begin_property(file, attributes);
        }
        if (is_named(name, "include")) {
            return begin_include(file, attributes, &file->open[file->depth].unmet);
        }
        return REFUSE(file, "<%.100s> is none of <configuration>, <property> and <xi:include>",
                      name);
    case PROPERTY:
        return begin_field(file, name);
    case INCLUDE:
        if (is_named(name, "fallback")) {
            parent->unmet = NULL;
            return LIST;
        }
        return IGNORED;
    default:
        return IGNORED;
    }
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct file *file = context;
    if (file->depth == MAX_ELEMENT_DEPTH) {
        REFUSE(file, "elements are nested more than %d deep", MAX_ELEMENT_DEPTH);
        return;
    }
    struct element *element = &file->open[++file->depth];
    element->unmet = NULL;
    element->role = begin_element(file, name, attributes);
}

static void on_end(void *context, const char *name)
{
    struct file *file = context;
    if (file->failed) {
        return;
    }
    const struct element *element = &file->open[file->depth--];
    if (element->role == FIELD) {
        *ARRAY_PUSH(file->reading->arena, file->text) = '\0';
        set_field(file, name, file->text.items);
    } else if (element->role == PROPERTY) {
        end_property(file);
    } else if (element->unmet != NULL) {
        REFUSE(file, "%s", element->unmet);
    }
}

static void on_text(void *context, const char *text, int size)
{
    struct file *file = context;
    for (int i = 0; i < size && file->open[file->depth].role == FIELD; i++) {
        *ARRAY_PUSH(file->reading->arena, file->text) = text[i];
    }
}

/* Its entities could read other files, or grow without bound. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    REFUSE((struct file *)context, "a DOCTYPE is not allowed; use XInclude in place of entities");
}

/* The bytes go to expat as they are, since the file itself says how it is encoded. */
static bool parse(struct file *file, FILE *stream)
{
    struct reading *reading = file->reading;
    size_t size = (size_t)file->identity.st_size;
    if (size > MAX_SIZE - reading->size) {
        return error_set(reading->error, "%s: passes the limit of %d MiB, includes counted",
                         file->path, MAX_SIZE / MIB);
    }
    reading->size += size;
    char *bytes = arena_alloc(reading->arena, size + 1, 1);
    size = fread(bytes, 1, size, stream);
    if (ferror(stream)) {
        return error_set(reading->error, "%s: cannot read it: %s", file->path, strerror(errno));
    }
    file->parser = XML_ParserCreate(NULL);
    XML_SetUserData(file->parser, file);
    XML_SetElementHandler(file->parser, on_start, on_end);
    XML_SetCharacterDataHandler(file->parser, on_text);
    XML_SetStartDoctypeDeclHandler(file->parser, on_doctype);
    if (XML_Parse(file->parser, bytes, (int)size, XML_TRUE) != XML_STATUS_OK && !file->failed) {
        REFUSE(file, "bad XML: %s", XML_ErrorString(XML_GetErrorCode(file->parser)));
    }
    XML_ParserFree(file->parser);
    return !file->failed;
}

static bool read_file(struct reading *reading, const struct file *includer, const char *path,
                      FILE *stream)
{
    struct file file = {.reading = reading, .includer = includer, .path = path};
    if (fstat(fileno(stream), &file.identity) != 0 || !S_ISREG(file.identity.st_mode)) {
        return error_set(reading->error, "%s: is not a plain file", path);
    }
    int depth = 0;
    for (const struct file *outer = includer; outer != NULL; outer = outer->includer, depth++) {
        if (outer->identity.st_dev == file.identity.st_dev &&
            outer->identity.st_ino == file.identity.st_ino) {
            return error_set(reading->error, "%s:%d: the include of %s makes a cycle",
                             includer->path, line_of(includer), path);
        }
    }
    if (depth > MAX_INCLUDE_DEPTH || ++reading->files > MAX_FILES) {
        return error_set(reading->error, "%s: includes pass the limit of %d files, %d deep", path,
                         MAX_FILES, MAX_INCLUDE_DEPTH);
    }
    return parse(&file, stream);
}

bool hadoop_xml_read(struct arena *arena, const char *path, hadoop_property_array *properties,
                     struct error *error)
{
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        return error_set(error, "%s: cannot open it: %s", path, strerror(errno));
    }
    struct reading reading = {.arena = arena, .properties = properties, .error = error};
    bool ok = read_file(&reading, NULL, arena_string(arena, path), stream);
    fclose(stream);
    return ok;
}
