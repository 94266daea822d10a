#include "proxy/config/settings/jdbc_url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/text_file.h"

#define DEFAULT_PORT "3306"
#define MYSQL_5_PACKAGE "com.mysql.jdbc."

struct parameter {
    const char *name;
    const char *value;
};

struct parser {
    struct arena *arena;
    bool is_mariadb; /* the driver, and not the server */
    bool is_mysql_5; /* Connector/J 5.1 */
    ARRAY(struct parameter) parameters;
    struct jdbc_url *url;
    struct error *error;
};

static bool skip(char **text, const char *prefix)
{
    bool found = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

/* Reads %XX, and + for a space. */
static char *unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in != '\0'; out++) {
        if (in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2]) &&
            strncmp(in, "%00", 3) != 0) {
            *out = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
            in += 3;
        } else {
            *out = (char)(*in == '+' ? ' ' : *in);
            in++;
        }
    }
    *out = '\0';
    return text;
}

static const char *decode(const struct parser *parser, char *text)
{
    return parser->is_mariadb ? text : unescape(text);
}

static void read_parameters(struct parser *parser, char *query)
{
    for (char *value; (value = strsep(&query, "&")) != NULL;) {
        const char *name = text_file_trim(strsep(&value, "="));
        *ARRAY_PUSH(parser->arena, parser->parameters) =
            (struct parameter){name, value != NULL ? decode(parser, value) : ""};
    }
}

/* The last value holds. NULL if there is none. */
static const char *parameter(const struct parser *parser, const char *name)
{
    for (size_t i = parser->parameters.count; i-- > 0;) {
        if (strcasecmp(parser->parameters.items[i].name, name) == 0) {
            return parser->parameters.items[i].value;
        }
    }
    return NULL;
}

static const char *first_present(const struct parser *parser, const char *name, const char *other)
{
    return parameter(parser, name) ? name : parameter(parser, other) ? other : NULL;
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words != NULL && strcasecmp(word, *words) != 0) {
        words++;
    }
    return *words != NULL;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

/* Leaves `out` as it is if the parameter is absent. A name by itself is true. */
static bool read_flag(const struct parser *parser, const char *name, bool *out)
{
    const char *value = parameter(parser, name);
    if (value == NULL) {
        return true;
    }
    *out = IS_AMONG(value, "true", "yes", "1", "");
    return *out || IS_AMONG(value, "false", "no", "0") ||
           error_set(parser->error, "%s is neither true nor false", name);
}

static bool read_ssl_mode(const struct parser *parser, const char *mode)
{
    enum jdbc_tls *tls = &parser->url->tls;
    if (IS_AMONG(mode, "disabled", "disable", "false", "0")) {
        *tls = JDBC_TLS_OFF;
    } else if (IS_AMONG(mode, "preferred")) {
        *tls = JDBC_TLS_PREFERRED;
    } else if (IS_AMONG(mode, "required", "trust")) {
        *tls = JDBC_TLS_REQUIRED;
    } else if (IS_AMONG(mode, "verify_ca", "verify-ca", "verify_identity", "verify-full",
                        "verify_full", "true", "1")) {
        *tls = JDBC_TLS_VERIFIED;
    } else {
        return error_set(parser->error, "sslMode has a value that neither driver knows");
    }
    return true;
}

static bool read_mariadb_flags(const struct parser *parser, enum jdbc_tls *tls)
{
    bool use = false;
    bool trust = false;
    bool ok =
        read_flag(parser, "useSSL", &use) && read_flag(parser, "trustServerCertificate", &trust);
    if (use) {
        *tls = trust ? JDBC_TLS_REQUIRED : JDBC_TLS_VERIFIED;
    }
    return ok;
}

static bool read_mysql_flags(const struct parser *parser, enum jdbc_tls *tls)
{
    bool use = true;
    bool require = false;
    bool verify = parser->is_mysql_5 && parameter(parser, "useSSL") != NULL;
    bool ok = read_flag(parser, "useSSL", &use) && read_flag(parser, "requireSSL", &require) &&
              read_flag(parser, "verifyServerCertificate", &verify);
    if (use && verify) {
        *tls = JDBC_TLS_VERIFIED;
    } else if (use) {
        *tls = require ? JDBC_TLS_REQUIRED : JDBC_TLS_PREFERRED;
    }
    return ok;
}

static bool read_tls(const struct parser *parser)
{
    struct jdbc_url *url = parser->url;
    const char *authority = parameter(parser, "serverSslCert");
    url->java_key = first_present(parser, "clientCertificateKeyStoreUrl", "keyStore");
    url->java_trust = first_present(parser, "trustCertificateKeyStoreUrl", "trustStore");
    if (authority != NULL && authority[0] == '/') {
        url->ca_file = authority;
    } else if (authority != NULL) {
        url->java_trust = "serverSslCert";
    }
    const char *mode = parameter(parser, "sslMode");
    if (mode != NULL && !read_ssl_mode(parser, mode)) {
        return false;
    }
    /* sslMode replaces the older flags. Connector/J 5.1 does not know it, so there it only adds. */
    if (mode != NULL && !parser->is_mysql_5) {
        return true;
    }
    enum jdbc_tls flagged = JDBC_TLS_OFF;
    bool ok = parser->is_mariadb ? read_mariadb_flags(parser, &flagged)
                                 : read_mysql_flags(parser, &flagged);
    url->tls = flagged > url->tls ? flagged : url->tls;
    return ok;
}

