#include "proxy/ctl/client/redirect.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/net/dial.h"

static bool is_ipv6(const struct address *address)
{
    return strchr(address->host, ':') != NULL;
}

static bool is_wildcard(const struct address *address)
{
    return strcmp(address->host, "0.0.0.0") == 0 || strcmp(address->host, "::") == 0;
}

static bool resolve(const char *host, uint16_t port, struct arena *arena, address_array *out,
                    struct error *error)
{
    struct addrinfo *places;
    int status = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (status != 0) {
        return error_set(error, "cannot look up %s: %s", host, gai_strerror(status));
    }
    for (const struct addrinfo *place = places; place != NULL; place = place->ai_next) {
        struct address *address = ARRAY_PUSH(arena, *out);
        *address = address_of_socket((const struct sockaddr_storage *)place->ai_addr);
        address->host[strcspn(address->host, "%")] = '\0';
        address->port = port;
    }
    freeaddrinfo(places);
    return true;
}

/* Java calls a wildcard at the address of the node's own name, and others call it on loopback. */
static bool resolve_all(address_array named, struct arena *arena, address_array *out,
                        struct error *error)
{
    bool resolved = true;
    for (size_t i = 0; i < named.count; i++) {
        const struct address *address = &named.items[i];
        if (is_wildcard(address)) {
            char own_name[HOST_NAME_MAX + 1] = "";
            gethostname(own_name, HOST_NAME_MAX);
            /* Where that name is unknown, Java cannot call it either. */
            resolve(own_name, address->port, arena, out, &(struct error){0});
            resolve("127.0.0.1", address->port, arena, out, error);
            resolve("::1", address->port, arena, out, error);
        } else {
            resolved &= resolve(address->host, address->port, arena, out, error);
        }
    }
    return resolved;
}

static int compare(const void *a, const void *b)
{
    return strcmp(address_format(a).text, address_format(b).text);
}

bool redirect_addresses(const struct settings *settings, subcluster_settings_array members,
                        struct arena *arena, address_array *out, struct error *error)
{
    address_array all = {0};
    bool resolved = resolve_all(settings->redirect_addresses, arena, &all, error);
    resolved &= resolve_all(settings->own_schedulers, arena, &all, error);
    for (size_t i = 0; i < members.count; i++) {
        resolved &= resolve_all(members.items[i].scheduler_address, arena, &all, error);
    }
    if (all.count > 1) {
        qsort(all.items, all.count, sizeof(*all.items), compare);
    }
    *out = (address_array){0};
    for (size_t i = 0; i < all.count; i++) {
        if (i == 0 || compare(&all.items[i - 1], &all.items[i]) != 0) {
            *ARRAY_PUSH(arena, *out) = all.items[i];
        }
    }
    return resolved;
}

bool redirect_exempt_users(const struct settings *settings, struct arena *arena,
                           exempt_user_array *out, struct error *error)
{
    bool answered = true;
    *out = (exempt_user_array){0};
    for (size_t i = 0; i < settings->redirect_exempt_users.count; i++) {
        const char *name = settings->redirect_exempt_users.items[i];
        errno = 0;
        const struct passwd *user = getpwnam(name);
        if (user != NULL) {
            *ARRAY_PUSH(arena, *out) = (struct exempt_user){name, user->pw_uid};
        } else if (errno != 0 && errno != ENOENT) {
            answered =
                error_set(error, "cannot look up the user \"%.100s\": %s", name, strerror(errno));
        }
    }
    return answered;
}

bool redirect_check_exempt_users(const struct settings *settings, exempt_user_array exempt,
                                 struct error *error)
{
    for (size_t i = 0; i < exempt.count; i++) {
        const struct exempt_user *user = &exempt.items[i];
        if (user->id == geteuid() || (settings->containers_user != NULL &&
                                      strcmp(user->name, settings->containers_user) == 0)) {
            return error_set(error,
                             "redirect_exempt_users: \"%.100s\" is the user of %s, so every AM "
                             "could be exempt; take it off the list",
                             user->name,
                             user->id == geteuid() ? "the NodeManager" : "all containers");
        }
    }
    return true;
}

/* Both the address and the port have to match, as other software uses 8030 too. */
static void print_family(address_array addresses, struct address listener, FILE *out)
{
    const char *family = is_ipv6(&listener) ? "ip6" : "ip";
    bool any = false;
    for (size_t i = 0; i < addresses.count; i++) {
        if (is_ipv6(&addresses.items[i]) != is_ipv6(&listener)) {
            continue;
        }
        if (!any) {
            fprintf(out, "        %s daddr . tcp dport {\n", family);
        }
        fprintf(out, "            %s . %u,\n", addresses.items[i].host, addresses.items[i].port);
        any = true;
    }
    if (any && is_wildcard(&listener)) {
        fprintf(out, "        } redirect to :%u\n", listener.port);
    } else if (any) {
        fprintf(out, "        } dnat %s to %s\n", family, address_format(&listener).text);
    }
}

bool redirect_check_listener(const struct settings *settings, struct error *error)
{
    const struct address *listener = &settings->ipc_listen;
    return !is_ipv6(listener) || is_wildcard(listener) ||
           error_set(error,
                     "ipc_listen is %s, which calls over IPv4 cannot be led to; give it an IPv4 "
                     "address, and the daemon listens on [::1] too",
                     address_format(listener).text);
}

void redirect_print_rules(const struct settings *settings, address_array addresses,
                          exempt_user_array exempt, FILE *out)
{
    fprintf(out,
            "table inet amrmproxy {\n"
            "    chain output {\n"
            "        type nat hook output priority -100;\n"
            "    }\n"
            "}\n"
            "flush chain inet amrmproxy output\n"
            "table inet amrmproxy {\n"
            "    chain output {\n"
            "        tcp flags & syn == 0 return comment \"connections from before the rules\"\n"
            "        meta priority 0:%d return comment \"the daemon's own\"\n",
            DIAL_DIRECT_PRIORITY);
    for (size_t i = 0; i < exempt.count; i++) {
        /* The script hands the name on to the listener. */
        const char *name = exempt.items[i].name;
        fprintf(out, "        meta skuid %u return # %.*s\n", exempt.items[i].id,
                (int)strcspn(name, "\n"), name);
    }
    const struct address *listener = &settings->ipc_listen;
    print_family(addresses,
                 is_ipv6(listener) ? (struct address){"0.0.0.0", listener->port} : *listener, out);
    print_family(addresses, settings_ipv6_listener(settings), out);
    fputs("    }\n}\n", out);
}
