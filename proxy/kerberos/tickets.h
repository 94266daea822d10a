/* Tickets for a library that uses Cyrus SASL by itself, and so takes the thread's default ones. It
 * logs in only when it needs a ticket. One thread at a time may use it. */
#ifndef PROXY_KERBEROS_TICKETS_H
#define PROXY_KERBEROS_TICKETS_H

#include "proxy/config/settings/settings.h"

struct tickets;

/* Copies the principal and the keytab's path, and reads nothing yet. Fails with NULL if Cyrus SASL
 * lacks the mechanism. */
struct tickets *tickets_create(const struct kerberos_settings *settings, struct error *error);

/* Gets a ticket for service/host, and blocks meanwhile. Unless it fails, the tickets are this
 * thread's default until tickets_withdraw. */
bool tickets_offer(struct tickets *tickets, const char *service, const char *host,
                   struct error *error);

/* If the server has `refused` the ticket, its key may have changed, so a new login follows soon. */
void tickets_withdraw(struct tickets *tickets, bool refused);

void tickets_destroy(struct tickets *tickets);

#endif
