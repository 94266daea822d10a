#include "proxy/config/settings/settings.h"

#include <errno.h>
#include <libconfig.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "proxy/config/settings/parts.h"
#include "proxy/config/settings/value.h"
#include "proxy/config/text_file.h"

enum { MAX_SETTINGS_SIZE = 256 * KIB };

enum shape {
    ONE_STRING,
    STRINGS, /* a list of strings, or one by itself */
    SUBCLUSTERS,
    ZOOKEEPER,
    KERBEROS,
    SQL,
};

struct setting {
    const char *name;
    size_t offset;
    value_parser *parse;
    const char *help;
    const char *fallback; /* the default, as it would be written */
    enum shape shape;
    bool required;
    bool in_hadoop; /* with hadoop_conf_dir it is not required */
};

#define NODE(member) offsetof(struct settings, member)
#define MEMBER(member) offsetof(struct subcluster_settings, member)
#define LOGIN(member) offsetof(struct kerberos_settings, member)
#define DATABASE(member) offsetof(struct sql_settings, member)
#define STORE(member) offsetof(struct zookeeper_settings, member)

/* Each table is read in order, and ends with a row that has no name. */
static const struct setting node_table[] = {
    {"hadoop_conf_dir", NODE(hadoop_conf_dir), value_path, "the folder with yarn-site.xml",
     .fallback = NULL},
    {"home", NODE(home), value_name, "the id of this node's sub-cluster", .required = true,
     .in_hadoop = true},
    {"ipc_listen", NODE(ipc_listen), value_listen_address, "the address:port that AMs call",
     .fallback = "127.0.0.1:8049"},
    {"http_listen", NODE(http_listen), value_listen_address, "the address:port for HTTP",
     .fallback = "127.0.0.1:8149"},
    {"peer_listen", NODE(peer_listen), value_address_or_off,
     "the host:port where other daemons ask about this node's jobs", .fallback = "off"},
    {"local_dirs", NODE(local_dirs), value_add_path, "the NodeManager's local folders",
     .shape = STRINGS, .required = true, .in_hadoop = true},
    {"state_dir", NODE(state_dir), value_path, "the folder for the daemon's own files",
     .fallback = "/var/lib/amrmproxy"},
    {"admin_token_file", NODE(admin_token_file), value_path, "the file with the admin token",
     .fallback = NULL},
    {"read_token_file", NODE(read_token_file), value_path, "the file with the read-only token",
     .fallback = NULL},
    {"http_certificate", NODE(http_certificate), value_path, "the PEM file with the certificate",
     .fallback = NULL},
    {"http_private_key", NODE(http_private_key), value_path, "the PEM file with its private key",
     .fallback = NULL},
    {"policy_file", NODE(policy_file), value_path, "the file with each queue's policy",
     .fallback = NULL},
    {"machine_list", NODE(machine_list), value_path, "the file that lists hosts and racks",
     .fallback = NULL},
    {"allocate_budget", NODE(allocate_budget_ms), value_duration,
     "how long allocate waits for the RMs, with a unit", .fallback = "50ms"},
    {"rm_timeout", NODE(rm_timeout_ms), value_timeout,
     "how long a silent RM keeps its asks, with a unit", .fallback = "10s"},
    {"rebalance_after", NODE(rebalance_after_ms), value_timeout_or_off,
     "how long asks wait without a grant before they move, with a unit", .fallback = "3s"},
    {"memory_budget", NODE(memory_budget), value_memory,
     "how much memory all applications may take, with a unit", .fallback = "512MiB"},
    {"redirect_addresses", NODE(redirect_addresses), value_add_address,
     "more host:port that jobs may take for an RM's scheduler", .shape = STRINGS,
     .fallback = "0.0.0.0:8030"},
    {"redirect_exempt_users", NODE(redirect_exempt_users), value_add_name,
     "the users whom the redirect leaves alone", .shape = STRINGS},
    {"log_level", NODE(log_level), value_log_level, "the least level that is logged",
     .fallback = "info"},
    {"subclusters", NODE(subclusters), NULL, "the members of the federation", .shape = SUBCLUSTERS},
    {"zookeeper", NODE(zookeeper), NULL, "Hadoop's federation store", .shape = ZOOKEEPER},
    {"sql", NODE(sql), NULL, "Hadoop's federation store in MySQL or MariaDB", .shape = SQL},
    {"rpc_protection", NODE(rpc_protection), value_protections,
     "the levels of hadoop.rpc.protection to accept, with commas between",
     .fallback = "authentication,integrity,privacy"},
    {"kerberos", NODE(kerberos), NULL, "the login for secured RMs", .shape = KERBEROS},
    {0},
};

