/* SASL DIGEST-MD5 (RFC 2831) as Hadoop uses it for tokens: the user name is the identifier in
 * base64, and the password likewise. Output lives in the arena. */
#ifndef COMMON_IPC_DIGEST_H
#define COMMON_IPC_DIGEST_H

#include "common/ipc/mechanism.h"

#define DIGEST_METHOD "TOKEN"
#define DIGEST_MECHANISM "DIGEST-MD5"

struct digest_nonce {
    char text[41];
};

/* A random one. Every handshake needs its own. */
struct digest_nonce digest_fresh_nonce(void);

/* The client's side. It takes the strongest of `protections` that the server offers. The token is
 * copied. */
struct mechanism *digest_client_create(const struct token *token, unsigned protections,
                                       const struct digest_nonce *cnonce);

/* The server's side: an offer, then the client's identifier, and with its password the verdict. */
struct digest_server {
    struct digest_nonce nonce;
    unsigned protections;
};

struct negotiation_offer digest_server_offer(const struct digest_server *server,
                                             struct arena *arena);

/* Checks all of a response that needs no password. */
bool digest_server_identify(const struct digest_server *server, struct arena *arena,
                            struct bytes response, struct bytes *identifier, struct error *error);

/* Checks the whole response. `proof` goes to the client. The caller owns the seal, if one is due.
 */
bool digest_server_verify(const struct digest_server *server, struct arena *arena,
                          struct bytes response, struct bytes password, struct bytes *proof,
                          struct seal **seal, struct error *error);

/* digest_seal.c */
enum { DIGEST_SIZE = 16 };

/* Makes the seal for the session key H(A1), or NULL if the protection needs none. It fails if
 * libcrypto withholds an algorithm. */
bool digest_seal_create(struct seal **seal, const uint8_t session_key[DIGEST_SIZE],
                        enum protection protection, bool is_server, struct error *error);

#endif
