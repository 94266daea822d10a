/* The certificate and the key of the HTTP listener. */
#ifndef PROXY_HTTP_TLS_H
#define PROXY_HTTP_TLS_H

#include "proxy/config/settings/settings.h"

/* PEM text. Both are NULL without TLS. */
struct tls {
    char *certificate;
    char *private_key;
};

/* Fails unless the files hold a certificate and its unencrypted key. Either way, `tls` is for
 * tls_free. */
bool tls_load(struct tls *tls, const struct settings *settings, struct error *error);
void tls_free(struct tls *tls);

#endif