static const struct setting kerberos_table[] = {
    {"principal", LOGIN(principal), value_name, "whom the daemon logs in as", .required = true,
     .in_hadoop = true},
    {"keytab", LOGIN(keytab), value_path, "the file with that principal's keys", .required = true,
     .in_hadoop = true},
    {"rm_principal", LOGIN(rm_principal), value_add_principal, "who the RMs must prove to be",
     .shape = STRINGS, .required = true, .in_hadoop = true},
    {0},
};

static const struct setting zookeeper_table[] = {
    {"address", STORE(address), value_ensemble, "the host:port of each server, with commas between",
     .required = true, .in_hadoop = true},
    {"root", STORE(root), value_znode, "the znode that holds the store",
     .fallback = DEFAULT_ZOOKEEPER_ROOT},
    {"auth_file", STORE(auth_file), value_path, "the file with digest:user:password",
     .fallback = NULL},
    {"sasl", STORE(sasl), value_sasl_choice, "whether to log in with Kerberos: auto, on or off",
     .fallback = "auto"},
    {"principal", STORE(login.principal), value_name, "whom the daemon logs in as",
     .fallback = NULL},
    {"keytab", STORE(login.keytab), value_path, "the file with that principal's keys",
     .fallback = NULL},
    {"server_principal", STORE(server_principal), value_add_service,
     "who the servers must prove to be", .shape = STRINGS},
    {"acl", STORE(acl), value_acl, "the ACL of Hadoop's znodes, as in hadoop.zk.acl",
     .fallback = NULL},
    {"secret_file", STORE(secret_file), value_path, "the file with the federation's secret",
     .fallback = NULL},
    {0},
};

static const struct setting sql_table[] = {
    {"url", DATABASE(url), value_name, "the database's JDBC URL", .required = true,
     .in_hadoop = true},
    {"user", DATABASE(user), value_name, "whom the daemon logs in as", .fallback = NULL},
    {"password_file", DATABASE(password_file), value_path, "the file with that user's password",
     .fallback = NULL},
    {"secret_file", DATABASE(secret_file), value_path, "the file with the federation's secret",
     .fallback = NULL},
    {"ca_file", DATABASE(ca_file), value_path, "the PEM file with the authorities to trust",
     .fallback = NULL},
    {"certificate", DATABASE(certificate), value_path, "the PEM file with the daemon's certificate",
     .fallback = NULL},
    {"private_key", DATABASE(private_key), value_path, "the PEM file with its private key",
     .fallback = NULL},
    {"poll_interval", DATABASE(poll_interval_ms), value_timeout,
     "how often a node with applications reads the store, with a unit", .fallback = NULL},
    {0},
};

static const struct setting subcluster_table[] = {
    {"id", MEMBER(id), value_name, "the sub-cluster's name", .required = true},
    {"scheduler_address", MEMBER(scheduler_address), value_add_address,
     "the host:port where each of its RMs serves AMs", .shape = STRINGS, .required = true},
    {"client_address", MEMBER(client_address), value_add_address,
     "the host:port where each of its RMs serves clients", .shape = STRINGS, .required = true},
    {0},
};

struct reader {
    const char *path;
    struct settings *settings;
    struct value_context context;
    struct error *error;
};

static bool read_group(const struct reader *reader, const config_setting_t *group,
                       const struct setting *table, void *out);

/* Puts the file and the line of `source` before the message. The file as a whole has line 1. */
static bool locate_error(const struct reader *reader, const config_setting_t *source)
{
    unsigned line = config_setting_source_line(source);
    return error_prefix(reader->error, "%s:%u", reader->path, line ? line : 1);
}

