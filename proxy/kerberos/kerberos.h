/* Kerberos for the RMs' client ports: a login from a keytab that renews itself, and handshakes
 * under it. Whatever may wait for the KDC or DNS runs on a worker, on two at most. */
#ifndef PROXY_KERBEROS_KERBEROS_H
#define PROXY_KERBEROS_KERBEROS_H

#include <uv.h>

#include "common/base/log.h"
#include "common/net/client.h"
#include "proxy/config/settings/settings.h"

enum kerberos_verdict { KERBEROS_OK, KERBEROS_NO_KDC, KERBEROS_REFUSED };

/* Logs in once, and blocks meanwhile. Any verdict but the first comes with a message. */
enum kerberos_verdict kerberos_check(const struct kerberos_settings *settings, struct error *error);

/* For start-up, as it reads the keytab and may look this host's name up. Fails with NULL if the
 * keytab has no key for the principal, but does not wait for the KDC. The settings and the log,
 * which may be NULL, must outlive the loop's run. */
struct authenticator *kerberos_start(uv_loop_t *loop, const struct kerberos_settings *settings,
                                     const struct log *log, struct error *error);

/* Its clients must be destroyed first. The memory is freed as the loop runs on. Takes NULL. */
void kerberos_stop(struct authenticator *authenticator);

#endif
