#include "proxy/kerberos/login.h"

#include <fnmatch.h>
#include <limits.h>
#include <netdb.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <unistd.h>

static bool succeeded(const struct login *login, krb5_error_code code, struct error *error)
{
    if (code != 0) {
        const char *message = krb5_get_error_message(login->context, code);
        error_set(error, "%s", message);
        krb5_free_error_message(login->context, message);
    }
    return code == 0;
}

/* Leaves `name` NULL if no entry matches, and then names one that is there in `error`. */
static krb5_error_code choose_principal(struct login *login, krb5_keytab keytab,
                                        const char *pattern, struct error *error)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    error_set(error, "it is empty");
    krb5_kt_cursor cursor;
    krb5_error_code code = krb5_kt_start_seq_get(login->context, keytab, &cursor);
    if (code != 0) {
        return code;
    }
    krb5_keytab_entry entry;
    while (code == 0 && login->name == NULL &&
           krb5_kt_next_entry(login->context, keytab, &entry, &cursor) == 0) {
        char *name = NULL;
        code = krb5_unparse_name(login->context, entry.principal, &name);
        if (code == 0 && principal_matches(pattern, name, host)) {
            login->name = name;
            code = krb5_copy_principal(login->context, entry.principal, &login->principal);
        } else if (code == 0) {
            error_set(error, "it has no key for that principal on %s, but one for %s", host, name);
            krb5_free_unparsed_name(login->context, name);
        }
        krb5_free_keytab_entry_contents(login->context, &entry);
    }
    krb5_kt_end_seq_get(login->context, keytab, &cursor);
    return code;
}

static bool blame(const struct login *login, const char *principal, struct error *error)
{
    return error_prefix(error, "cannot log in as %s from the keytab %s", principal, login->keytab);
}

bool login_open(struct login *login, const struct kerberos_settings *settings, struct error *error)
{
    *login = (struct login){.keytab = settings->keytab};
    krb5_keytab keytab = NULL;
    bool opened =
        succeeded(login, krb5_init_context(&login->context), error) &&
        succeeded(login, krb5_kt_resolve(login->context, login->keytab, &keytab), error) &&
        succeeded(login, choose_principal(login, keytab, settings->principal, error), error) &&
        login->name != NULL &&
        succeeded(login, krb5_cc_new_unique(login->context, "MEMORY", NULL, &login->cache),
                  error) &&
        succeeded(login, krb5_cc_get_full_name(login->context, login->cache, &login->cache_name),
                  error);
    if (keytab != NULL) {
        krb5_kt_close(login->context, keytab);
    }
    return opened || blame(login, settings->principal, error);
}

static krb5_error_code fetch_ticket(struct login *login, krb5_creds *ticket)
{
    krb5_context context = login->context;
    krb5_keytab keytab;
    krb5_error_code code = krb5_kt_resolve(context, login->keytab, &keytab);
    if (code != 0) {
        return code;
    }
    krb5_get_init_creds_opt *options = NULL;
    code = krb5_get_init_creds_opt_alloc(context, &options);
    if (code == 0) {
        code = krb5_get_init_creds_opt_set_out_ccache(context, options, login->cache);
    }
    if (code == 0) {
        code =
            krb5_get_init_creds_keytab(context, ticket, login->principal, keytab, 0, NULL, options);
    }
    krb5_get_init_creds_opt_free(context, options);
    krb5_kt_close(context, keytab);
    return code;
}

krb5_error_code login_renew(struct login *login, uint64_t *life_ms, struct error *error)
{
    krb5_creds ticket = {0};
    krb5_error_code code = fetch_ticket(login, &ticket);
    if (!succeeded(login, code, error)) {
        blame(login, login->name, error);
        if (code == KRB5KDC_ERR_PREAUTH_FAILED || code == KRB5KRB_AP_ERR_BAD_INTEGRITY) {
            error_append(error, "; the keytab's key is not the one that the KDC has");
        }
        return code;
    }
    /* Both times are the KDC's, so this node's clock does not matter. */
    uint32_t seconds = (uint32_t)ticket.times.endtime - (uint32_t)ticket.times.authtime;
    *life_ms = (uint64_t)MAX(seconds, 1) * 1000;
    krb5_free_cred_contents(login->context, &ticket);
    return 0;
}

void login_close(struct login *login)
{
    if (login->context == NULL) {
        return;
    }
    if (login->cache != NULL) {
        krb5_cc_destroy(login->context, login->cache);
    }
    krb5_free_string(login->context, login->cache_name);
    krb5_free_unparsed_name(login->context, login->name);
    krb5_free_principal(login->context, login->principal);
    krb5_free_context(login->context);
}

#define HOST_MARK "/_HOST"

const char *principal_of_service(struct arena *arena, const char *service, const char *host)
{
    krb5_context context;
    if (krb5_init_context(&context) != 0) {
        return arena_format(arena, "%s/%s", service, host);
    }
    char **realms = NULL;
    char *own_realm = NULL;
    const char *realm = "";
    if (krb5_get_host_realm(context, host, &realms) == 0 && realms[0][0] != '\0') {
        realm = realms[0];
    } else if (krb5_get_default_realm(context, &own_realm) == 0) {
        realm = own_realm;
    }
    const char *name = arena_format(arena, "%s/%s@%s", service, host, realm);
    krb5_free_default_realm(context, own_realm);
    krb5_free_host_realm(context, realms);
    krb5_free_context(context);
    return name;
}

static bool is_name_of(const char *name, const char *host)
{
    if (strcasecmp(name, host) == 0) {
        return true;
    }
    struct addrinfo hints = {.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM};
    struct addrinfo *addresses;
    if (getaddrinfo(host, NULL, &hints, &addresses) != 0) {
        return false;
    }
    bool found = addresses->ai_canonname && strcasecmp(name, addresses->ai_canonname) == 0;
    for (const struct addrinfo *a = addresses; a != NULL && !found; a = a->ai_next) {
        char reverse[NI_MAXHOST];
        found = getnameinfo(a->ai_addr, a->ai_addrlen, reverse, sizeof(reverse), NULL, 0,
                            NI_NAMEREQD) == 0 &&
                strcasecmp(name, reverse) == 0;
    }
    freeaddrinfo(addresses);
    return found;
}

bool principal_matches(const char *pattern, const char *principal, const char *host)
{
    struct arena arena = {0};
    const char *bare = arena_format(&arena, "%.*s", (int)strcspn(principal, "@"), principal);
    const char *mark = strstr(pattern, HOST_MARK);
    const char *slash = strchr(bare, '/');
    if (mark != NULL) {
        pattern = arena_format(&arena, "%.*s/*%s", (int)(mark - pattern), pattern,
                               mark + strlen(HOST_MARK));
    }
    bool matches = fnmatch(pattern, strchr(pattern, '@') ? principal : bare, 0) == 0 &&
                   (mark == NULL || (slash != NULL && is_name_of(slash + 1, host)));
    arena_free(&arena);
    return matches;
}
