/* The JDBC URL of a MySQL or MariaDB database, as the Java drivers of those two read it. */
#ifndef PROXY_CONFIG_SETTINGS_JDBC_URL_H
#define PROXY_CONFIG_SETTINGS_JDBC_URL_H

#include "common/base/arena.h"
#include "common/net/address.h"

enum { JDBC_MAX_SERVERS = 16 };

struct jdbc_server {
    struct address address;
    bool is_replica; /* the driver would only read there */
};

enum jdbc_tls {
    JDBC_TLS_OFF,
    JDBC_TLS_PREFERRED,
    JDBC_TLS_REQUIRED,
    JDBC_TLS_VERIFIED,
};

struct jdbc_url {
    ARRAY(struct jdbc_server) servers; /* at least one */
    const char *database;
    enum jdbc_tls tls;

    /* Each is NULL unless the URL has it. */
    const char *user;
    const char *password;
    const char *ca_file;
    const char *java_trust; /* the name of a parameter whose authorities only Java can read */
    const char *java_key;   /* the same for a client's certificate */
};

/* The drivers differ in their defaults. `driver` is the Java class, or NULL to go by the URL. No
 * message quotes the URL, which may hold a password. */
bool jdbc_url_parse(struct arena *arena, const char *text, const char *driver, struct jdbc_url *out,
                    struct error *error);

/* Whether the password stands anywhere in the text, as it is or escaped. The URL may be of a form
 * that jdbc_url_parse refuses. */
bool jdbc_url_holds(const char *text, const char *password);

#endif