#define REFUSE(reader, source, ...)                                                                \
    (error_set((reader)->error, __VA_ARGS__), locate_error((reader), (source)))

/* The first member of that name, in any letter case, or NULL. */
static const config_setting_t *find_member(const config_setting_t *group, const char *name)
{
    const config_setting_t *member;
    for (unsigned i = 0; (member = config_setting_get_elem(group, i)) != NULL; i++) {
        if (strcasecmp(config_setting_name(member), name) == 0) {
            break;
        }
    }
    return member;
}

static const char *find_subcluster(const struct settings *settings, const char *id)
{
    for (size_t i = 0; i < settings->subclusters.count; i++) {
        if (strcasecmp(settings->subclusters.items[i].id, id) == 0) {
            return settings->subclusters.items[i].id;
        }
    }
    return NULL;
}

static bool read_string(const struct reader *reader, const config_setting_t *source,
                        const struct setting *setting, void *out)
{
    const char *written = config_setting_get_string(source);
    if (written == NULL) {
        return REFUSE(reader, source, "%s must be a string in double quotes: %s", setting->name,
                      setting->help);
    }
    char *text = text_file_trim(arena_string(reader->context.arena, written));
    if (text[0] == '\0') {
        return REFUSE(reader, source, "%s is empty: %s", setting->name, setting->help);
    }
    if (!setting->parse(&reader->context, text, out)) {
        error_prefix(reader->error, "%s", setting->name);
        return locate_error(reader, source);
    }
    return true;
}

static bool read_subcluster(const struct reader *reader, const config_setting_t *group)
{
    struct settings *settings = reader->settings;
    struct subcluster_settings member = {0};
    if (!config_setting_is_group(group)) {
        return REFUSE(reader, group, "each of subclusters must be a group: { id = ...; }");
    }
    if (settings->subclusters.count == MAX_SUBCLUSTERS) {
        return REFUSE(reader, group, "there are more than %d sub-clusters", MAX_SUBCLUSTERS);
    }
    if (!read_group(reader, group, subcluster_table, &member)) {
        return false;
    }
    if (find_subcluster(settings, member.id)) {
        return REFUSE(reader, group, "sub-cluster \"%s\" is listed twice", member.id);
    }
    if (member.scheduler_address.count == 0 ||
        member.scheduler_address.count != member.client_address.count) {
        return REFUSE(reader, group,
                      "sub-cluster \"%s\" needs a scheduler_address and a client_address for each "
                      "RM, but has %zu and %zu",
                      member.id, member.scheduler_address.count, member.client_address.count);
    }
    *ARRAY_PUSH(&settings->arena, settings->subclusters) = member;
    return true;
}

static bool read_setting(const struct reader *reader, const config_setting_t *source,
                         const struct setting *setting, void *out)
{
    static const struct setting *const groups[] = {
        [ZOOKEEPER] = zookeeper_table, [KERBEROS] = kerberos_table, [SQL] = sql_table};
    const struct setting *table = groups[setting->shape];
    if (table != NULL) {
        return config_setting_is_group(source)
                   ? read_group(reader, source, table, out)
                   : REFUSE(reader, source, "%s must be a group: { %s = ...; }", setting->name,
                            table->name);
    }
    bool is_list = config_setting_is_list(source) || config_setting_is_array(source);
    if (setting->shape == SUBCLUSTERS && (!is_list || config_setting_length(source) == 0)) {
        return REFUSE(reader, source, "%s must list one group or more: ( { id = ...; }, ... )",
                      setting->name);
    }
    if (setting->shape == ONE_STRING || !is_list) {
        return read_string(reader, source, setting, out);
    }
    const config_setting_t *item;
    for (unsigned i = 0; (item = config_setting_get_elem(source, i)) != NULL; i++) {
        if (!(setting->shape == SUBCLUSTERS ? read_subcluster(reader, item)
                                            : read_string(reader, item, setting, out))) {
            return false;
        }
    }
    return true;
}

