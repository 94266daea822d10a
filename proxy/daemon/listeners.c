#include "proxy/daemon/listeners.h"

#include <arpa/inet.h>
#include <string.h>

#include "proxy/daemon/systemd.h"

static bool is_listening(int descriptor)
{
    int listening = 0;
    socklen_t size = sizeof(listening);
    return getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening;
}

/* An IPv6 address has many spellings, and a socket gives the shortest. */
static bool is_bound_to(const struct address *bound, struct address wanted)
{
    struct in6_addr v6;
    if (inet_pton(AF_INET6, wanted.host, &v6) == 1) {
        inet_ntop(AF_INET6, &v6, wanted.host, sizeof(wanted.host));
    }
    return address_equal(bound, &wanted);
}

static bool take(struct listeners *listeners, int descriptor, const struct settings *settings,
                 struct error *error)
{
    if (!is_listening(descriptor)) {
        return error_set(error,
                         "descriptor %d from the service manager is not a listening socket; "
                         "amrmproxy.socket needs ListenStream, without Accept",
                         descriptor);
    }
    struct address bound = address_of_listener(descriptor);
    if (is_bound_to(&bound, settings->ipc_listen)) {
        listeners->ipc = descriptor;
    } else if (is_bound_to(&bound, settings_ipv6_listener(settings))) {
        listeners->ipc_ipv6 = descriptor;
    } else if (is_bound_to(&bound, settings->http_listen)) {
        listeners->http = descriptor;
    } else {
        return error_set(error,
                         "amrmproxy.socket listens on %s, but ipc_listen is %s and http_listen is "
                         "%s; make them agree",
                         address_format(&bound).text, address_format(&settings->ipc_listen).text,
                         address_format(&settings->http_listen).text);
    }
    return true;
}

static bool open_if_missing(int *descriptor, const char *setting, const struct address *address,
                            struct error *error)
{
    if (*descriptor < 0) {
        *descriptor = address_listen(address, error);
    }
    return *descriptor >= 0 || error_prefix(error, "%s", setting);
}

bool listeners_open(struct listeners *listeners, const struct settings *settings,
                    struct error *error)
{
    *listeners = (struct listeners){.ipc = -1, .ipc_ipv6 = -1, .http = -1};
    int count = systemd_socket_count();
    bool opened = count >= 0 || error_set(error, "cannot take the service manager's sockets: %s",
                                          strerror(-count));
    for (int i = 0; opened && i < count; i++) {
        opened = take(listeners, SYSTEMD_FIRST_SOCKET + i, settings, error);
    }
    struct address ipv6 = settings_ipv6_listener(settings);
    if (listeners->ipc_ipv6 < 0 && ipv6.port != 0 && !address_equal(&ipv6, &settings->ipc_listen)) {
        /* A node without IPv6 has no AM that could use it. */
        listeners->ipc_ipv6 = address_listen(&ipv6, &(struct error){0});
    }
    return opened && open_if_missing(&listeners->ipc, "ipc_listen", &settings->ipc_listen, error) &&
           open_if_missing(&listeners->http, "http_listen", &settings->http_listen, error);
}
