/* JDBC URLs, as sites write them for MySQL's driver and for MariaDB's. */
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/config/settings/jdbc_url.h"
#include "tests/unit/check.h"

static struct jdbc_url parse(const char *text, const char *driver)
{
    struct jdbc_url url;
    struct error error;
    if (!jdbc_url_parse(check_arena(), text, driver, &url, &error)) {
        FAIL("%s: %s", text, error.message);
    }
    return url;
}

TEST(a_jdbc_url_lists_its_servers_and_says_which_are_replicas)
{
    static const char *const cases[][2] = {
        {"jdbc:mysql://db/f", " db:3306"},
        {"JDBC:MySQL:///f", " localhost:3306"},
        {"jdbc:mysql://a:1, [::1],[::2]:3/f", " a:1 ([::1]:3306) ([::2]:3)"},
        {"jdbc:mysql://a,b/f?failOverReadOnly=false", " a:3306 b:3306"},
        {"jdbc:mysql:loadbalance://a,b/f", " a:3306 b:3306"},
        {"jdbc:mariadb://a,b/f", " a:3306 b:3306"},
        {"jdbc:mariadb:replication://a,b/f", " a:3306 (b:3306)"},
        {"jdbc:mariadb:replication://address=(type=slave)(host=::1),"
         "address=(host=b)(port=2)(type=master)/f",
         " ([::1]:3306) b:2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct jdbc_url url = parse(cases[i][0], NULL);
        const char *found = "";
        for (size_t n = 0; n < url.servers.count; n++) {
            const struct jdbc_server *server = &url.servers.items[n];
            found = arena_format(check_arena(), server->is_replica ? "%s (%s)" : "%s %s", found,
                                 address_format(&server->address).text);
        }
        CHECK_STRING(found, cases[i][1]);
        CHECK_STRING(url.database, "f");
    }
}

TEST(tls_follows_the_parameters_and_the_defaults_of_the_driver)
{
    static const struct {
        const char *parameters;
        enum jdbc_tls mysql, mariadb;
    } cases[] = {
        {"", JDBC_TLS_PREFERRED, JDBC_TLS_OFF},
        {"useSSL=false&requireSSL=true", JDBC_TLS_OFF, JDBC_TLS_OFF},
        {"useSsl=true", JDBC_TLS_PREFERRED, JDBC_TLS_VERIFIED},
        {"useSSL&requireSSL=true&trustServerCertificate", JDBC_TLS_REQUIRED, JDBC_TLS_REQUIRED},
        {"useSSL=true&verifyServerCertificate=true", JDBC_TLS_VERIFIED, JDBC_TLS_VERIFIED},
        {"useSSL=false&sslMode=VERIFY_CA", JDBC_TLS_VERIFIED, JDBC_TLS_VERIFIED},
        {"sslMode=disable&sslMode=trust", JDBC_TLS_REQUIRED, JDBC_TLS_REQUIRED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_format(check_arena(), "jdbc:mysql://db/f?%s", cases[i].parameters);
        CHECK(parse(text, "com.mysql.cj.jdbc.MysqlDataSource").tls == cases[i].mysql);
        CHECK(parse(text, "org.mariadb.jdbc.MariaDbDataSource").tls == cases[i].mariadb);
    }
}

TEST(mysqls_driver_5_1_verifies_the_server_once_it_is_told_to_use_tls)
{
    static const struct {
        const char *parameters;
        enum jdbc_tls tls;
    } cases[] = {
        {"", JDBC_TLS_PREFERRED},
        {"useSSL=false", JDBC_TLS_OFF},
        {"requireSSL=true", JDBC_TLS_REQUIRED},
        {"useSSL=true", JDBC_TLS_VERIFIED},
        {"useSSL=true&requireSSL=true", JDBC_TLS_VERIFIED},
        {"useSSL=true&verifyServerCertificate=false", JDBC_TLS_PREFERRED},
        {"useSSL=true&sslMode=DISABLED", JDBC_TLS_VERIFIED},
        {"sslMode=VERIFY_CA", JDBC_TLS_VERIFIED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_format(check_arena(), "jdbc:mysql://db/f?%s", cases[i].parameters);
        CHECK(parse(text, "com.mysql.jdbc.jdbc2.optional.MysqlDataSource").tls == cases[i].tls);
    }
}

TEST(a_parameter_of_the_other_driver_does_not_weaken_tls)
{
    static const char *const urls[] = {
        "jdbc:mysql://db/f?verifyServerCertificate=true&trustServerCertificate=true",
        "jdbc:mariadb://db/f?useSSL=true&verifyServerCertificate=false&requireSSL=false",
    };
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        CHECK(parse(urls[i], NULL).tls == JDBC_TLS_VERIFIED);
    }
}

TEST(only_mysqls_driver_decodes_a_value)
{
    CHECK_STRING(parse("jdbc:mysql://db/f?password=a%26b+%2b=%4", NULL).password, "a&b +=%4");
    CHECK_STRING(parse("jdbc:mariadb://db/f?password=a%26b+", NULL).password, "a%26b+");
}

TEST(a_jdbc_url_that_is_refused_is_not_quoted)
{
    static const char *const cases[][2] = {
        {"jdbc:sqlserver://db;password=hunter2", "jdbc:sqlserver is not supported"},
        {"jdbc:mysql+srv://db/f", "jdbc:mysql+srv is not supported"},
        {"hunter2", "does not start with"},
        {"jdbc:mysql://db?password=hunter2/f", "must have the form"},
        {"jdbc:mysql://db/", "must have the form"},
        {"jdbc:mysql:other://db/f", "must have the form"},
        {"jdbc:mysql://a,yarn:hunter2@db/f", "server number 2"},
        {"jdbc:mysql://address=(host=db)(sslMode=hunter2)/f", "server number 1"},
        {"jdbc:mysql://address=(host=db/f", "server number 1"},
        {"jdbc:mysql://db:0/f", "server number 1"},
        {"jdbc:mysql://,,,,,,,,,,,,,,,,/f", "more than 16"},
        {"jdbc:mysql://db/f?sslMode=hunter2", "sslMode"},
        {"jdbc:mysql://db/f?useSSL=hunter2", "useSSL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        CHECK(!jdbc_url_parse(check_arena(), cases[i][0], NULL, &(struct jdbc_url){0}, &error));
        CHECK_CONTAINS(error.message, cases[i][1]);
        CHECK(strstr(error.message, "hunter2") == NULL);
    }
}