static bool check_names(const struct reader *reader, const config_setting_t *group,
                        const struct setting *table)
{
    const config_setting_t *member;
    for (unsigned i = 0; (member = config_setting_get_elem(group, i)) != NULL; i++) {
        const char *name = config_setting_name(member);
        const struct setting *setting = table;
        while (setting->name != NULL && strcasecmp(setting->name, name) != 0) {
            setting++;
        }
        if (setting->name == NULL) {
            error_set(reader->error, "unknown setting \"%.100s\"; the settings here are", name);
            for (setting = table; setting->name != NULL; setting++) {
                error_append(reader->error, "%s %s", setting == table ? "" : ",", setting->name);
            }
            return locate_error(reader, member);
        }
        if (find_member(group, name) != member) {
            return REFUSE(reader, member, "duplicate setting %s", setting->name);
        }
    }
    return true;
}

static bool read_group(const struct reader *reader, const config_setting_t *group,
                       const struct setting *table, void *out)
{
    bool ok = check_names(reader, group, table);
    for (const struct setting *setting = table; ok && setting->name != NULL; setting++) {
        const config_setting_t *source = find_member(group, setting->name);
        void *target = (char *)out + setting->offset;
        if (source != NULL) {
            ok = read_setting(reader, source, setting, target);
        } else if (setting->required &&
                   !(setting->in_hadoop && reader->settings->hadoop_conf_dir)) {
            ok = REFUSE(reader, group, "%s is missing: %s", setting->name, setting->help);
        } else if (setting->fallback != NULL) {
            ok = setting->parse(&reader->context, setting->fallback, target);
        }
    }
    return ok;
}

static bool check_one_store(const struct reader *reader, const config_setting_t *root)
{
    const config_setting_t *sql = find_member(root, "sql");
    return sql == NULL || find_member(root, "zookeeper") == NULL ||
           REFUSE(reader, sql, "sql and zookeeper exclude each other");
}

static bool fill_from_hadoop(const struct reader *reader, const config_setting_t *root)
{
    const config_setting_t *zookeeper = find_member(root, "zookeeper");
    struct written_settings written = {
        .ipc_listen = find_member(root, "ipc_listen") != NULL,
        .peer_listen = find_member(root, "peer_listen") != NULL,
        .allocate_budget = find_member(root, "allocate_budget") != NULL,
        .rm_timeout = find_member(root, "rm_timeout") != NULL,
        .rpc_protection = find_member(root, "rpc_protection") != NULL,
        .kerberos = find_member(root, "kerberos") != NULL,
        .sql = find_member(root, "sql") != NULL,
        .zookeeper = zookeeper != NULL,
        .zookeeper_root = zookeeper != NULL && find_member(zookeeper, "root") != NULL,
    };
    return reader->settings->hadoop_conf_dir == NULL ||
           hadoop_settings_fill(reader->settings, &written, reader->error);
}

/* To ZooKeeper's clients, a path after the servers comes before every other. */
static void move_path_to_root(struct arena *arena, struct zookeeper_settings *zookeeper)
{
    const char *address = zookeeper->address;
    const char *path = address != NULL ? strchr(address, '/') : NULL;
    if (path != NULL) {
        zookeeper->root = arena_format(arena, "%s%s", path, zookeeper->root);
        zookeeper->address = arena_format(arena, "%.*s", (int)(path - address), address);
    }
}

