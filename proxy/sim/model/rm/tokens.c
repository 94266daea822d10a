/* The RM's tokens, and the roll-over of the key behind the AMs'. */
#include "proxy/sim/model/rm/state.h"

#include <string.h>

#include "common/base/hash.h"
#include "common/codec/codec.h"

enum { PASSWORD_SIZE = 20 };

static struct bytes password_of(const struct rm *rm, struct bytes identifier, struct arena *arena)
{
    enum { WORDS = (PASSWORD_SIZE + 7) / 8 };
    uint64_t *words = arena_alloc(arena, WORDS, sizeof(*words));
    struct hash_key key = {0};
    memcpy(key.bytes, &rm->config.secret, sizeof(rm->config.secret));
    for (size_t i = 0; i < WORDS; i++) {
        key.bytes[sizeof(key.bytes) - 1] = (uint8_t)i;
        words[i] = hash_of(&key, identifier.data, identifier.size);
    }
    return (struct bytes){(const uint8_t *)words, PASSWORD_SIZE};
}

struct token tokens_for_am(const struct rm *rm, const struct rm_application *application,
                           struct arena *arena)
{
    struct amrm_identifier identifier = {.attempt = application->attempt,
                                         .key_id = application->key_id};
    struct bytes encoded = codec_encode_amrm_identifier(arena, &identifier);
    return (struct token){encoded, password_of(rm, encoded, arena), AMRM_TOKEN_KIND, ""};
}

struct token tokens_opaque(const char *kind, const char *subject, const char *host,
                           struct arena *arena)
{
    return (struct token){
        .identifier = bytes_of_string(arena_string(arena, subject)),
        .password = bytes_of_string("simulated"),
        .kind = kind,
        .service = arena_format(arena, "%s:%d", host, NODE_PORT),
    };
}

void tokens_for_node(struct rm_application *application, const char *host, struct arena *arena,
                     nm_token_array *tokens)
{
    if (names_add(&application->tokened_hosts, host)) {
        *ARRAY_PUSH(arena, *tokens) = (struct nm_token){
            .host = host,
            .port = NODE_PORT,
            .token =
                tokens_opaque("NMToken", attempt_id_text(application->attempt).text, host, arena),
        };
    }
}

struct outcome tokens_password(const struct rm *rm, struct bytes identifier,
                               struct amrm_identifier *decoded, struct arena *arena)
{
    if (!codec_decode_amrm_identifier(arena, identifier, decoded)) {
        return rm_exception(arena, EXCEPTION_INVALID_TOKEN, "The token is not an AMRM token");
    }
    if (state_find_attempt(rm, decoded->attempt) == NULL) {
        return rm_exception(arena, EXCEPTION_INVALID_TOKEN,
                            "%s not found in AMRMTokenSecretManager.",
                            attempt_id_text(decoded->attempt).text);
    }
    if (decoded->key_id != rm->key_id && decoded->key_id != rm->newest_key_id) {
        return rm_exception(arena, EXCEPTION_INVALID_TOKEN, "Invalid AMRMToken from %s",
                            attempt_id_text(decoded->attempt).text);
    }
    return (struct outcome){.result = password_of(rm, identifier, arena)};
}

struct outcome rm_password(const struct rm *rm, struct bytes identifier, struct arena *arena)
{
    struct amrm_identifier decoded;
    return tokens_password(rm, identifier, &decoded, arena);
}

void rm_roll_key(struct rm *rm, int64_t now)
{
    rm_activate_key(rm);
    rm->newest_key_id++;
    rm->activate_at = now + rm->config.key_activation;
}

void rm_activate_key(struct rm *rm)
{
    rm->key_id = rm->newest_key_id;
}
