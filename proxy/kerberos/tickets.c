#include "proxy/kerberos/tickets.h"

#include <gssapi/gssapi_krb5.h>
#include <stdlib.h>
#include <sys/param.h>
#include <uv.h>

#include "common/base/alloc.h"
#include "proxy/kerberos/gssapi.h"
#include "proxy/kerberos/login.h"

enum {
    RETRY_PAUSE_MS = 1000,       /* after a login that failed */
    EARLY_LOGIN_PAUSE_MS = 5000, /* between the logins that refused tickets bring forward */
};

struct tickets {
    struct arena arena;
    struct kerberos_settings settings;
    struct login login;
    bool opened;
    bool logged_in;
    struct error fault; /* of the last login, unless `logged_in` */
    uint64_t tried_at;
    uint64_t next_login_at;
};

static uint64_t now_ms(void)
{
    return uv_hrtime() / 1000000;
}

struct tickets *tickets_create(const struct kerberos_settings *settings, struct error *error)
{
    if (!gssapi_load_mechanism(error)) {
        return NULL;
    }
    struct tickets *tickets = alloc_zeroed(1, sizeof(*tickets));
    tickets->settings.principal = arena_string(&tickets->arena, settings->principal);
    tickets->settings.keytab = arena_string(&tickets->arena, settings->keytab);
    return tickets;
}

static void log_in(struct tickets *tickets)
{
    if (!tickets->opened) {
        login_close(&tickets->login);
        tickets->opened = login_open(&tickets->login, &tickets->settings, &tickets->fault);
    }
    uint64_t life_ms = 0;
    tickets->logged_in =
        tickets->opened && login_renew(&tickets->login, &life_ms, &tickets->fault) == 0;
    tickets->tried_at = now_ms();
    /* The rest of a ticket's life is for the handshake, and for a server whose clock is ahead. */
    tickets->next_login_at =
        tickets->tried_at + (tickets->logged_in ? life_ms / 4 * 3 : RETRY_PAUSE_MS);
}

static void log_in_early(struct tickets *tickets)
{
    tickets->next_login_at = MIN(tickets->next_login_at, tickets->tried_at + EARLY_LOGIN_PAUSE_MS);
}

bool tickets_offer(struct tickets *tickets, const char *service, const char *host,
                   struct error *error)
{
    if (now_ms() >= tickets->next_login_at) {
        log_in(tickets);
    }
    if (!tickets->logged_in) {
        return error_set(error, "%s", tickets->fault.message);
    }
    /* This leaves the ticket in the cache, and tells the cause of a failure. The library would
     * not. */
    struct gssapi_session *trial =
        gssapi_start(tickets->login.cache_name, service, host, PROTECTION_AUTHENTICATION, error);
    if (trial == NULL) {
        log_in_early(tickets);
        return error_prefix(error, "no Kerberos ticket for %.100s/%.255s", service, host);
    }
    gssapi_destroy(trial);
    OM_uint32 minor;
    return !GSS_ERROR(gss_krb5_ccache_name(&minor, tickets->login.cache_name, NULL)) ||
           error_set(error, "GSSAPI does not take the login's tickets");
}

void tickets_withdraw(struct tickets *tickets, bool refused)
{
    OM_uint32 minor;
    gss_krb5_ccache_name(&minor, NULL, NULL);
    if (refused) {
        log_in_early(tickets);
    }
}

void tickets_destroy(struct tickets *tickets)
{
    login_close(&tickets->login);
    arena_free(&tickets->arena);
    free(tickets);
}
