#include "proxy/config/hadoop/hadoop_xml.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "proxy/config/text_file.h"
#include "proxy/config/xml_file.h"

enum {
    MAX_SIZE = 4 * MIB, /* of a file and all that it includes */
    MAX_FILES = 256,
    MAX_PROPERTIES = 20000,
    MAX_INCLUDE_DEPTH = 16,
};

/* What a file shares with those that it includes. */
struct reading {
    struct arena *arena;
    hadoop_property_array *properties;
    struct error *error;
    size_t size;
    int files;
};

struct file {
    struct xml_file xml;
    struct reading *reading;
    const struct file *includer;
    const xmlNode *include; /* the element that is being followed */
    struct stat identity;
};

static bool read_file(struct reading *reading, const struct file *includer, const char *path,
                      FILE *stream);
static bool read_elements(struct file *file, xmlNode *parent);

/* Like Hadoop, it looks only at the part behind a prefix, declared or not. */
static bool is_named(const xmlChar *element, const char *name)
{
    const char *colon = strchr((const char *)element, ':');
    return strcasecmp(colon ? colon + 1 : (const char *)element, name) == 0;
}

/* `field` is an element or an attribute. Returns whether Hadoop knows it. */
static bool set_field(struct arena *arena, struct hadoop_property *property, const xmlNode *field)
{
    if (is_named(field->name, "name")) {
        property->name = xml_file_text(arena, field);
    } else if (is_named(field->name, "value")) {
        const char *value = xml_file_text(arena, field);
        property->value = value[0] != '\0' ? value : NULL;
    } else if (is_named(field->name, "final")) {
        property->final = strcasecmp(xml_file_text(arena, field), "true") == 0;
    } else {
        return is_named(field->name, "description") || is_named(field->name, "source") ||
               is_named(field->name, "tag");
    }
    return true;
}

static bool read_property(const struct file *file, xmlNode *element)
{
    struct reading *reading = file->reading;
    struct hadoop_property property = {
        .name = "", .file = file->xml.origin, .line = (int)xmlGetLineNo(element)};
    for (const xmlAttr *field = element->properties; field != NULL; field = field->next) {
        set_field(reading->arena, &property, (const xmlNode *)field);
    }
    for (xmlNode *field = xmlFirstElementChild(element); field != NULL;
         field = xmlNextElementSibling(field)) {
        if (is_named(field->name, "property")) {
            return XML_FILE_REFUSE(&file->xml, field, "the <property> of line %d is not closed",
                                   property.line);
        }
        if (!set_field(reading->arena, &property, field)) {
            property.stray = arena_string(reading->arena, (const char *)field->name);
        }
    }
    if (property.name[0] == '\0') {
        return property.value == NULL ||
               XML_FILE_REFUSE(&file->xml, element, "the property has a value but no <name>");
    }
    if (reading->properties->count == MAX_PROPERTIES) {
        return XML_FILE_REFUSE(&file->xml, element, "there are more than %d properties",
                               MAX_PROPERTIES);
    }
    *ARRAY_PUSH(reading->arena, *reading->properties) = property;
    return true;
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
               : arena_format(arena, "%s/%s", dirname(arena_string(arena, file->xml.origin)), link);
}

static bool read_include(struct file *file, xmlNode *element)
{
    struct reading *reading = file->reading;
    const xmlAttr *href = element->properties;
    while (href != NULL && !is_named(href->name, "href")) {
        href = href->next;
    }
    const char *path =
        href ? path_of_link(file, xml_file_text(reading->arena, (const xmlNode *)href)) : NULL;
    if (path == NULL) {
        return XML_FILE_REFUSE(&file->xml, element,
                               "an include needs an href that names a local file");
    }
    FILE *stream = fopen(path, "re");
    if (stream == NULL) {
        xmlNode *fallback = xmlFirstElementChild(element);
        while (fallback != NULL && !is_named(fallback->name, "fallback")) {
            fallback = xmlNextElementSibling(fallback);
        }
        return fallback != NULL ? read_elements(file, fallback)
                                : XML_FILE_REFUSE(&file->xml, element, "cannot include %s: %s",
                                                  path, strerror(errno));
    }
    file->include = element;
    bool ok = read_file(reading, file, path, stream);
    fclose(stream);
    if (!ok && file->includer == NULL) {
        error_append(reading->error, " (included from %s:%ld)", file->xml.origin,
                     xmlGetLineNo(element));
    }
    return ok;
}

static bool read_elements(struct file *file, xmlNode *parent)
{
    bool ok = true;
    for (xmlNode *element = xmlFirstElementChild(parent); ok && element != NULL;
         element = xmlNextElementSibling(element)) {
        if (is_named(element->name, "configuration")) {
            ok = read_elements(file, element);
        } else if (is_named(element->name, "property")) {
            ok = read_property(file, element);
        } else if (is_named(element->name, "include")) {
            ok = read_include(file, element);
        } else {
            ok = XML_FILE_REFUSE(&file->xml, element,
                                 "<%.100s> is none of <configuration>, <property> and <xi:include>",
                                 (const char *)element->name);
        }
    }
    return ok;
}

static bool parse(struct file *file, FILE *stream)
{
    struct reading *reading = file->reading;
    const char *path = file->xml.origin;
    size_t size = (size_t)file->identity.st_size;
    if (size > MAX_SIZE - reading->size) {
        return error_set(reading->error, "%s: passes the limit of %d MiB, includes counted", path,
                         MAX_SIZE / MIB);
    }
    reading->size += size;
    uint8_t *bytes = arena_alloc(reading->arena, size + 1, 1);
    size = fread(bytes, 1, size, stream);
    if (ferror(stream)) {
        return error_set(reading->error, "%s: cannot read it: %s", path, strerror(errno));
    }
    xmlDoc *document = xml_file_parse(&file->xml, (struct bytes){bytes, size});
    bool ok = document != NULL && read_elements(file, (xmlNode *)document);
    xmlFreeDoc(document);
    return ok;
}

static bool read_file(struct reading *reading, const struct file *includer, const char *path,
                      FILE *stream)
{
    struct file file = {
        .xml = {.origin = path, .error = reading->error}, .reading = reading, .includer = includer};
    if (fstat(fileno(stream), &file.identity) != 0 || !S_ISREG(file.identity.st_mode)) {
        return error_set(reading->error, "%s: is not a plain file", path);
    }
    int depth = 0;
    for (const struct file *outer = includer; outer != NULL; outer = outer->includer, depth++) {
        if (outer->identity.st_dev == file.identity.st_dev &&
            outer->identity.st_ino == file.identity.st_ino) {
            return XML_FILE_REFUSE(&includer->xml, includer->include,
                                   "the include of %s makes a cycle", path);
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
