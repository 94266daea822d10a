/* Settings that are taken from core-site.xml and yarn-site.xml. */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/ipc/mechanism.h"
#include "proxy/config/settings/settings.h"
#include "proxy/daemon/reload.h"
#include "tests/unit/check.h"

#define SET(key, value) "<property><name>" key "</name><value>" value "</value></property>\n"
#define XML(body)                                                                                  \
    "<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\n" body "</configuration>"
#define RM "yarn.resourcemanager."
#define DIRS "yarn.nodemanager.local-dirs"
#define FEDERATION "yarn.federation."
#define CLASSES "org.apache.hadoop.yarn.server.federation."
#define FEDERATED SET(FEDERATION "enabled", "True") SET(RM "cluster-id", "east")
#define ON_ZOOKEEPER                                                                               \
    FEDERATED SET(FEDERATION "state-store.class",                                                  \
                  CLASSES "store.impl.ZookeeperFederationStateStore")                              \
        SET("hadoop.zk.address", "a, b:2182")
#define SQL FEDERATION "state-store.sql."
#define ON_SQL(url)                                                                                \
    FEDERATED SET(FEDERATION "state-store.class", CLASSES "store.impl.SQLFederationStateStore")    \
        SET(SQL "url", url)
#define LISTED "subclusters=({id=\"east\"; scheduler_address=\"rm:1\"; client_address=\"rm:2\";});"

struct site {
    const char *yarn;
    const char *core;
    const char *other; /* other.xml */
    const char *conf;  /* what amrmproxy.conf has besides hadoop_conf_dir */
};

static const char *save(const char *folder, const char *name, const char *text)
{
    const char *path = arena_format(check_arena(), "%s/%s", folder, name);
    if (text != NULL) {
        FILE *file = fopen(path, "w");
        CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
    }
    return path;
}

static struct settings *try_load(struct site site, struct error *error)
{
    char folder[] = "/tmp/hadoop-conf-test-XXXXXX";
    CHECK(mkdtemp(folder) != NULL);
    const char *conf =
        arena_format(check_arena(), "hadoop_conf_dir = \".\";\n%s", site.conf ? site.conf : "");
    const char *paths[] = {
        save(folder, "amrmproxy.conf", conf),
        save(folder, "yarn-site.xml", site.yarn),
        save(folder, "core-site.xml", site.core),
        save(folder, "other.xml", site.other),
    };
    struct settings *settings = settings_load(paths[0], error);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        unlink(paths[i]);
    }
    rmdir(folder);
    return settings;
}

static struct settings *load(struct site site)
{
    struct error error;
    struct settings *settings = try_load(site, &error);
    if (settings == NULL) {
        FAIL("%s", error.message);
    }
    return settings;
}

static void check_refused(struct site site, const char *message)
{
    struct error error;
    CHECK(try_load(site, &error) == NULL);
    CHECK_CONTAINS(error.message, message);
    CHECK(strstr(error.message, "hunter2") == NULL);
}

static void check_folder(struct site site, const char *expected)
{
    struct settings *settings = load(site);
    CHECK_STRING(settings->local_dirs.items[0], expected);
    settings_destroy(settings);
}

#define CHECK_ADDRESS(address, expected) CHECK_STRING(address_format(&(address)).text, expected)

TEST(a_plain_cluster_is_a_federation_of_one_with_hadoops_defaults)
{
    struct settings *settings = load((struct site){.yarn = XML(SET(RM "hostname", "rm"))});
    CHECK_STRING(settings->home, "default");
    CHECK_INT(settings->subclusters.count, 1);
    CHECK_ADDRESS(settings->subclusters.items[0].scheduler_address.items[0], "rm:8030");
    CHECK_ADDRESS(settings->subclusters.items[0].client_address.items[0], "rm:8032");
    CHECK_STRING(
        settings->local_dirs.items[0],
        arena_format(check_arena(), "/tmp/hadoop-%s/nm-local-dir", getpwuid(geteuid())->pw_name));
    CHECK_STRING(settings->zookeeper.address, NULL);
    CHECK_STRING(settings->default_policy, NULL);
    settings_destroy(settings);
}

