/* What the connection code needs of a SASL mechanism. An implementation starts its own struct with
 * one of these. Output lives in the arena, and `destroy` frees the whole. */
#ifndef COMMON_IPC_MECHANISM_H
#define COMMON_IPC_MECHANISM_H

#include "common/base/error.h"
#include "common/codec/envelope.h"

/* The levels of hadoop.rpc.protection. A set of them is their bits in an unsigned. */
enum protection {
    PROTECTION_AUTHENTICATION = 1,
    PROTECTION_INTEGRITY = 2,
    PROTECTION_PRIVACY = 4,
    PROTECTION_ANY = PROTECTION_AUTHENTICATION | PROTECTION_INTEGRITY | PROTECTION_PRIVACY,
};

/* Signs or encrypts what follows a handshake. Tokens must arrive in the order of their making, and
 * a seal that has failed once is of no more use. */
struct seal {
    bool (*wrap)(struct seal *seal, struct arena *arena, struct bytes plain, struct bytes *token);
    bool (*unwrap)(struct seal *seal, struct arena *arena, struct bytes token, struct bytes *plain);
    void (*destroy)(struct seal *seal);

    /* Does the slow part of `unwrap` in place, on what has arrived of the next token of `size`
     * bytes, so that a large one holds up nobody else. May be NULL. */
    void (*prepare)(struct seal *seal, uint8_t *token, size_t arrived, size_t size);

    size_t wrap_limit; /* the most that one token may hold, or 0 for any amount */
};

/* `exception` is NULL if the mechanism is ready to respond. */
typedef void mechanism_callback(void *context, const char *exception, const char *message);

/* The client's side of one handshake. */
struct mechanism {
    const char *method; /* Hadoop's name, such as TOKEN */
    const char *name;   /* SASL's name, such as DIGEST-MD5 */

    /* NULL unless the first response takes slow work. The callback comes later, and once, unless
     * the mechanism is destroyed before. */
    void (*prepare)(struct mechanism *mechanism, const char *protocol, const char *server_id,
                    mechanism_callback *callback, void *context);

    /* Answers `offer->challenge`, which is empty if the server has sent none yet. */
    bool (*respond)(struct mechanism *mechanism, struct arena *arena,
                    const struct negotiation_offer *offer, struct bytes *response,
                    struct error *error);

    /* Checks the server's last word. The caller owns the seal, which stays NULL if none is due. */
    bool (*finish)(struct mechanism *mechanism, struct bytes proof, struct seal **seal,
                   struct error *error);

    void (*destroy)(struct mechanism *mechanism);
};

#endif