/* "(host=a)(port=1)(type=replica)" becomes "a:1". Fails with NULL. */
static const char *read_long_form(const struct parser *parser, char *text, bool *is_replica)
{
    const char *host = NULL;
    const char *port = DEFAULT_PORT;
    while (skip(&text, "(")) {
        char *value = strsep(&text, ")");
        const char *key = text_file_trim(strsep(&value, "="));
        if (text == NULL || value == NULL) {
            return NULL;
        }
        value = text_file_trim(value);
        if (IS_AMONG(key, "host")) {
            host = value;
        } else if (IS_AMONG(key, "port")) {
            port = value;
        } else if (IS_AMONG(key, "type")) {
            *is_replica = IS_AMONG(value, "replica", "slave");
        } else if (!IS_AMONG(key, "protocol")) {
            return NULL;
        }
    }
    if (host == NULL || text[0] != '\0') {
        return NULL;
    }
    bool is_bare_ipv6 = host[0] != '[' && strchr(host, ':') != NULL;
    return arena_format(parser->arena, is_bare_ipv6 ? "[%s]:%s" : "%s:%s", host, port);
}

static bool read_server(const struct parser *parser, char *text, bool is_replica)
{
    struct jdbc_url *url = parser->url;
    if (url->servers.count == JDBC_MAX_SERVERS) {
        return error_set(parser->error, "it names more than %d servers", JDBC_MAX_SERVERS);
    }
    struct jdbc_server *server = ARRAY_PUSH(parser->arena, url->servers);
    server->is_replica = is_replica;
    const char *address = text;
    if (skip(&text, "address=")) {
        address = read_long_form(parser, text, &server->is_replica);
    } else if (strchr(strchr(text, ']') ?: text, ':') == NULL) {
        address = arena_format(parser->arena, "%s:" DEFAULT_PORT, text[0] ? text : "localhost");
    }
    return (address != NULL && strpbrk(address, "@()=") == NULL &&
            address_parse(&server->address, address, parser->error) && server->address.port != 0) ||
           error_set(parser->error,
                     "server number %zu is neither host:port nor address=(host=...)(port=...)",
                     url->servers.count);
}

/* `mode` stands between the driver's name and the servers, such as "replication:". */
static bool read_servers(const struct parser *parser, const char *mode, char *servers)
{
    bool has_replicas = IS_AMONG(mode, "replication:");
    if (mode[0] == '\0' && !parser->is_mariadb) {
        has_replicas = true;
        if (!read_flag(parser, "failOverReadOnly", &has_replicas)) {
            return false;
        }
    }
    bool ok = true;
    for (char *server; ok && (server = strsep(&servers, ",")) != NULL;) {
        ok = read_server(parser, text_file_trim(server),
                         has_replicas && parser->url->servers.count > 0);
    }
    return ok;
}

static bool refuse_database(char *text, struct error *error)
{
    size_t length = 0;
    bool is_jdbc = skip(&text, "jdbc:");
    while (is_jdbc && (isalnum((unsigned char)text[length]) || text[length] == '+')) {
        length++;
    }
    if (length == 0 || text[length] != ':') {
        return error_set(error, "it does not start with jdbc:mysql: or jdbc:mariadb:");
    }
    return error_set(error,
                     "jdbc:%.*s is not supported, only MySQL and MariaDB; to use the file store "
                     "instead, list the subclusters in amrmproxy.conf and name a policy_file",
                     (int)length, text);
}

bool jdbc_url_parse(struct arena *arena, const char *text, const char *driver, struct jdbc_url *out,
                    struct error *error)
{
    *out = (struct jdbc_url){0};
    char *query = arena_string(arena, text);
    char *mode = strsep(&query, "?");
    struct parser parser = {
        .arena = arena, .is_mariadb = skip(&mode, "jdbc:mariadb:"), .url = out, .error = error};
    if (!parser.is_mariadb && !skip(&mode, "jdbc:mysql:")) {
        return refuse_database(mode, error);
    }
    parser.is_mariadb |= driver != NULL && strstr(driver, "mariadb") != NULL;
    parser.is_mysql_5 = !parser.is_mariadb && driver != NULL &&
                        strncmp(driver, MYSQL_5_PACKAGE, strlen(MYSQL_5_PACKAGE)) == 0;
    char *database = strchr(mode, '/');
    char *servers = database != NULL && database[1] == '/' ? database + 2 : NULL;
    if (servers != NULL) {
        *database = '\0';
        database = strchr(servers, '/');
    }
    if (servers == NULL || database == NULL || database[1] == '\0' ||
        !IS_AMONG(mode, "", "replication:", "loadbalance:", "load-balance:", "sequential:",
                  "failover:", "aurora:")) {
        return error_set(error, "it must have the form jdbc:mysql://host:port/database");
    }
    *database++ = '\0';
    out->database = decode(&parser, database);
    read_parameters(&parser, query);
    out->user = parameter(&parser, "user");
    out->password = parameter(&parser, "password");
    return read_servers(&parser, mode, servers) && read_tls(&parser);
}

bool jdbc_url_holds(const char *text, const char *password)
{
    struct arena arena = {0};
    bool holds = strstr(text, password) != NULL ||
                 strstr(unescape(arena_string(&arena, text)), password) != NULL;
    arena_free(&arena);
    return holds;
}