#define SECURED SET("hadoop.security.authentication", "Kerberos")
#define PRINCIPALS SET("yarn.nodemanager.principal", "nm/_HOST") SET(RM "principal", "rm/_HOST")

TEST(a_secured_cluster_gives_its_login_and_protection)
{
    struct site site = {.yarn = XML(PRINCIPALS SET(RM "principal.pattern", "rm/*")),
                        .core = XML(SECURED SET("hadoop.rpc.protection", "PRIVACY, integrity"))};
    struct settings *settings = load(site);
    CHECK_STRING(settings->kerberos.principal, "nm/_HOST");
    CHECK_STRING(settings->kerberos.keytab, "/etc/krb5.keytab");
    CHECK_STRING(settings->kerberos.rm_principal.items[0], "rm/*");
    CHECK_INT(settings->rpc_protection, PROTECTION_INTEGRITY | PROTECTION_PRIVACY);
    settings_destroy(settings);

    settings = load((struct site){.yarn = XML(PRINCIPALS)});
    CHECK_STRING(settings->kerberos.principal, NULL);
    CHECK_INT(settings->rpc_protection, PROTECTION_ANY);
    settings_destroy(settings);
}

TEST(the_am_expiry_is_read)
{
    struct settings *settings = load(
        (struct site){.yarn = XML(SET("yarn.am.liveness-monitor.expiry-interval-ms", " 20000 "))});
    CHECK_INT(settings->am_expiry_ms, 20000);
    settings_destroy(settings);
}

TEST(the_container_expiry_is_read)
{
    struct settings *settings = load(
        (struct site){.yarn = XML(SET(RM "rm.container-allocation.expiry-interval-ms", "90000"))});
    CHECK_INT(settings->container_expiry_ms, 90000);
    settings_destroy(settings);
}

TEST(incomplete_or_misspelt_security_is_refused)
{
    check_refused((struct site){.yarn = XML(SECURED)}, "nodemanager.principal (not set)");
    check_refused((struct site){.yarn = XML(SET("hadoop.rpc.protection", "private"))},
                  "\"private\" is not authentication");
    check_refused((struct site){.yarn = XML(SET("hadoop.security.authentication", "ldap"))},
                  "neither simple nor kerberos");
}

TEST(each_rm_of_a_pair_has_its_own_address_or_host_name)
{
    struct settings *settings =
        load((struct site){.yarn = XML(SET(RM "ha.enabled", "true") SET(RM "ha.rm-ids", "rm1, rm2")
                                           SET(RM "hostname.rm1", "a") SET(RM "hostname.rm2", "b")
                                               SET(RM "address.rm2", "c:9"))});
    const struct subcluster_settings *member = &settings->subclusters.items[0];
    CHECK_INT(member->client_address.count, 2);
    CHECK_ADDRESS(member->client_address.items[0], "a:8032");
    CHECK_ADDRESS(member->client_address.items[1], "c:9");
    CHECK_ADDRESS(member->scheduler_address.items[1], "b:8030");
    settings_destroy(settings);
}

static const char federation[] =
    XML(ON_ZOOKEEPER SET(DIRS, "file:///a,\n /b") SET("hadoop.zk.auth", "digest:u:p")
            SET("yarn.nodemanager.amrmproxy.enabled", "true")
                SET("yarn.nodemanager.amrmproxy.address", "0.0.0.0:9049")
                    SET(FEDERATION "zk-state-store.parent-path", "/f/")
                        SET(FEDERATION "machine-list", "/m")
                            SET(FEDERATION "amrmproxy.hb.maximum.wait.ms", "200")
                                SET(FEDERATION "amrmproxy.subcluster.timeout.ms", "7000")
                                    SET(FEDERATION "policy-manager",
                                        CLASSES "policies.manager.WeightedLocalityPolicyManager")
                                        SET(FEDERATION "policy-manager-params",
                                            "{\"amrmPolicyWeights\":{\"east\":0.25}}"));

