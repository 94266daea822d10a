/* Principals as Hadoop's settings write them, and the login: a keytab's principal, and its tickets
 * in a cache that is only in this process's memory. Every function may block, and one thread at a
 * time may use a login. */
#ifndef PROXY_KERBEROS_LOGIN_H
#define PROXY_KERBEROS_LOGIN_H

#include <krb5.h>
#include <stdbool.h>

#include "common/base/arena.h"
#include "proxy/config/settings/settings.h"

struct login {
    const char *keytab;
    krb5_context context;
    krb5_principal principal;
    krb5_ccache cache;

    /* These never change, so any thread may read them. */
    char *name;
    char *cache_name;
};

/* Finds the principal in the keytab, without the KDC. `login` is for login_close either way. */
bool login_open(struct login *login, const struct kerberos_settings *settings, struct error *error);

/* Reads the keytab afresh, and replaces all tickets with a new one that lasts `life_ms`. A failure
 * leaves the old ones, and gives a code other than 0. */
krb5_error_code login_renew(struct login *login, uint64_t *life_ms, struct error *error);

void login_close(struct login *login);

/* The full name of a service on a host, in the realm that krb5.conf gives that host. */
const char *principal_of_service(struct arena *arena, const char *service, const char *host);

/* Whether the full name `principal` is one that `pattern` means. A pattern may leave the realm
 * out, and may have shell wildcards. _HOST in it stands for `host` or a name that DNS gives that
 * host, so this may block. */
bool principal_matches(const char *pattern, const char *principal, const char *host);

#endif
