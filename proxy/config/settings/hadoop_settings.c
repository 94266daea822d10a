/* The settings that follow from Hadoop's files. docs/settings.md lists the keys. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/ipc/digest.h"
#include "proxy/config/hadoop/hadoop_conf.h"
#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/settings/parts.h"
#include "proxy/config/settings/value.h"
#include "proxy/config/text_file.h"

#define RM "yarn.resourcemanager."
#define NM "yarn.nodemanager."
#define FEDERATION "yarn.federation."
#define NONSECURE "yarn.nodemanager.linux-container-executor.nonsecure-mode."
#define SERVER "org.apache.hadoop.yarn.server."
#define USE_FILE_STORE                                                                             \
    "; to use the file store instead, list the subclusters in amrmproxy.conf and name a "          \
    "policy_file"

enum { MAX_RMS = 16, RM_SCHEDULER_PORT = 8030, RM_CLIENT_PORT = 8032, PEER_PORT = 8150 };

/* After the first failure every key reads as absent, so the steps need no checks between them. */
struct import {
    struct hadoop_conf conf;
    struct settings *settings;
    const struct written_settings *written;
    struct value_context context;
    bool federated;
    bool file_store; /* amrmproxy.conf has chosen it */
    bool failed;
};

static struct hadoop_value get(struct import *import, const char *key)
{
    struct hadoop_value value = {0};
    import->failed =
        import->failed || !hadoop_conf_get(&import->conf, key, &value, import->context.error);
    return value;
}

/* For a key that has had other names. The list ends with NULL. */
static struct hadoop_value get_first(struct import *import, const char *const *keys)
{
    struct hadoop_value value = get(import, *keys);
    while (value.text == NULL && *++keys != NULL) {
        value = get(import, *keys);
    }
    return value;
}

/* Hadoop reads a key's old name as if it were the new one. */
static struct hadoop_value get_renamed(struct import *import, const char *key, const char *old_key)
{
    struct hadoop_value value = get(import, key);
    struct hadoop_value old = get(import, old_key);
    return old.text != NULL && (value.text == NULL || old.rank > value.rank) ? old : value;
}

static void blame(struct import *import, const struct hadoop_value *value)
{
    error_prefix(import->context.error, "%s", value->place);
    import->failed = true;
}

#define REFUSE(import, value, ...)                                                                 \
    ((import)->failed ? (void)0                                                                    \
                      : (error_set((import)->context.error, __VA_ARGS__), blame(import, value)))

static void take(struct import *import, struct hadoop_value value, value_parser *parse, void *out)
{
    if (!import->failed && value.text != NULL && !parse(&import->context, value.text, out)) {
        blame(import, &value);
    }
}

/* The items between commas, trimmed. */
static string_array split(struct import *import, const char *text)
{
    struct arena *arena = &import->conf.arena;
    string_array items = {0};
    char *rest = arena_string(arena, text ? text : "");
    for (char *item; (item = strsep(&rest, ",\n")) != NULL;) {
        item = text_file_trim(item);
        if (item[0] != '\0') {
            *ARRAY_PUSH(arena, items) = item;
        }
    }
    return items;
}

static bool is_true(struct import *import, struct hadoop_value value)
{
    if (value.text == NULL || strcasecmp(value.text, "false") == 0) {
        return false;
    }
    if (strcasecmp(value.text, "true") != 0) {
        REFUSE(import, &value, "\"%.100s\" is neither true nor false", value.text);
    }
    return !import->failed;
}

static void take_milliseconds(struct import *import, struct hadoop_value value, value_parser *parse,
                              int64_t *out)
{
    if (value.text == NULL) {
        return;
    }
    if (value.text[strspn(value.text, "0123456789")] == '\0') {
        value.text = arena_format(&import->conf.arena, "%sms", value.text);
    }
    take(import, value, parse, out);
}

static void take_home(struct import *import)
{
    struct hadoop_value id = get(import, RM "cluster-id");
    if (id.text == NULL && (import->federated || import->file_store || import->written->zookeeper ||
                            import->written->sql)) {
        REFUSE(import, &id, "a federation needs it, or else home in amrmproxy.conf");
    }
    import->settings->home = "default";
    take(import, id, value_name, &import->settings->home);
}