/* The defaults and checks that take more than one setting. */
static bool relate_settings(const struct reader *reader, const config_setting_t *root)
{
    struct settings *settings = reader->settings;
    const char *home = find_subcluster(settings, settings->home);
    const config_setting_t *sql = find_member(root, "sql");
    if (settings->sql.url != NULL && !sql_settings_complete(settings, reader->error)) {
        return locate_error(reader, sql ?: root);
    }
    if (settings->subclusters.count == 0 && settings_federation_store(settings) == NULL) {
        return REFUSE(reader, root, "subclusters is missing: the members of the federation");
    }
    if (home == NULL && settings_federation_store(settings) == NULL) {
        const config_setting_t *source = find_member(root, "home");
        return REFUSE(reader, source ? source : find_member(root, "subclusters"),
                      "home \"%s\" is not among the subclusters", settings->home);
    }
    settings->home = home ? home : settings->home;
    if (address_equal(&settings->ipc_listen, &settings->http_listen)) {
        const config_setting_t *http = find_member(root, "http_listen");
        const config_setting_t *source = http ? http : find_member(root, "ipc_listen");
        return REFUSE(reader, source ? source : root, "ipc_listen and http_listen are both %s",
                      address_format(&settings->ipc_listen).text);
    }
    if (settings->kerberos.principal != NULL && settings->kerberos.rm_principal.count == 0) {
        return REFUSE(reader, find_member(root, "kerberos"), "rm_principal lists no principal");
    }
    if (!settings->http_certificate != !settings->http_private_key) {
        const config_setting_t *key = find_member(root, "http_private_key");
        return REFUSE(reader, key ? key : find_member(root, "http_certificate"),
                      "http_certificate and http_private_key go together");
    }
    if (settings->http_certificate == NULL && !address_is_loopback(&settings->http_listen)) {
        return REFUSE(reader, find_member(root, "http_listen"),
                      "http_listen is not on loopback, so tokens would cross the network in the "
                      "clear; set http_certificate and http_private_key");
    }
    move_path_to_root(&settings->arena, &settings->zookeeper);
    if (!zookeeper_sasl_settle(settings, reader->error)) {
        return locate_error(reader, find_member(root, "zookeeper") ?: root);
    }
    if (settings->read_token_file == NULL) {
        settings->read_token_file =
            arena_format(&settings->arena, "%s/read.token", settings->state_dir);
    }
    if (settings->admin_token_file == NULL) {
        settings->admin_token_file =
            arena_format(&settings->arena, "%s/admin.token", settings->state_dir);
    }
    return true;
}

static bool read_text(const struct reader *reader, const char *text)
{
    config_t config;
    config_init(&config);
    bool ok = config_read_string(&config, text) == CONFIG_TRUE;
    if (ok) {
        const config_setting_t *root = config_root_setting(&config);
        ok = read_group(reader, root, node_table, reader->settings) &&
             check_one_store(reader, root) && fill_from_hadoop(reader, root) &&
             relate_settings(reader, root);
    } else {
        error_set(reader->error, "%s:%d: %s; a setting is written once, as name = \"value\";",
                  reader->path, config_error_line(&config), config_error_text(&config));
    }
    config_destroy(&config);
    return ok;
}

static bool find_folder(struct reader *reader)
{
    char folder[PATH_MAX];
    if (realpath(dirname(arena_string(reader->context.arena, reader->path)), folder) == NULL) {
        return error_set(reader->error, "%s: cannot resolve its folder: %s", reader->path,
                         strerror(errno));
    }
    reader->context.folder = arena_string(reader->context.arena, folder);
    return true;
}

struct settings *settings_load(const char *path, struct error *error)
{
    struct settings *settings = alloc_zeroed(1, sizeof(*settings));
    struct reader reader = {path, settings, {.arena = &settings->arena, .error = error}, error};
    char *text = text_file_load(path, MAX_SETTINGS_SIZE, error);
    if (!text || !find_folder(&reader) || !settings_syntax_check(text, path, error) ||
        !read_text(&reader, text)) {
        settings_destroy(settings);
        settings = NULL;
    }
    free(text);
    return settings;
}

void settings_destroy(struct settings *settings)
{
    if (settings != NULL) {
        arena_free(&settings->arena);
        free(settings);
    }
}

bool settings_number_subclusters(const struct settings *settings, struct subcluster_names *names,
                                 subcluster_set *members, struct error *error)
{
    *members = 0;
    for (size_t i = 0; i < settings->subclusters.count; i++) {
        int subcluster = subcluster_number(names, settings->subclusters.items[i].id, error);
        if (subcluster == NO_SUBCLUSTER) {
            return false;
        }
        *members |= subcluster_bit(subcluster);
    }
    return true;
}

const char *settings_federation_store(const struct settings *settings)
{
    return settings->zookeeper.address ?: settings->sql.name;
}

struct address settings_ipv6_listener(const struct settings *settings)
{
    bool is_ipv6 = strchr(settings->ipc_listen.host, ':') != NULL;
    return is_ipv6 ? settings->ipc_listen : (struct address){"::1", settings->ipc_listen.port};
}