TEST(other_daemons_call_where_the_node_manager_listens)
{
    static const struct {
        struct site site;
        const char *expected;
    } cases[] = {
        {{.yarn = XML("")}, "0.0.0.0:8150"},
        {{.yarn = XML(SET("yarn.nodemanager.hostname", "node7"))}, "node7:8150"},
        {{.yarn = XML(SET("yarn.nodemanager.address", "${yarn.nodemanager.hostname}:45454"))},
         "0.0.0.0:8150"},
        {{.yarn = XML(SET("yarn.nodemanager.address", "[fd00::7]:0"))}, "[fd00::7]:8150"},
        {{.yarn = XML(SET("yarn.nodemanager.bind-host", "::")
                          SET("yarn.nodemanager.address", "node7:0"))},
         "[::]:8150"},
        {{.yarn = XML(""), .conf = "peer_listen = \"node7:9\";"}, "node7:9"},
        {{.yarn = XML(""), .conf = "peer_listen = \"Off\";"}, ":0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings = load(cases[i].site);
        CHECK_STRING(address_format(&settings->peer_listen).text, cases[i].expected);
        settings_destroy(settings);
    }
}

TEST(distributed_scheduling_turns_hadoops_own_proxy_on)
{
    struct settings *settings = load(
        (struct site){.yarn = XML(SET("yarn.nodemanager.distributed-scheduling.enabled", "true"))});
    CHECK(settings->stock_proxy_enabled);
    settings_destroy(settings);
}

TEST(a_federation_gives_its_store_policy_and_timeouts)
{
    struct settings *settings = load((struct site){.yarn = federation});
    CHECK_STRING(settings->home, "east");
    CHECK_STRING(settings->local_dirs.items[0], "/a");
    CHECK_STRING(settings->local_dirs.items[1], "/b");
    CHECK_ADDRESS(settings->ipc_listen, "127.0.0.1:9049");
    CHECK(settings->stock_proxy_enabled);
    CHECK_STRING(settings->zookeeper.address, "a:2181,b:2182");
    CHECK_STRING(settings->zookeeper.root, "/f");
    CHECK_STRING(settings->zookeeper.auth, "digest:u:p");
    CHECK_STRING(settings->machine_list, "/m");
    CHECK_INT(settings->allocate_budget_ms, 200);
    CHECK_INT(settings->rm_timeout_ms, 7000);
    CHECK_CONTAINS(settings->default_policy, "\"east\":0.25");
    settings_destroy(settings);
}

TEST(a_federation_has_hadoops_defaults)
{
    struct settings *settings =
        load((struct site){.yarn = XML(ON_ZOOKEEPER SET(RM "zk-auth", "@/auth"))});
    CHECK_STRING(settings->zookeeper.root, "/federationstore");
    CHECK_STRING(settings->zookeeper.auth_file, "/auth");
    CHECK_CONTAINS(settings->default_policy, "broadcast");
    CHECK_INT(settings->rm_timeout_ms, 60000);
    settings_destroy(settings);
}

TEST(a_path_after_the_zookeeper_servers_goes_before_the_root)
{
    static const char *const cases[][2] = {
        {XML(ON_ZOOKEEPER SET("hadoop.zk.address", "a,b:2182/yarn/x")), "/yarn/x/federationstore"},
        {XML(ON_ZOOKEEPER SET("hadoop.zk.address", "a,b:2182/")), "/federationstore"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings = load((struct site){.yarn = cases[i][0]});
        CHECK_STRING(settings->zookeeper.address, "a:2181,b:2182");
        CHECK_STRING(settings->zookeeper.root, cases[i][1]);
        settings_destroy(settings);
    }
    check_refused((struct site){.yarn = XML(ON_ZOOKEEPER SET("hadoop.zk.address", "a/x//y"))},
                  "\"/x//y\" is not a path");
}

TEST(of_a_zookeeper_keys_two_names_the_later_holds_unless_the_earlier_is_final)
{
    static const char *const cases[][2] = {
        {XML(SET("hadoop.zk.auth", "digest:core:p")), "digest:yarn:p"},
        {XML("<property><name>hadoop.zk.auth</name><value>digest:core:p</value>"
             "<final>true</final></property>"),
         "digest:core:p"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings = load((struct site){
            .core = cases[i][0], .yarn = XML(ON_ZOOKEEPER SET(RM "zk-auth", "digest:yarn:p"))});
        CHECK_STRING(settings->zookeeper.auth, cases[i][1]);
        settings_destroy(settings);
    }
}

TEST(two_zookeeper_addresses_that_hadoops_versions_read_differently_are_refused)
{
    check_refused((struct site){.yarn = XML(ON_ZOOKEEPER SET(RM "zk-address", "c"))},
                  "yarn.resourcemanager.zk-address: Hadoop 3.4 keeps");

    struct settings *settings =
        load((struct site){.core = XML(SET(RM "zk-address", "c")), .yarn = XML(ON_ZOOKEEPER)});
    CHECK_STRING(settings->zookeeper.address, "a:2181,b:2182");
    settings_destroy(settings);
}

TEST(the_rms_tls_does_not_concern_a_federation_store_with_servers_of_its_own)
{
    struct settings *settings =
        load((struct site){.yarn = XML(ON_ZOOKEEPER SET("hadoop.zk.ssl.enabled", "true")
                                           SET(FEDERATION "state-store.zk.address", "c"))});
    CHECK_STRING(settings->zookeeper.address, "c:2181");
    settings_destroy(settings);
}

TEST(the_nodes_own_settings_win_over_hadoops)
{
    struct settings *settings = load((struct site){
        .yarn = federation,
        .conf = "home=\"west\"; local_dirs=\"/own\"; rm_timeout=\"10s\"; allocate_budget=\"50ms\";"
                "machine_list=\"/n\"; ipc_listen=\"127.0.0.1:8049\";"
                "zookeeper={root=\"/own\"; auth_file=\"/auth\";};"});
    CHECK_STRING(settings->home, "west");
    CHECK_INT(settings->local_dirs.count, 1);
    CHECK_INT(settings->rm_timeout_ms, 10000);
    CHECK_INT(settings->allocate_budget_ms, 50);
    CHECK_INT(settings->ipc_listen.port, 8049);
    CHECK_STRING(settings->machine_list, "/n");
    CHECK_STRING(settings->zookeeper.address, "a:2181,b:2182");
    CHECK_STRING(settings->zookeeper.root, "/own");
    CHECK_STRING(settings->zookeeper.auth, NULL);
    settings_destroy(settings);
}

TEST(what_cannot_run_here_is_refused_unless_the_file_store_is_chosen)
{
    static const char *const sites[][2] = {
        {XML(FEDERATED), "MemoryFederationStateStore is not supported"},
        {XML(FEDERATED SET(FEDERATION "state-store.class", "a.Store")),
         "yarn-site.xml:4: yarn.federation.state-store.class"},
        {XML(ON_SQL("jdbc:sqlserver://db;password=hunter2")),
         "yarn-site.xml:5: " SQL "url: jdbc:sqlserver is not supported"},
        {XML(ON_ZOOKEEPER SET("hadoop.zk.ssl.enabled", "true")), "TLS"},
        {XML(ON_ZOOKEEPER SET("hadoop.zk.auth", "other:hunter2")), "only one digest"},
        {XML(ON_ZOOKEEPER SET(FEDERATION "policy-manager", "a.Mine")), "a.Mine is a custom"},
        {XML(ON_ZOOKEEPER SET(FEDERATION "subcluster-resolver.class", "a.R")), "a.R is a custom"},
        {XML(ON_ZOOKEEPER SET("yarn.nodemanager.amrmproxy.interceptor-class.pipeline", "a.I")),
         "a.I is a custom"},
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        check_refused((struct site){.yarn = sites[i][0]}, sites[i][1]);
        check_refused((struct site){.yarn = sites[i][0]}, "file store");
        struct settings *settings = load((struct site){.yarn = sites[i][0], .conf = LISTED});
        CHECK_STRING(settings->zookeeper.address, NULL);
        settings_destroy(settings);
    }
}

TEST(the_sql_stores_login_comes_from_our_file_then_hadoops_keys_then_the_url)
{
    const char *yarn =
        XML(ON_SQL("jdbc:mysql://db/f?user=u&amp;password=p") SET(SQL "username", "yarn"));
    struct settings *settings = load((struct site){.yarn = yarn});
    CHECK_STRING(settings_federation_store(settings), "f at db:3306");
    CHECK_STRING(settings->sql.user, "yarn");
    CHECK_STRING(settings->sql.password, "p");
    settings_destroy(settings);

    settings =
        load((struct site){.yarn = yarn, .conf = "sql = { user = \"own\"; ca_file = \"/ca\"; };"});
    CHECK_STRING(settings->sql.user, "own");
    CHECK(settings->sql.parsed.tls == JDBC_TLS_VERIFIED);
    settings_destroy(settings);
}

TEST(a_url_of_ours_is_read_as_hadoops_driver_would_read_it)
{
    struct settings *settings =
        load((struct site){.yarn = XML(ON_SQL("jdbc:mysql://db/f?useSSL=true") SET(
                               SQL "jdbc-class", "org.mariadb.jdbc.MariaDbDataSource")),
                           .conf = "sql = { url = \"jdbc:mysql://other/f?useSSL=true\"; };"});
    CHECK_STRING(settings_federation_store(settings), "f at other:3306");
    CHECK(settings->sql.parsed.tls == JDBC_TLS_VERIFIED);
    settings_destroy(settings);
}

TEST(a_password_in_any_url_or_in_hadoops_key_is_public)
{
    const char *own_url = "sql = { url = \"jdbc:mysql://db/f\"; password_file = \"p\"; };";
    const char *only_file = "sql = { password_file = \"p\"; };";
    const struct site sites[] = {
        {XML(ON_SQL("jdbc:mysql://db/f?password=hunter2")), .conf = own_url},
        {XML(ON_SQL("jdbc:mysql://db/f?password=hunter2") SET(SQL "password", "other")),
         .conf = only_file},
        {XML(ON_SQL("jdbc:mysql://db/f") SET(SQL "password", "other")),
         .conf = "sql = { url = \"jdbc:mysql://db/f?password=hunter2\"; password_file = \"p\"; };"},
        {XML(ON_SQL("jdbc:mysql://yarn:hunter%32@db/f")), .conf = own_url},
        {XML(ON_SQL("jdbc:mysql://${unknown}/f?password=hunter2")), .conf = own_url},
        {XML(ON_SQL("jdbc:mysql://db/f?password=${a}2") SET("a", "hunter")), .conf = own_url},
        {XML(ON_SQL("jdbc:mysql://db/f") SET(SQL "password", "other")),
         .core = XML(SET(SQL "password", "hunter2")), .conf = only_file},
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        struct settings *settings = load(sites[i]);
        CHECK(sql_settings_reveal(&settings->sql, "hunter2"));
        CHECK(!sql_settings_reveal(&settings->sql, "hunter3"));
        settings_destroy(settings);
    }
}

TEST(what_hadoops_keys_add_to_a_url_of_ours_takes_a_restart_to_change)
{
    const char *conf = "sql = { url = \"jdbc:mysql://db/f?useSSL=true\"; };";
    static const char *const changes[][2] = {
        {XML(ON_SQL("jdbc:mysql://db/f") SET(SQL "jdbc-class", "com.mysql.jdbc.Driver")), "TLS"},
        {XML(ON_SQL("jdbc:mysql://db/f?password=p")), "Hadoop's URL"},
    };
    struct site site = {XML(ON_SQL("jdbc:mysql://db/f")), .conf = conf};
    struct settings *running = load(site);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        site.yarn = changes[i][0];
        struct settings *wanted = load(site);
        struct error error;
        CHECK(!reload_is_possible(running, wanted, &error));
        CHECK_CONTAINS(error.message, changes[i][1]);
        settings_destroy(wanted);
    }
    settings_destroy(running);
}

TEST(what_only_java_can_read_of_the_sql_store_needs_a_file_of_ours)
{
    static const char *const sites[][3] = {
        {XML(ON_SQL("jdbc:mysql://db/f")
                 SET("hadoop.security.credential.provider.path", "jceks://file/a")),
         "sql.password_file", "sql = { password_file = \"p\"; };"},
        {XML(ON_SQL("jdbc:mysql://db/f") SET(SQL "password", "hunter2${hunter2}")),
         "sql.password_file", "sql = { password_file = \"p\"; };"},
        {XML(ON_SQL("jdbc:mariadb://db/f?useSSL=true&amp;trustStore=/t.jks")), "sql.ca_file",
         "sql = { ca_file = \"ca\"; };"},
        {XML(ON_SQL("jdbc:mysql://db/f?clientCertificateKeyStoreUrl=file:/k.jks")),
         "sql.certificate", "sql = { certificate = \"c\"; private_key = \"k\"; };"},
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        check_refused((struct site){.yarn = sites[i][0]}, sites[i][1]);
        settings_destroy(load((struct site){.yarn = sites[i][0], .conf = sites[i][2]}));
    }
    check_refused((struct site){.yarn = sites[2][0], .conf = "sql = {}; zookeeper = {};"},
                  "exclude each other");
}

#define ZK_ACL(entries) SET("hadoop.zk.acl", entries)
#define ZK_LOGIN SET("hadoop.zk.kerberos.principal", "zk") SET("hadoop.zk.kerberos.keytab", "/k")
#define NM_LOGIN                                                                                   \
    XML(SET("hadoop.security.authentication", "kerberos") SET(RM "principal", "rm")                \
            SET("yarn.nodemanager.principal", "nm"))

TEST(zookeeper_gets_a_login_only_where_the_site_calls_for_sasl)
{
    static const struct {
        const char *yarn, *conf, *principal;
    } sites[] = {
        {XML(ON_ZOOKEEPER), NULL, NULL},
        {XML(ON_ZOOKEEPER ZK_ACL("sasl:yarn:cdrwa")), NULL, "nm"},
        {XML(ON_ZOOKEEPER ZK_ACL("auth::cdrwa")), NULL, "nm"},
        {XML(ON_ZOOKEEPER ZK_ACL("@other.xml")), NULL, "nm"},
        {XML(ON_ZOOKEEPER ZK_ACL("@missing")), NULL, NULL},
        {XML(ON_ZOOKEEPER ZK_LOGIN), NULL, "zk"},
        {XML(ON_ZOOKEEPER SET("hadoop.zk.kerberos.principal", "zk")), NULL, NULL},
        {XML(ON_ZOOKEEPER ZK_LOGIN ZK_ACL("sasl:yarn:cdrwa") SET("hadoop.zk.auth", "digest:a:b")),
         NULL, NULL},
        {XML(ON_ZOOKEEPER ZK_LOGIN), "zookeeper={sasl=\"off\";};", NULL},
        {XML(ON_ZOOKEEPER), "zookeeper={sasl=\"on\";};", "nm"},
        {XML(ON_ZOOKEEPER ZK_LOGIN), "zookeeper={principal=\"own\";};", "own"},
        {XML(ON_ZOOKEEPER ZK_LOGIN), LISTED, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        struct settings *settings = load((struct site){.yarn = sites[i].yarn,
                                                       .core = NM_LOGIN,
                                                       .other = "sasl:yarn:cdrwa\n",
                                                       .conf = sites[i].conf});
        CHECK_STRING(settings->zookeeper.login.principal, sites[i].principal);
        settings_destroy(settings);
    }
}

TEST(only_sasl_identities_that_may_write_share_the_daemons_znodes)
{
    struct settings *settings =
        load((struct site){.yarn = XML(ON_ZOOKEEPER ZK_LOGIN ZK_ACL(
                               "sasl:alice:r, sasl:yarn/a@B:rw,,world:anyone:r,digest:u:h:rw"))});
    CHECK_INT(settings->zookeeper.acl.writers.count, 1);
    CHECK_STRING(settings->zookeeper.acl.writers.items[0], "yarn/a@B");
    CHECK(!settings->zookeeper.acl.anyone_writes);
    settings_destroy(settings);
}

TEST(sasl_settings_that_cannot_work_are_refused)
{
    check_refused((struct site){.yarn = XML(ON_ZOOKEEPER ZK_ACL("sasl:yarn:cdrwa"))},
                  "set zookeeper.principal");
    check_refused((struct site){.yarn = XML(ON_ZOOKEEPER ZK_ACL("sasl:yarn"))},
                  "scheme:id:permissions");
    check_refused((struct site){.yarn = XML(ON_ZOOKEEPER ZK_LOGIN),
                                .conf = "zookeeper={server_principal=[\"a\",\"b\",\"c\"];};"},
                  "has 3 for 2");
}

TEST(variables_come_from_other_keys_and_the_environment)
{
    setenv("CONF_TEST_FULL", "x", 1);
    setenv("CONF_TEST_EMPTY", "", 1);
    check_folder(
        (struct site){
            .core = XML(SET("a", "1") SET("b1", "/${a}") SET("unread", "${unread}")),
            .yarn = XML(SET(DIRS, "${b${a}}/${env.CONF_TEST_FULL:-n}/${env.CONF_TEST_EMPTY:-d}/"
                                  "${env.CONF_TEST_EMPTY-n}${env.CONF_TEST_NONE-${a}}"))},
        "/1/x/d/1");
}

TEST(the_last_value_holds_unless_an_earlier_one_is_final)
{
    const char *yarn = XML(SET(DIRS, "/late") SET(DIRS, ""));
    check_folder((struct site){.core = XML(SET(DIRS, "/early")), .yarn = yarn}, "/late");
    check_folder(
        (struct site){.core = XML("<property name='" DIRS "' value='/early' final='true'/>"),
                      .yarn = yarn},
        "/early");
}

TEST(a_fallback_stands_in_only_for_a_missing_include)
{
    const char *yarn = XML("<xi:include href='other.xml'><xi:fallback>" SET(
        DIRS, "/fallback") "</xi:fallback></xi:include>");
    check_folder((struct site){.yarn = yarn, .other = XML(SET(DIRS, "/included"))}, "/included");
    check_folder((struct site){.yarn = yarn}, "/fallback");
}

TEST(xml_reads_alike_however_it_is_saved)
{
    check_folder(
        (struct site){
            .yarn =
                "\xef\xbb\xbf<?xml version='1.0'?>\r\n<!-- c -->\r\n<Configuration><PROPERTY>\r\n"
                "<Value>\r\n <![CDATA[/a]]>&amp;b </Value><Name> " DIRS "\r\n</Name>"
                "<description>the <b>dirs</b></description></PROPERTY></Configuration>"},
        "/a&b");
}

TEST(xml_is_read_in_the_encoding_that_it_declares_and_may_have_a_doctype)
{
    static const char *const sites[][2] = {
        {"<?xml version='1.0' encoding='GBK'?>" XML(SET(DIRS, "/\xc5\xcc")), "/\u76d8"},
        {"<?xml version='1.0' encoding='windows-1252'?>" XML(SET(DIRS, "/\x80")), "/\u20ac"},
        {"<!DOCTYPE configuration>" XML(SET(DIRS, "/a")), "/a"},
        {"<!DOCTYPE configuration SYSTEM 'other.xml'>" XML(SET(DIRS, "/a")), "/a"},
        {XML(SET(DIRS "\u00a0", "\u00a0/a")), "/a"},
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        check_folder((struct site){.yarn = sites[i][0], .other = "not to be read"}, sites[i][1]);
    }
}

TEST(faults_are_refused_with_file_line_and_cause)
{
    static const char *const sites[][2] = {
        {NULL, "yarn-site.xml: cannot open it"},
        {XML("<property>\n</propery>"),
         "yarn-site.xml:3: bad XML: Opening and ending tag mismatch"},
        {"\n<!DOCTYPE c [<!ENTITY a 'b'>]>" XML(""), "yarn-site.xml:2: bad XML: a DOCTYPE may"},
        {"<!DOCTYPE c [<!ENTITY % a SYSTEM 'other.xml'> %a;]>" XML(""), ":1: bad XML: a DOCTYPE"},
        {"<!DOCTYPE c SYSTEM 'c.dtd'>" XML(SET(DIRS, "/&a;")), ":2: bad XML: Entity 'a' not"},
        {"<?xml version='1.0' encoding='none'?>" XML(""), ":1: bad XML: Unsupported encoding"},
        {XML("<!-- \xe9 -->"), ":2: bad XML: Input is not proper UTF-8"},
        {"", "yarn-site.xml:1: bad XML: "},
        {XML("<proprety/>"), ":2: <proprety> is none of"},
        {XML("<property><value>1</value></property>"), ":2: the property has a value but no"},
        {XML("<property><name>" DIRS "</name><vaule/></property>"), "has <vaule> but no <value>"},
        {XML("<xi:include href='none.xml'/>"), ":2: cannot include"},
        {XML("<xi:include href='ftp://127.0.0.1/a'/>"), ":2: an include needs an href"},
        {XML("<xi:include href='./yarn-site.xml'/>"), "makes a cycle"},
        {XML(SET(DIRS, "${none}")), ":2: " DIRS ": ${none} is not set"},
        {XML(SET(DIRS, "${a}") SET("a", "${" DIRS "}")), "refers to itself"},
        {XML(SET(DIRS, "relative")), "is not an absolute local path"},
        {XML(SET(FEDERATION "enabled", "yes")), "is neither true nor false"},
        {XML(SET(FEDERATION "enabled", "true")), "cluster-id (not set): a federation needs it"},
        {XML(SET(RM "ha.enabled", "true") SET(RM "ha.rm-ids", "a")), "hostname.a (not set)"},
        {XML(SET(RM "scheduler.address", "localhost:8049")), "names this proxy"},
        {XML(ON_ZOOKEEPER SET("hadoop.zk.auth", "digest:u:${hunter2}")), "cannot read hadoop.zk"},
    };
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        check_refused((struct site){.yarn = sites[i][0]}, sites[i][1]);
    }
}

static const char *repeat(const char *text, size_t count)
{
    size_t size = strlen(text);
    char *all = arena_alloc(check_arena(), count * size + 1, 1);
    for (size_t i = 0; i < count * size; i++) {
        all[i] = text[i % size];
    }
    return all;
}

TEST(xml_past_a_limit_is_refused)
{
    struct arena *arena = check_arena();
    check_refused((struct site){.yarn = repeat(" ", (4 << 20) + 1)}, "limit of 4 MiB");
    check_refused((struct site){.yarn = repeat("<configuration>", 300)}, "Excessive depth");
    check_refused((struct site){.yarn = arena_format(arena, XML("%s"),
                                                     repeat("<xi:include href='other.xml'/>", 256)),
                                .other = XML("")},
                  "limit of 256 files");
    const char *many = repeat("${a}", 2001);
    check_refused(
        (struct site){.yarn = arena_format(arena, XML(SET(DIRS, "%s") SET("a", "/")), many)},
        "more than 2000");
    check_refused((struct site){.yarn = arena_format(arena, XML(SET(DIRS, "%s") SET("a", "%s")),
                                                     many, repeat("x", 999))},
                  "more than 64 KiB");
}
