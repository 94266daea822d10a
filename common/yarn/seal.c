#include "common/yarn/seal.h"

#include <sodium.h>
#include <string.h>

/* A sealed token is the format's number in one byte, a nonce, the cipher text and its tag. */
enum {
    SEAL_FORMAT = 1,
    NONCE_SIZE = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    HEADER_SIZE = 1 + NONCE_SIZE,
    OVERHEAD = HEADER_SIZE + crypto_aead_xchacha20poly1305_ietf_ABYTES,
};

bool seal_derive_key(struct seal_key *key, const char *secret, struct error *error)
{
    static const uint8_t purpose[] = "amrmproxy token seal";
    if (strlen(secret) < SEAL_MIN_SECRET) {
        return error_set(error, "the secret needs at least %d characters", SEAL_MIN_SECRET);
    }
    crypto_generichash(key->bytes, sizeof(key->bytes), (const uint8_t *)secret, strlen(secret),
                       purpose, sizeof(purpose) - 1);
    return true;
}

static struct bytes binding(struct arena *arena, struct application_id id, const char *subcluster)
{
    return bytes_of_string(
        arena_format(arena, "%d/%s/%s", SEAL_FORMAT, application_id_text(id).text, subcluster));
}

struct bytes seal_close(struct arena *arena, const struct seal_key *key, struct application_id id,
                        const char *subcluster, struct bytes token)
{
    struct bytes bound = binding(arena, id, subcluster);
    uint8_t *sealed = arena_alloc(arena, token.size + OVERHEAD, 1);
    sealed[0] = SEAL_FORMAT;
    /* A keyed hash of all that is sealed never repeats for another content, and needs no chance. */
    struct bytes content = arena_join(arena, bound, token);
    crypto_generichash(sealed + 1, NONCE_SIZE, content.data, content.size, key->bytes,
                       sizeof(key->bytes));
    crypto_aead_xchacha20poly1305_ietf_encrypt(sealed + HEADER_SIZE, NULL, token.data, token.size,
                                               bound.data, bound.size, NULL, sealed + 1,
                                               key->bytes);
    return (struct bytes){sealed, token.size + OVERHEAD};
}

bool seal_open(struct arena *arena, const struct seal_key *key, struct application_id id,
               const char *subcluster, struct bytes sealed, struct bytes *token)
{
    if (sealed.size < OVERHEAD || sealed.data[0] != SEAL_FORMAT) {
        return false;
    }
    struct bytes bound = binding(arena, id, subcluster);
    uint8_t *plain = arena_alloc(arena, sealed.size - OVERHEAD, 1);
    *token = (struct bytes){plain, sealed.size - OVERHEAD};
    return crypto_aead_xchacha20poly1305_ietf_decrypt(plain, NULL, NULL, sealed.data + HEADER_SIZE,
                                                      sealed.size - HEADER_SIZE, bound.data,
                                                      bound.size, sealed.data + 1, key->bytes) == 0;
}
