/* The integrity and privacy layers of DIGEST-MD5 (RFC 2831, sections 2.3 and 2.4), with 3des. */
#include <endian.h>
#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/alloc.h"
#include "common/ipc/digest.h"

/* A token is the data, padding if it is encrypted, a MAC, and then the trailer in the clear. */
enum { MAC_SIZE = 10, TRAILER_SIZE = 6, BLOCK_SIZE = 8, DES_KEY_BITS = 7 };

#define SIGNING_PHRASE "Digest session key to %s signing key magic constant"
#define SEALING_PHRASE "Digest H(A1) to %s sealing key magic constant"
#define UPSTREAM "client-to-server"
#define DOWNSTREAM "server-to-client"

struct direction {
    uint8_t signing_key[DIGEST_SIZE];
    uint32_t sequence;
    EVP_CIPHER_CTX *cipher; /* NULL for integrity alone; it chains from token to token */
};

struct digest_seal {
    struct seal base;
    EVP_MAC_CTX *hmac;
    struct direction sending;
    struct direction receiving;
    size_t deciphered; /* of the next token */
};

/* Writes the MAC and the trailer of a direction's next token. */
static bool sign(EVP_MAC_CTX *hmac, struct direction *direction, struct bytes data, uint8_t *end)
{
    const uint16_t message_type = htobe16(1);
    const uint32_t sequence = htobe32(direction->sequence++);
    uint8_t mac[DIGEST_SIZE];
    size_t size;
    if (!EVP_MAC_init(hmac, direction->signing_key, DIGEST_SIZE, NULL) ||
        !EVP_MAC_update(hmac, (const uint8_t *)&sequence, sizeof(sequence)) ||
        !EVP_MAC_update(hmac, data.data, data.size) ||
        !EVP_MAC_final(hmac, mac, &size, sizeof(mac))) {
        return false;
    }
    end = mempcpy(end, mac, MAC_SIZE);
    end = mempcpy(end, &message_type, sizeof(message_type));
    memcpy(end, &sequence, sizeof(sequence));
    return true;
}

static bool apply_cipher(EVP_CIPHER_CTX *cipher, uint8_t *data, size_t size)
{
    int written;
    return cipher == NULL || (size % BLOCK_SIZE == 0 && size <= INT_MAX &&
                              EVP_CipherUpdate(cipher, data, &written, data, (int)size));
}

static bool wrap(struct seal *base, struct arena *arena, struct bytes plain, struct bytes *token)
{
    struct digest_seal *seal = (struct digest_seal *)base;
    size_t padding = seal->sending.cipher ? BLOCK_SIZE - (plain.size + MAC_SIZE) % BLOCK_SIZE : 0;
    size_t body_size = plain.size + padding + MAC_SIZE;
    uint8_t *body = arena_alloc(arena, body_size + TRAILER_SIZE, 1);
    if (plain.size > 0) {
        memcpy(body, plain.data, plain.size);
    }
    memset(body + plain.size, (int)padding, padding);
    *token = (struct bytes){body, body_size + TRAILER_SIZE};
    return sign(seal->hmac, &seal->sending, plain, body + plain.size + padding) &&
           apply_cipher(seal->sending.cipher, body, body_size);
}

/* Shortens `data` by its padding, and tells whether that was well formed. */
static bool strip_padding(struct bytes *data)
{
    size_t padding = data->size > 0 ? data->data[data->size - 1] : 0;
    if (padding == 0 || padding > BLOCK_SIZE || padding > data->size) {
        return false;
    }
    data->size -= padding;
    size_t difference = 0;
    for (size_t i = 0; i < padding; i++) {
        difference |= data->data[data->size + i] ^ padding;
    }
    return difference == 0;
}

static void prepare(struct seal *base, uint8_t *token, size_t arrived, size_t size)
{
    struct digest_seal *seal = (struct digest_seal *)base;
    size_t end = MIN(arrived, size - MIN(size, TRAILER_SIZE)) / BLOCK_SIZE * BLOCK_SIZE;
    if (end > seal->deciphered &&
        apply_cipher(seal->receiving.cipher, token + seal->deciphered, end - seal->deciphered)) {
        seal->deciphered = end;
    }
}

