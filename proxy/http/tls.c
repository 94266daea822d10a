#include "proxy/http/tls.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/config/file_watch.h"
#include "proxy/config/text_file.h"

static gnutls_datum_t datum_of(char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static bool read_files(struct tls_pair *pair, const struct settings *settings, struct error *error)
{
    pair->certificate = text_file_load(settings->http_certificate, MIB, error);
    if (pair->certificate == NULL) {
        return error_prefix(error, "http_certificate");
    }
    pair->private_key = text_file_load(settings->http_private_key, MIB, error);
    if (pair->private_key == NULL) {
        return error_prefix(error, "http_private_key");
    }
    gnutls_datum_t certificate = datum_of(pair->certificate);
    gnutls_datum_t key = datum_of(pair->private_key);
    int status = gnutls_certificate_allocate_credentials(&pair->credentials)
                     ?: gnutls_certificate_set_x509_key_mem(pair->credentials, &certificate, &key,
                                                            GNUTLS_X509_FMT_PEM);
    if (status == GNUTLS_E_CERTIFICATE_KEY_MISMATCH) {
        return error_set(error, "http_private_key: %s is not the key of %s",
                         settings->http_private_key, settings->http_certificate);
    }
    return status >= 0 ||
           error_set(
               error, "%s must hold a PEM certificate, and %s its PEM key without a passphrase: %s",
               settings->http_certificate, settings->http_private_key, gnutls_strerror(status));
}

struct tls_pair *tls_pair_load(const struct settings *settings, struct error *error)
{
    struct tls_pair *pair = alloc_zeroed(1, sizeof(*pair));
    pair->references = 1;
    if (!read_files(pair, settings, error)) {
        tls_pair_release(pair);
        return NULL;
    }
    return pair;
}

void tls_pair_release(struct tls_pair *pair)
{
    if (pair == NULL || --pair->references > 0) {
        return;
    }
    if (pair->credentials != NULL) {
        gnutls_certificate_free_credentials(pair->credentials);
    }
    free(pair->certificate);
    free(pair->private_key);
    free(pair);
}

/* Between the writing of the two files they do not fit, and the second one's watch tries again. */
static void renew(void *context)
{
    struct tls *tls = context;
    struct error error;
    struct tls_pair *pair = tls_pair_load(tls->settings, &error);
    if (pair == NULL) {
        log_event(tls->log, LOG_LEVEL_WARNING, "certificate_refused",
                  "%s; the last good one stays in use", error.message);
        return;
    }
    if (strcmp(pair->certificate, tls->pair->certificate) != 0) {
        log_event(tls->log, LOG_LEVEL_INFO, "certificate_renewed", "%s",
                  tls->settings->http_certificate);
    }
    tls_pair_release(tls->pair);
    tls->pair = pair;
}

bool tls_start(struct tls *tls, uv_loop_t *loop, const struct settings *settings,
               const struct log *log, struct error *error)
{
    *tls = (struct tls){.settings = settings, .log = log};
    if (settings->http_certificate == NULL) {
        return true;
    }
    tls->watches[0] = file_watch_start(loop, settings->http_certificate, renew, tls);
    tls->watches[1] = file_watch_start(loop, settings->http_private_key, renew, tls);
    tls->pair = tls_pair_load(settings, error);
    return tls->pair != NULL;
}

void tls_stop(struct tls *tls)
{
    file_watch_stop(tls->watches[0]);
    file_watch_stop(tls->watches[1]);
    tls_pair_release(tls->pair);
}