static void take_local_dirs(struct import *import)
{
    struct hadoop_value value = get(import, NM "local-dirs");
    string_array folders = split(import, value.text);
    if (folders.count == 0) {
        REFUSE(import, &value, "names no folder");
    }
    for (size_t i = 0; i < folders.count; i++) {
        value.text = folders.items[i];
        if (strncasecmp(value.text, "file:/", strlen("file:/")) == 0) {
            value.text += strlen("file:");
            value.text += strspn(value.text, "/") - 1;
        }
        if (value.text[0] != '/') {
            REFUSE(import, &value, "\"%.200s\" is not an absolute local path", value.text);
        }
        take(import, value, value_add_path, &import->settings->local_dirs);
    }
}

/* Like Hadoop, it supplies a port that is left out. */
static void take_address(struct import *import, struct hadoop_value value, int port,
                         address_array *out)
{
    if (value.text != NULL && !value_has_port(value.text)) {
        value.text = arena_format(&import->conf.arena, "%s:%d", value.text, port);
    }
    take(import, value, value_add_address, out);
    for (size_t i = 0; i < out->count; i++) {
        struct address *address = &out->items[i];
        if (strcmp(address->host, "0.0.0.0") == 0) {
            *address = (struct address){"127.0.0.1", address->port};
        }
    }
}

/* Only the port: the stock proxy listens on every address, which is more than AMs need. */
static void take_ipc_port(struct import *import)
{
    uint16_t *port = &import->settings->ipc_listen.port;
    address_array addresses = {0};
    take_address(import, get(import, NM "amrmproxy.address"), *port, &addresses);
    if (addresses.count > 0) {
        *port = addresses.items[0].port;
    }
}

/* Other nodes reach the daemon wherever they reach its NodeManager. */
static void take_peer_host(struct import *import)
{
    struct hadoop_value value =
        get_first(import, (const char *[]){NM "bind-host", NM "address", NM "hostname", NULL});
    char *host = arena_string(&import->conf.arena, value.text ?: "0.0.0.0");
    bool is_bare_ipv6 = host[0] != '[' && strchr(host, ':') != strrchr(host, ':');
    if (!is_bare_ipv6 && value_has_port(host)) {
        *strrchr(host, ':') = '\0';
    }
    value.text = arena_format(&import->conf.arena, is_bare_ipv6 ? "[%s]:%d" : "%s:%d",
                              host[0] != '\0' ? host : "0.0.0.0", PEER_PORT);
    take(import, value, value_address_or_off, &import->settings->peer_listen);
}

/* `id` is NULL without high availability. */
static struct hadoop_value get_rm_address(struct import *import, const char *key, const char *id)
{
    if (id == NULL) {
        return get(import, key);
    }
    struct arena *arena = &import->conf.arena;
    const char *own_key = arena_format(arena, "%s.%s", key, id);
    struct hadoop_value value = get_first(
        import, (const char *[]){own_key, arena_format(arena, RM "hostname.%s", id), NULL});
    if (value.text == NULL) {
        REFUSE(import, &value, "RM \"%.100s\" needs it, or %.200s", id, own_key);
    }
    return value;
}

static bool is_own_listener(const struct address *address, const struct address *listener)
{
    return address->port == listener->port &&
           (strcmp(address->host, listener->host) == 0 || strcmp(address->host, "127.0.0.1") == 0 ||
            strcasecmp(address->host, "localhost") == 0);
}

static void take_rm(struct import *import, const char *id, struct subcluster_settings *member)
{
    address_array *schedulers = &member->scheduler_address;
    struct hadoop_value scheduler = get_rm_address(import, RM "scheduler.address", id);
    take_address(import, scheduler, RM_SCHEDULER_PORT, schedulers);
    take_address(import, get_rm_address(import, RM "address", id), RM_CLIENT_PORT,
                 &member->client_address);
    if (schedulers->count > 0 &&
        is_own_listener(&schedulers->items[schedulers->count - 1], &import->settings->ipc_listen)) {
        REFUSE(import, &scheduler,
               "names this proxy and not the RM; list the subclusters in amrmproxy.conf");
    }
}

