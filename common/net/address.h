/* A host and a port, as settings write them, and sockets that listen on one. */
#ifndef COMMON_NET_ADDRESS_H
#define COMMON_NET_ADDRESS_H

#include <stdint.h>
#include <sys/socket.h>

#include "common/base/error.h"

enum { ADDRESS_HOST_SIZE = 256, ADDRESS_TEXT_SIZE = ADDRESS_HOST_SIZE + sizeof("[]:65535") };

struct address {
    char host[ADDRESS_HOST_SIZE]; /* a name or a numeric address, without brackets */
    uint16_t port;
};

struct address_text {
    char text[ADDRESS_TEXT_SIZE];
};

/* Reads "host:port" or "[IPv6 address]:port". Port 0 passes: to a listener it means any. */
bool address_parse(struct address *address, const char *text, struct error *error);

/* The form that address_parse reads. `address_format(&a).text` lasts to the end of a statement. */
struct address_text address_format(const struct address *address);

/* By their spelling: no name is looked up. */
bool address_equal(const struct address *a, const struct address *b);

/* True if the host is numeric, and only this machine can reach it. */
bool address_is_loopback(const struct address *address);

/* The numeric form of an IPv4 or IPv6 socket address. */
struct address address_of_socket(const struct sockaddr_storage *socket_address);

/* Returns a listening, non-blocking descriptor for the caller to close, or -1. It may block to look
 * a name up, so it is for start-up. */
int address_listen(const struct address *address, struct error *error);

/* Where a descriptor is bound, with the real port. */
struct address address_of_listener(int descriptor);

/* The address that the peer of an accepted socket has called. False unless the node's firewall has
 * led the connection elsewhere. */
bool address_before_redirect(int descriptor, struct address *called);

#endif
