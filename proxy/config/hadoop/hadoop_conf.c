#include "proxy/config/hadoop/hadoop_conf.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/text_file.h"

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
    {.name = "yarn.federation.policy-manager",
     .value = "org.apache.hadoop.yarn.server.federation.policies.manager."
              "UniformBroadcastPolicyManager"},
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
    return (!has_core || hadoop_xml_read(arena, core, &conf->properties, error)) &&
           hadoop_xml_read(arena, arena_format(arena, "%s/yarn-site.xml", folder),
                           &conf->properties, error);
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
