/* The certificate and the key of the HTTP listener, and their renewal. */
#ifndef PROXY_HTTP_TLS_H
#define PROXY_HTTP_TLS_H

#include <gnutls/gnutls.h>
#include <uv.h>

#include "proxy/config/settings/settings.h"

/* A certificate with its key. Each connection holds the one that it began with. */
struct tls_pair {
    char *certificate; /* PEM text */
    char *private_key;
    gnutls_certificate_credentials_t credentials;
    unsigned references;
};

/* A zeroed struct is a listener without TLS. */
struct tls {
    struct tls_pair *pair;
    const struct settings *settings;
    const struct log *log;
    struct file_watch *watches[2];
};

/* Fails, with NULL, unless the files hold a certificate and its unencrypted key. */
struct tls_pair *tls_pair_load(const struct settings *settings, struct error *error);

/* Takes NULL. */
void tls_pair_release(struct tls_pair *pair);

/* Loads the pair that the settings name, if any, and from then on each good one that replaces it.
 * `settings` and `log` outlive it. Either way, `tls` is for tls_stop. */
bool tls_start(struct tls *tls, uv_loop_t *loop, const struct settings *settings,
               const struct log *log, struct error *error);
void tls_stop(struct tls *tls);

#endif