/* A cluster that is not federated is a federation of one. */
static void take_sole_member(struct import *import)
{
    struct settings *settings = import->settings;
    struct subcluster_settings *member = ARRAY_PUSH(&settings->arena, settings->subclusters);
    member->id = settings->home;
    if (!is_true(import, get(import, RM "ha.enabled"))) {
        take_rm(import, NULL, member);
        return;
    }
    struct hadoop_value value = get(import, RM "ha.rm-ids");
    string_array ids = split(import, value.text);
    if (ids.count == 0 || ids.count > MAX_RMS) {
        REFUSE(import, &value, "high availability needs 1 to %d ids", MAX_RMS);
    }
    for (size_t i = 0; i < ids.count && !import->failed; i++) {
        take_rm(import, ids.items[i], member);
    }
}

/* The daemon may have no other use for these addresses, so one that is faulty is left out. No AM
 * could call it either. */
static void take_own_scheduler(struct import *import, const char *id)
{
    address_array found = {0};
    if (import->failed) {
        return;
    }
    take_address(import, get_rm_address(import, RM "scheduler.address", id), RM_SCHEDULER_PORT,
                 &found);
    if (!import->failed) {
        ARRAY_EXTEND(&import->settings->arena, import->settings->own_schedulers, found);
    }
    import->failed = false;
}

static void take_containers_user(struct import *import)
{
    const char *executor = get(import, "yarn.nodemanager.container-executor.class").text ?: "";
    if (strstr(executor, "LinuxContainerExecutor") == NULL ||
        strcasecmp(get(import, "hadoop.security.authentication").text ?: "simple", "simple") != 0 ||
        strcasecmp(get(import, NONSECURE "limit-users").text ?: "true", "false") == 0) {
        return;
    }
    import->settings->containers_user = arena_string(
        &import->settings->arena, get(import, NONSECURE "local-user").text ?: "nobody");
}

static void take_redirect(struct import *import)
{
    struct settings *settings = import->settings;
    string_array ids = split(import, get(import, RM "ha.rm-ids").text);
    if (get(import, RM "scheduler.address").written || get(import, RM "hostname").written) {
        take_own_scheduler(import, NULL);
    }
    for (size_t i = 0; i < ids.count; i++) {
        take_own_scheduler(import, ids.items[i]);
    }
    string_array classes = split(import, get(import, LISTENER_PROPERTY).text);
    for (size_t i = 0; i < classes.count; i++) {
        settings->listener_named |= strcmp(classes.items[i], LISTENER_CLASS) == 0;
    }
    take(import, get(import, "amrmproxy.redirect.file"), value_path, &settings->redirect_file);
    take_containers_user(import);
}

/* No message may quote the value, which holds a password. */
static void take_zookeeper_auth(struct import *import, struct zookeeper_settings *zookeeper)
{
    bool failed_before = import->failed;
    struct hadoop_value value = get_renamed(import, "hadoop.zk.auth", RM "zk-auth");
    if (import->failed && !failed_before) {
        error_set(import->context.error,
                  "%s: cannot read hadoop.zk.auth; name an auth_file in amrmproxy.conf",
                  import->conf.folder);
    }
    if (value.text == NULL) {
        return;
    }
    if (value.text[0] == '@') {
        value.text++;
        take(import, value, value_path, &zookeeper->auth_file);
    } else if (strncmp(value.text, "digest:", strlen("digest:")) != 0 ||
               split(import, value.text).count > 1) {
        REFUSE(import, &value, "only one digest:user:password is supported" USE_FILE_STORE);
    } else {
        take(import, value, value_name, &zookeeper->auth);
    }
}

static void refuse_other_stores(struct import *import)
{
    struct hadoop_value store = get(import, FEDERATION "state-store.class");
    if (!import->written->zookeeper && store.text != NULL &&
        strcmp(store.text, SERVER "federation.store.impl.ZookeeperFederationStateStore") != 0) {
        REFUSE(import, &store,
               "%.200s is not supported, only Hadoop's ZooKeeper and SQL stores" USE_FILE_STORE,
               store.text);
    }
}