static bool unwrap(struct seal *base, struct arena *arena, struct bytes token, struct bytes *plain)
{
    struct digest_seal *seal = (struct digest_seal *)base;
    uint8_t expected[MAC_SIZE + TRAILER_SIZE];
    size_t done = seal->deciphered;
    seal->deciphered = 0;
    if (token.size < sizeof(expected) || token.size - TRAILER_SIZE < done) {
        return false;
    }
    uint8_t *body = memcpy(arena_alloc(arena, token.size, 1), token.data, token.size);
    if (!apply_cipher(seal->receiving.cipher, body + done, token.size - TRAILER_SIZE - done)) {
        return false;
    }
    struct bytes data = {body, token.size - sizeof(expected)};
    const uint8_t *signature = body + data.size;
    /* The MAC is computed after bad padding too, so that the two faults look alike. */
    bool well_padded = seal->receiving.cipher == NULL || strip_padding(&data);
    if (!sign(seal->hmac, &seal->receiving, data, expected) ||
        CRYPTO_memcmp(expected, signature, sizeof(expected)) != 0 || !well_padded) {
        return false;
    }
    *plain = data;
    return true;
}

static void destroy(struct seal *base)
{
    struct digest_seal *seal = (struct digest_seal *)base;
    EVP_MAC_CTX_free(seal->hmac);
    EVP_CIPHER_CTX_free(seal->sending.cipher);
    EVP_CIPHER_CTX_free(seal->receiving.cipher);
    free(seal);
}

static bool derive_key(uint8_t key[DIGEST_SIZE], const uint8_t session_key[DIGEST_SIZE],
                       bool for_signing, const char *way)
{
    char input[DIGEST_SIZE + sizeof(SIGNING_PHRASE UPSTREAM)];
    int size = snprintf(mempcpy(input, session_key, DIGEST_SIZE), sizeof(input) - DIGEST_SIZE,
                        for_signing ? SIGNING_PHRASE : SEALING_PHRASE, way);
    return EVP_Digest(input, DIGEST_SIZE + (size_t)size, key, NULL, EVP_md5(), NULL);
}

static bool start_cipher(struct direction *direction, const uint8_t session_key[DIGEST_SIZE],
                         const char *way, bool encrypts)
{
    uint8_t sealing_key[DIGEST_SIZE];
    if (!derive_key(sealing_key, session_key, false, way)) {
        return false;
    }
    /* DES takes seven bits of key from each byte, and ignores the lowest. */
    uint8_t des_keys[2 * BLOCK_SIZE];
    for (size_t i = 0; i < sizeof(des_keys); i++) {
        size_t bit = i * DES_KEY_BITS;
        const uint8_t *pair = &sealing_key[bit / CHAR_BIT];
        des_keys[i] = (uint8_t)((pair[0] << CHAR_BIT | pair[1]) >> (CHAR_BIT - bit % CHAR_BIT));
    }
    const uint8_t *iv = sealing_key + DIGEST_SIZE - BLOCK_SIZE;
    direction->cipher = EVP_CIPHER_CTX_new();
    return direction->cipher != NULL &&
           EVP_CipherInit_ex(direction->cipher, EVP_des_ede_cbc(), NULL, des_keys, iv, encrypts) &&
           EVP_CIPHER_CTX_set_padding(direction->cipher, false);
}

static bool start_hmac(struct digest_seal *seal)
{
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, OSSL_DIGEST_NAME_MD5, 0),
        OSSL_PARAM_construct_end(),
    };
    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
    seal->hmac = algorithm ? EVP_MAC_CTX_new(algorithm) : NULL;
    EVP_MAC_free(algorithm);
    return seal->hmac != NULL && EVP_MAC_CTX_set_params(seal->hmac, parameters);
}

bool digest_seal_create(struct seal **seal, const uint8_t session_key[DIGEST_SIZE],
                        enum protection protection, bool is_server, struct error *error)
{
    *seal = NULL;
    if (protection == PROTECTION_AUTHENTICATION) {
        return true;
    }
    struct digest_seal *made = alloc_zeroed(1, sizeof(*made));
    made->base =
        (struct seal){.wrap = wrap, .unwrap = unwrap, .destroy = destroy, .prepare = prepare};
    const char *out = is_server ? DOWNSTREAM : UPSTREAM;
    const char *in = is_server ? UPSTREAM : DOWNSTREAM;
    bool ready = start_hmac(made) &&
                 derive_key(made->sending.signing_key, session_key, true, out) &&
                 derive_key(made->receiving.signing_key, session_key, true, in);
    if (ready && protection == PROTECTION_PRIVACY) {
        ready = start_cipher(&made->sending, session_key, out, true) &&
                start_cipher(&made->receiving, session_key, in, false);
    }
    if (!ready) {
        destroy(&made->base);
        return error_set(error, "libcrypto withholds HMAC-MD5 or 3DES; check its providers");
    }
    *seal = &made->base;
    return true;
}
