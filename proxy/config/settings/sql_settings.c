/* The settings of the SQL store, from amrmproxy.conf, Hadoop's keys and the URL, in that order. */
#include <string.h>

#include "proxy/config/settings/parts.h"
#include "proxy/config/settings/settings.h"

#define SQL "yarn.federation.state-store.sql."
#define PROVIDERS "hadoop.security.credential.provider.path"

enum { DEFAULT_POLL_INTERVAL_MS = 10 * 1000 };

/* Fills `out` unless that is set. */
static bool take(struct settings *settings, struct hadoop_conf *conf, const char *key,
                 const char **out, struct error *error)
{
    struct hadoop_value value = {0};
    bool ok = *out != NULL || hadoop_conf_get(conf, key, &value, error);
    if (value.text != NULL) {
        *out = arena_string(&settings->arena, value.text);
    }
    return ok;
}

static bool read_url(struct settings *settings, const char *driver, struct error *error)
{
    struct sql_settings *sql = &settings->sql;
    const struct jdbc_url *url = &sql->parsed;
    if (!jdbc_url_parse(&settings->arena, sql->url, driver, &sql->parsed, error)) {
        return false;
    }
    if (url->tls == JDBC_TLS_VERIFIED && url->java_trust != NULL && sql->ca_file == NULL) {
        return error_set(error,
                         "only Java can read its %s; put those certificates in a PEM file, and "
                         "name that as sql.ca_file in amrmproxy.conf",
                         url->java_trust);
    }
    if (url->tls != JDBC_TLS_OFF && url->java_key != NULL && sql->certificate == NULL) {
        return error_set(error,
                         "only Java can read its %s; name PEM files as sql.certificate and "
                         "sql.private_key in amrmproxy.conf",
                         url->java_key);
    }
    return true;
}

/* A container can also read a value that is overridden, or that we cannot expand. */
static void take_public_texts(struct settings *settings, struct hadoop_conf *conf, const char *key)
{
    struct arena *arena = &settings->arena;
    for (size_t i = 0; i < conf->properties.count; i++) {
        const struct hadoop_property *property = &conf->properties.items[i];
        if (property->value != NULL && strcmp(property->name, key) == 0) {
            *ARRAY_PUSH(arena, settings->sql.public_texts) = arena_string(arena, property->value);
        }
    }
    const char *expanded = NULL;
    if (take(settings, conf, key, &expanded, &(struct error){0}) && expanded != NULL) {
        *ARRAY_PUSH(arena, settings->sql.public_texts) = expanded;
    }
}

static bool take_password(struct settings *settings, struct hadoop_conf *conf, struct error *error)
{
    struct sql_settings *sql = &settings->sql;
    if (sql->password_file != NULL) {
        return true;
    }
    bool expands = take(settings, conf, SQL "password", &sql->password, error);
    if (sql->password != NULL) {
        return true;
    }
    /* The message of a failure may quote the password. */
    if (!expands) {
        return error_set(error,
                         "%s: cannot expand " SQL "password; put the password in a file, and name "
                         "that as sql.password_file in amrmproxy.conf",
                         conf->folder);
    }
    struct hadoop_value providers;
    if (sql->parsed.password != NULL ||
        (hadoop_conf_get(conf, PROVIDERS, &providers, error) && providers.text == NULL)) {
        return true;
    }
    return error_set(error,
                     "%s: " SQL "password is not set, and only Java can read " PROVIDERS
                     "; put the password in a file, and name that as sql.password_file in "
                     "amrmproxy.conf",
                     conf->folder);
}

bool sql_settings_from_hadoop(struct settings *settings, struct hadoop_conf *conf,
                              struct error *error)
{
    struct sql_settings *sql = &settings->sql;
    const char *driver = NULL;
    struct hadoop_value url = {.place = "sql.url"};
    if (sql->url == NULL) {
        if (!hadoop_conf_get(conf, SQL "url", &url, error)) {
            return error_set(error, "%s: cannot expand " SQL "url; set sql.url in amrmproxy.conf",
                             conf->folder);
        }
        if (url.text == NULL) {
            return error_set(error, "%s: the SQL store needs it", url.place);
        }
        sql->url = arena_string(&settings->arena, url.text);
    }
    take_public_texts(settings, conf, SQL "url");
    take_public_texts(settings, conf, SQL "password");
    return take(settings, conf, SQL "jdbc-class", &driver, error) &&
           (read_url(settings, driver, error) || error_prefix(error, "%s", url.place)) &&
           take(settings, conf, SQL "username", &sql->user, error) &&
           take_password(settings, conf, error);
}

bool sql_settings_complete(struct settings *settings, struct error *error)
{
    struct sql_settings *sql = &settings->sql;
    struct jdbc_url *url = &sql->parsed;
    if (url->servers.count == 0 && !read_url(settings, NULL, error)) {
        return error_prefix(error, "url");
    }
    if (!sql->certificate != !sql->private_key) {
        return error_set(error, "certificate and private_key go together");
    }
    /* Whoever names one of these does not expect it to go unused. */
    if (sql->ca_file != NULL) {
        url->tls = JDBC_TLS_VERIFIED;
    } else if (sql->certificate != NULL && url->tls < JDBC_TLS_REQUIRED) {
        url->tls = JDBC_TLS_REQUIRED;
    }
    sql->user = sql->user ?: url->user;
    sql->password = sql->password ?: url->password;
    sql->ca_file = sql->ca_file ?: url->ca_file;
    sql->poll_interval_ms = sql->poll_interval_ms ?: DEFAULT_POLL_INTERVAL_MS;
    sql->name = arena_format(&settings->arena, "%s at %s", url->database,
                             address_format(&url->servers.items[0].address).text);
    return true;
}

bool sql_settings_reveal(const struct sql_settings *sql, const char *password)
{
    bool found = jdbc_url_holds(sql->url, password);
    for (size_t i = 0; !found && i < sql->public_texts.count; i++) {
        found = jdbc_url_holds(sql->public_texts.items[i], password);
    }
    return found;
}