/* Only Hadoop's daemons may be able to read a file that the key names. The ACL then stays unknown.
 */
static void take_zookeeper_acl(struct import *import, struct zookeeper_acl *acl)
{
    struct hadoop_value value = get_renamed(import, "hadoop.zk.acl", RM "zk-acl");
    char *loaded = NULL;
    if (value.text == NULL) {
        value.text = "world:anyone:rwcda";
    } else if (value.text[0] == '@') {
        const char *path = NULL;
        value.text = text_file_trim(arena_string(&import->conf.arena, value.text + 1));
        take(import, value, value_path, &path);
        value.text = loaded = path != NULL ? text_file_load(path, MIB, &(struct error){0}) : NULL;
    }
    take(import, value, value_acl, acl);
    free(loaded);
}

/* Hadoop logs in by these keys only if both are set. Otherwise it takes a JAAS file that only its
 * JVM knows, and the ACL is the one sign of SASL. */
static void take_zookeeper_sasl(struct import *import, struct zookeeper_settings *zookeeper)
{
    struct hadoop_value principal = get(import, "hadoop.zk.kerberos.principal");
    struct hadoop_value keytab = get(import, "hadoop.zk.kerberos.keytab");
    if (principal.text != NULL && keytab.text != NULL && zookeeper->login.principal == NULL) {
        take(import, principal, value_name, &zookeeper->login.principal);
        if (zookeeper->login.keytab == NULL) {
            take(import, keytab, value_path, &zookeeper->login.keytab);
        }
    }
    if (zookeeper->server_principal.count == 0) {
        take(import, get(import, "hadoop.zk.server.principal"), value_add_service,
             &zookeeper->server_principal);
    }
    if (!zookeeper->acl.known) {
        take_zookeeper_acl(import, &zookeeper->acl);
    }
}

/* The servers that the federation store shares with the RMs, and whose port may thus need TLS. */
static struct hadoop_value get_shared_ensemble(struct import *import)
{
    static const char *const tls_keys[] = {"hadoop.zk.ssl.enabled", RM "zk-client-ssl.enabled"};
    for (size_t i = 0; i < COUNT_OF(tls_keys); i++) {
        struct hadoop_value tls = get(import, tls_keys[i]);
        if (is_true(import, tls)) {
            REFUSE(import, &tls,
                   "the daemon reaches ZooKeeper with TLS only through a tunnel, which "
                   "zookeeper.address in amrmproxy.conf must name" USE_FILE_STORE);
        }
    }
    struct hadoop_value common = get(import, "hadoop.zk.address");
    struct hadoop_value address = get_renamed(import, "hadoop.zk.address", RM "zk-address");
    if (address.text == NULL) {
        REFUSE(import, &address, "the ZooKeeper store needs it");
    } else if (common.text != NULL && strcmp(common.text, address.text) != 0) {
        REFUSE(import, &address,
               "Hadoop 3.4 keeps the federation store here, and 3.5 at hadoop.zk.address; say "
               "which holds with zookeeper.address in amrmproxy.conf");
    }
    return address;
}

static void take_zookeeper(struct import *import)
{
    struct zookeeper_settings *zookeeper = &import->settings->zookeeper;
    if (zookeeper->auth_file == NULL) {
        take_zookeeper_auth(import, zookeeper);
    }
    if (zookeeper_sasl_is_possible(zookeeper)) {
        take_zookeeper_sasl(import, zookeeper);
    }
    if (zookeeper->address == NULL) {
        refuse_other_stores(import);
        struct hadoop_value address = get(import, FEDERATION "state-store.zk.address");
        if (address.text == NULL) {
            address = get_shared_ensemble(import);
        }
        take(import, address, value_ensemble, &zookeeper->address);
    }
    if (!import->written->zookeeper_root) {
        zookeeper->root = DEFAULT_ZOOKEEPER_ROOT;
        take(import, get(import, FEDERATION "zk-state-store.parent-path"), value_znode,
             &zookeeper->root);
    }
}

