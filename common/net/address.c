#include "common/net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

bool address_parse(struct address *address, const char *text, struct error *error)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t host_size = strspn(host, bracketed ? HOST_CHARACTERS ":%" : HOST_CHARACTERS);
    const char *separator = bracketed ? "]:" : ":";
    if (host_size == 0 || host_size >= sizeof(address->host) ||
        strncmp(host + host_size, separator, strlen(separator)) != 0) {
        return error_set(error, "\"%s\" is not host:port, or [address]:port for IPv6", text);
    }
    const char *digits = host + host_size + strlen(separator);
    unsigned long port = strtoul(digits, NULL, 10);
    if (*digits == '\0' || digits[strspn(digits, "0123456789")] != '\0' || port > UINT16_MAX) {
        return error_set(error, "the port in \"%s\" is not a number up to %d", text, UINT16_MAX);
    }
    *address = (struct address){.port = (uint16_t)port};
    memcpy(address->host, host, host_size);
    return true;
}

struct address_text address_format(const struct address *address)
{
    struct address_text formatted;
    snprintf(formatted.text, sizeof(formatted.text),
             strchr(address->host, ':') ? "[%s]:%u" : "%s:%u", address->host, address->port);
    return formatted;
}

bool address_equal(const struct address *a, const struct address *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

bool address_is_loopback(const struct address *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, address->host, &v4) == 1) {
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    return inet_pton(AF_INET6, address->host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

struct address address_of_socket(const struct sockaddr_storage *socket_address)
{
    struct address address = {.host = "unknown"};
    char port[NI_MAXSERV] = "0";
    getnameinfo((const struct sockaddr *)socket_address, sizeof(*socket_address), address.host,
                sizeof(address.host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
    address.port = (uint16_t)strtoul(port, NULL, 10);
    return address;
}

struct address address_of_listener(int descriptor)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    getsockname(descriptor, (struct sockaddr *)&bound, &size);
    return address_of_socket(&bound);
}

/* Returns the descriptor, or a negative errno. */
static int listen_on(const struct addrinfo *place)
{
    int descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return -errno;
    }
    const int on = 1;
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
        bind(descriptor, place->ai_addr, place->ai_addrlen) == 0 &&
        listen(descriptor, SOMAXCONN) == 0) {
        return descriptor;
    }
    int cause = errno;
    close(descriptor);
    return -cause;
}

int address_listen(const struct address *address, struct error *error)
{
    char port[NI_MAXSERV];
    snprintf(port, sizeof(port), "%u", address->port);
    struct addrinfo *places;
    int status =
        getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (status != 0) {
        error_set(error, "cannot listen on %s: %s", address_format(address).text,
                  gai_strerror(status));
        return -1;
    }
    /* Hadoop's scripts make Java prefer IPv4, so that is what a name such as localhost means. */
    const struct addrinfo *chosen = places;
    while (chosen->ai_family != AF_INET && chosen->ai_next != NULL) {
        chosen = chosen->ai_next;
    }
    int descriptor = listen_on(chosen->ai_family == AF_INET ? chosen : places);
    freeaddrinfo(places);
    if (descriptor < 0) {
        error_set(error, "cannot listen on %s: %s", address_format(address).text,
                  strerror(-descriptor));
        return -1;
    }
    return descriptor;
}

bool address_before_redirect(int descriptor, struct address *called)
{
    /* The same option at both levels. Its headers clash with the C library's. */
    enum { ORIGINAL_DESTINATION = 80 };
    struct sockaddr_storage original = {0};
    socklen_t size = sizeof(original);
    if (getsockopt(descriptor, IPPROTO_IP, ORIGINAL_DESTINATION, &original, &size) != 0 &&
        getsockopt(descriptor, IPPROTO_IPV6, ORIGINAL_DESTINATION, &original, &size) != 0) {
        return false;
    }
    *called = address_of_socket(&original);
    /* A socket for both families has its own spelling of an IPv4 address. */
    static const char mapped[] = "::ffff:";
    struct address own = address_of_listener(descriptor);
    size_t skipped = strncmp(own.host, mapped, strlen(mapped)) == 0 ? strlen(mapped) : 0;
    return called->port != own.port || strcmp(called->host, own.host + skipped) != 0;
}
