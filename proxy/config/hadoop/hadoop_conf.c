#include "proxy/config/hadoop/hadoop_conf.h"

#include <errno.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/text_file.h"
#include "proxy/config/xml_file.h"

/* ---- The XML files ---- */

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

/* Appends the properties of a file, and of those that it includes, in the order in which they are
 * written, from memory in `arena`. Fails with a message that names the file, the line and the
 * cause. */
static bool read_xml(struct arena *arena, const char *path, hadoop_property_array *properties,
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

/* ---- The values ---- */

enum { MAX_DEPTH = 20, MAX_EXPANSIONS = 2000, MAX_VALUE_SIZE = 64 * KIB };

/* Those of core-default.xml, yarn-default.xml and the JVM that bear on what we read. */
static const struct hadoop_property defaults[] = {
    {.name = "java.io.tmpdir", .value = "/tmp"},
    {.name = "hadoop.tmp.dir", .value = "/tmp/hadoop-${user.name}"},
    {.name = "yarn.nodemanager.hostname", .value = "0.0.0.0"},
    {.name = "yarn.nodemanager.local-dirs", .value = "${hadoop.tmp.dir}/nm-local-dir"},
    {.name = "yarn.resourcemanager.hostname", .value = "0.0.0.0"},
    {.name = "yarn.resourcemanager.address", .value = "${yarn.resourcemanager.hostname}:8032"},
    {.name = "yarn.resourcemanager.scheduler.address",
     .value = "${yarn.resourcemanager.hostname}:8030"},
    {.name = "yarn.federation.amrmproxy.subcluster.timeout.ms", .value = "60000"},
    {.name = "yarn.federation.state-store.class",
     .value = "org.apache.hadoop.yarn.server.federation.store.impl.MemoryFederationStateStore"},
    {.name = "yarn.federation.policy-manager", .value = DEFAULT_MANAGER},
};

/* Java's system properties outrank the files. */
static void add_system_property(struct hadoop_conf *conf, const char *name, const char *value)
{
    *ARRAY_PUSH(&conf->arena, conf->properties) = (struct hadoop_property){
        .name = name, .value = arena_string(&conf->arena, value), .final = true};
}

bool hadoop_conf_load(struct hadoop_conf *conf, const char *folder, struct error *error)
{
    *conf = (struct hadoop_conf){0};
    struct arena *arena = &conf->arena;
    conf->folder = arena_string(arena, folder);
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        *ARRAY_PUSH(arena, conf->properties) = defaults[i];
    }
    const struct passwd *user = getpwuid(geteuid());
    if (user != NULL) {
        add_system_property(conf, "user.name", user->pw_name);
        add_system_property(conf, "user.home", user->pw_dir);
    }
    const char *core = arena_format(arena, "%s/core-site.xml", folder);
    bool has_core = access(core, F_OK) == 0 || errno != ENOENT;
    return (!has_core || read_xml(arena, core, &conf->properties, error)) &&
           read_xml(arena, arena_format(arena, "%s/yarn-site.xml", folder), &conf->properties,
                    error);
}

void hadoop_conf_free(struct hadoop_conf *conf)
{
    arena_free(&conf->arena);
}

/* The last one holds, up to the first that is final. An empty one overrides nothing. */
static const struct hadoop_property *find(const struct hadoop_conf *conf, const char *name)
{
    const struct hadoop_property *found = NULL;
    for (size_t i = 0; i < conf->properties.count; i++) {
        const struct hadoop_property *property = &conf->properties.items[i];
        if (strcasecmp(property->name, name) == 0) {
            found = property->value || property->stray ? property : found;
            if (property->final) {
                break;
            }
        }
    }
    return found;
}

/* NAME:-DEFAULT also replaces an empty variable, and NAME-DEFAULT only one that is not set. */
static const char *from_environment(struct hadoop_conf *conf, const char *term)
{
    char *name = arena_string(&conf->arena, term);
    char *dash = strchr(name, '-');
    if (dash == NULL) {
        return getenv(name);
    }
    bool or_empty = dash > name && dash[-1] == ':';
    *(or_empty ? dash - 1 : dash) = '\0';
    const char *value = getenv(name);
    return value == NULL || (or_empty && value[0] == '\0') ? dash + 1 : value;
}

static const char *look_up(struct hadoop_conf *conf, const char *name)
{
    if (strncmp(name, "env.", strlen("env.")) == 0) {
        return from_environment(conf, name + strlen("env."));
    }
    const struct hadoop_property *property = find(conf, name);
    return property ? property->value : NULL;
}

/* The first ${...} that has no other within it, or NULL. */
static char *find_reference(char *text, size_t *name_size)
{
    for (char *start = text; (start = strstr(start, "${")) != NULL; start += 2) {
        *name_size = strcspn(start + 2, "$} ");
        if (*name_size > 0 && start[2 + *name_size] == '}') {
            return start;
        }
    }
    return NULL;
}

/* Returns a string for free(), or NULL. */
static char *expand(struct hadoop_conf *conf, const char *written, int depth, struct error *error)
{
    char *text = alloc_string(written);
    size_t name_size;
    for (char *start; (start = find_reference(text, &name_size)) != NULL;) {
        char *name = start + 2;
        const char *rest = name + name_size + 1;
        *start = name[name_size] = '\0';
        const char *found = look_up(conf, name);
        char *value = NULL;
        if (found == NULL) {
            error_set(error, "${%.100s} is not set in Hadoop's files or the environment", name);
        } else if (depth == MAX_DEPTH) {
            error_set(error, "${%.100s} refers to itself, or is over %d deep", name, MAX_DEPTH);
        } else if (++conf->expansions > MAX_EXPANSIONS) {
            error_set(error, "there are more than %d ${...} to expand", MAX_EXPANSIONS);
        } else {
            value = expand(conf, found, depth + 1, error);
        }
        size_t size = value ? strlen(text) + strlen(value) + strlen(rest) + 1 : 0;
        char *joined = NULL;
        if (size > MAX_VALUE_SIZE) {
            error_set(error, "expands to more than %d KiB", MAX_VALUE_SIZE / KIB);
        } else if (value != NULL) {
            joined = alloc_resize(NULL, size, 1);
            snprintf(joined, size, "%s%s%s", text, value, rest);
        }
        free(value);
        free(text);
        text = joined;
        if (text == NULL) {
            break;
        }
    }
    return text;
}

bool hadoop_conf_get(struct hadoop_conf *conf, const char *key, struct hadoop_value *out,
                     struct error *error)
{
    struct arena *arena = &conf->arena;
    const struct hadoop_property *property = find(conf, key);
    *out = (struct hadoop_value){.written = property && property->file};
    out->place = property && property->file
                     ? arena_format(arena, "%s:%d: %s", property->file, property->line, key)
                     : arena_format(arena, "%s/yarn-site.xml: %s (not set)", conf->folder, key);
    if (property == NULL) {
        return true;
    }
    size_t position = (size_t)(property - conf->properties.items);
    out->rank = property->final ? SIZE_MAX - position : position;
    if (property->value == NULL) {
        return error_set(error, "%s: has <%.100s> but no <value>", out->place, property->stray);
    }
    char *text = expand(conf, property->value, 0, error);
    if (text == NULL) {
        return error_prefix(error, "%s", out->place);
    }
    out->text = text[0] != '\0' ? arena_string(arena, text) : NULL;
    free(text);
    return true;
}