/* With the file store, the operator has already moved away from such a class. */
static void refuse_class(struct import *import, const struct hadoop_value *value, const char *name)
{
    if (!import->file_store) {
        REFUSE(import, value, "%.200s is a custom Java class, which cannot run here" USE_FILE_STORE,
               name);
    }
}

static void check_interceptors(struct import *import)
{
    struct hadoop_value value = get(import, NM "amrmproxy.interceptor-class.pipeline");
    string_array classes = split(import, value.text);
    for (size_t i = 0; i < classes.count; i++) {
        if (strncmp(classes.items[i], SERVER "nodemanager.", strlen(SERVER "nodemanager.")) != 0) {
            refuse_class(import, &value, classes.items[i]);
        }
    }
}

static void take_machine_list(struct import *import)
{
    struct hadoop_value resolver = get(import, FEDERATION "subcluster-resolver.class");
    if (resolver.text != NULL &&
        strcmp(resolver.text, SERVER "federation.resolver.DefaultSubClusterResolverImpl") != 0) {
        refuse_class(import, &resolver, resolver.text);
    } else {
        take(import, get(import, FEDERATION "machine-list"), value_path,
             &import->settings->machine_list);
    }
}

static void take_policy(struct import *import)
{
    struct hadoop_value manager = get(import, FEDERATION "policy-manager");
    struct hadoop_value params = get(import, FEDERATION "policy-manager-params");
    if (import->failed || manager.text == NULL || (!manager.written && !import->federated)) {
        return;
    }
    enum policy_kind kind;
    if (!hadoop_weights_kind_of_manager(manager.text, &kind, import->context.error)) {
        refuse_class(import, &manager, manager.text);
        return;
    }
    import->settings->policy_manager = arena_string(&import->settings->arena, manager.text);
    import->settings->policy_manager_params =
        arena_string(&import->settings->arena, params.text ?: "");
    if (kind == POLICY_LOCALITY_MULTICAST && params.text == NULL) {
        return; /* our own default is that policy, with equal weights */
    }
    struct hadoop_record record = {manager.text, bytes_of_string(params.text ? params.text : "")};
    json_t *policy = hadoop_weights_to_policy(&record, params.place, import->context.error);
    import->failed = policy == NULL;
    if (policy != NULL) {
        char *text = json_dumps(policy, JSON_COMPACT);
        import->settings->default_policy = arena_string(&import->settings->arena, text);
        free(text);
        json_decref(policy);
    }
}

static void take_federation(struct import *import)
{
    struct settings *settings = import->settings;
    check_interceptors(import);
    take_policy(import);
    if (settings->machine_list == NULL) {
        take_machine_list(import);
    }
    if (!import->written->allocate_budget) {
        take_milliseconds(import, get(import, FEDERATION "amrmproxy.hb.maximum.wait.ms"),
                          value_duration, &settings->allocate_budget_ms);
    }
    if (!import->written->rm_timeout) {
        struct hadoop_value timeout = get(import, FEDERATION "amrmproxy.subcluster.timeout.ms");
        if (timeout.written || import->federated) {
            take_milliseconds(import, timeout, value_timeout, &settings->rm_timeout_ms);
        }
    }
}

static bool wants_kerberos(struct import *import)
{
    struct hadoop_value value = get(import, "hadoop.security.authentication");
    if (value.text == NULL || strcasecmp(value.text, "simple") == 0) {
        return false;
    }
    if (strcasecmp(value.text, "kerberos") != 0) {
        REFUSE(import, &value, "\"%.100s\" is neither simple nor kerberos", value.text);
    }
    return true;
}

static void take_for_kerberos(struct import *import, struct hadoop_value value, const char *setting,
                              value_parser *parse, void *out)
{
    if (value.text == NULL) {
        REFUSE(import, &value, "Kerberos needs it, or else kerberos.%s in amrmproxy.conf", setting);
    }
    take(import, value, parse, out);
}

