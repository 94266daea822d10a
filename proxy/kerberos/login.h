/* A keytab's principal, and its tickets in a cache that is only in this process's memory. Every
 * function may block, and one thread at a time may use a login. */
#ifndef PROXY_KERBEROS_LOGIN_H
#define PROXY_KERBEROS_LOGIN_H

#include <krb5.h>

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

#endif