static void take_kerberos(struct import *import)
{
    struct kerberos_settings *kerberos = &import->settings->kerberos;
    if (kerberos->principal == NULL) {
        take_for_kerberos(import, get(import, NM "principal"), "principal", value_name,
                          &kerberos->principal);
    }
    if (kerberos->keytab == NULL) {
        kerberos->keytab = "/etc/krb5.keytab";
        take(import, get(import, NM "keytab"), value_path, &kerberos->keytab);
    }
    if (kerberos->rm_principal.count == 0) {
        const char *const keys[] = {RM "principal.pattern", RM "principal", NULL};
        take_for_kerberos(import, get_first(import, keys), "rm_principal", value_add_principal,
                          &kerberos->rm_principal);
    }
}

/* Hadoop 3.5 can prove tokens by another mechanism. Its variable overrides its key. */
static void check_token_mechanism(struct import *import)
{
    static const char variable[] = "HADOOP_SASL_MECHANISM";
    struct hadoop_value value = {.text = getenv(variable), .place = variable};
    if (value.text == NULL) {
        value = get(import, "hadoop.security.sasl.mechanism");
    }
    if (value.text != NULL && strcmp(value.text, DIGEST_MECHANISM) != 0) {
        REFUSE(import, &value,
               "\"%.100s\" is not supported; AMs and RMs must prove tokens by " DIGEST_MECHANISM,
               value.text);
    }
}

static void take_security(struct import *import)
{
    check_token_mechanism(import);
    /* A resolver chooses a level for each connection, by rules that only Java can read. */
    if (!import->written->rpc_protection &&
        get(import, "hadoop.security.saslproperties.resolver.class").text == NULL) {
        take(import, get(import, "hadoop.rpc.protection"), value_protections,
             &import->settings->rpc_protection);
    }
    if (import->written->kerberos || wants_kerberos(import)) {
        take_kerberos(import);
    }
}

static bool uses_sql(struct import *import)
{
    if (import->written->sql || import->written->zookeeper || !import->federated) {
        return import->written->sql;
    }
    return strcmp(get(import, FEDERATION "state-store.class").text ?: "",
                  SERVER "federation.store.impl.SQLFederationStateStore") == 0;
}

static void take_all(struct import *import)
{
    struct settings *settings = import->settings;
    import->federated = is_true(import, get(import, FEDERATION "enabled"));
    settings->stock_proxy_enabled =
        is_true(import, get(import, NM "amrmproxy.enabled")) ||
        is_true(import, get(import, NM "distributed-scheduling.enabled"));
    if (settings->home == NULL) {
        take_home(import);
    }
    if (settings->local_dirs.count == 0) {
        take_local_dirs(import);
    }
    if (!import->written->ipc_listen) {
        take_ipc_port(import);
    }
    if (!import->written->peer_listen) {
        take_peer_host(import);
    }
    const char *expiry = get(import, "yarn.am.liveness-monitor.expiry-interval-ms").text;
    settings->am_expiry_ms = expiry != NULL ? strtoll(expiry, NULL, 10) : 0;
    expiry = get(import, "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms").text;
    settings->container_expiry_ms = expiry != NULL ? strtoll(expiry, NULL, 10) : 0;
    take_security(import);
    take_redirect(import);
    if (import->file_store) {
        take_federation(import);
    } else if (uses_sql(import)) {
        import->failed = import->failed ||
                         !sql_settings_from_hadoop(settings, &import->conf, import->context.error);
        take_federation(import);
    } else if (import->federated || import->written->zookeeper) {
        take_zookeeper(import);
        take_federation(import);
    } else {
        take_sole_member(import);
    }
}

bool hadoop_settings_fill(struct settings *settings, const struct written_settings *written,
                          struct error *error)
{
    struct import import = {
        .settings = settings,
        .written = written,
        .context = {&settings->arena, settings->hadoop_conf_dir, error},
        .file_store = settings->subclusters.count > 0 && !written->zookeeper && !written->sql,
    };
    import.failed = !hadoop_conf_load(&import.conf, settings->hadoop_conf_dir, error);
    take_all(&import);
    hadoop_conf_free(&import.conf);
    return !import.failed;
}
