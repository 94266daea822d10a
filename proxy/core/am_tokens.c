#include "proxy/core/am_tokens.h"

#include <sodium/crypto_generichash.h>
#include <sodium/utils.h>

#include "common/codec/codec.h"

#define SEALED_FOR "home"

/* Only the AM, its RM and the NodeManager's user know this password. */
static struct seal_key key_of(const struct token *launch)
{
    struct seal_key key;
    crypto_generichash(key.bytes, sizeof(key.bytes), launch->password.data, launch->password.size,
                       NULL, 0);
    return key;
}

struct bytes am_tokens_launch_identifier(struct arena *arena, struct bytes identifier)
{
    struct amrm_identifier outer;
    struct amrm_identifier inner;
    bool is_ours = codec_decode_amrm_identifier(arena, identifier, &outer) &&
                   outer.launch_identifier.size > 0 &&
                   codec_decode_amrm_identifier(arena, outer.launch_identifier, &inner) &&
                   attempt_id_equal(inner.attempt, outer.attempt);
    return is_ours ? outer.launch_identifier : identifier;
}

void am_tokens_begin(struct am_tokens *tokens, struct arena *arena, const struct token *token)
{
    if (token == NULL) {
        kept_token_set(&tokens->launch, NULL);
        kept_token_set(&tokens->home, NULL);
        return;
    }
    struct token launch = *token;
    launch.identifier = am_tokens_launch_identifier(arena, token->identifier);
    struct seal_key key = key_of(&launch);
    struct amrm_identifier identifier;
    struct bytes opened;
    struct token rolled;
    bool has_rolled = codec_decode_amrm_identifier(arena, token->identifier, &identifier) &&
                      seal_open(arena, &key, identifier.attempt.application, SEALED_FOR,
                                identifier.sealed_home_token, &opened) &&
                      codec_decode_token(arena, opened, &rolled);
    kept_token_set(&tokens->launch, &launch);
    kept_token_set(&tokens->home, has_rolled ? &rolled : &launch);
}

const struct token *am_tokens_find(const struct am_tokens *tokens, struct bytes identifier)
{
    if (identifier.size == 0) {
        return NULL;
    }
    if (bytes_equal(tokens->launch.token.identifier, identifier)) {
        return &tokens->launch.token;
    }
    return bytes_equal(tokens->home.token.identifier, identifier) ? &tokens->home.token : NULL;
}

bool am_tokens_accept(struct am_tokens *tokens, struct arena *arena, const struct token *token,
                      bool *changed)
{
    const struct token *known =
        am_tokens_find(tokens, token->identifier)
            ?: am_tokens_find(tokens, am_tokens_launch_identifier(arena, token->identifier));
    bool accepted =
        known != NULL && known->password.size == token->password.size &&
        sodium_memcmp(known->password.data, token->password.data, known->password.size) == 0;
    /* In journal format 1 an AM may hold home's rolled token itself. Its connection must outlast
     * the next roll-over too. */
    *changed = accepted && known == &tokens->home.token;
    if (*changed) {
        kept_token_set(&tokens->launch, known);
    }
    return accepted;
}

bool am_tokens_roll(struct am_tokens *tokens, struct arena *arena, const struct token *token,
                    struct token *for_am)
{
    if (token->identifier.size == 0 ||
        bytes_equal(tokens->home.token.identifier, token->identifier)) {
        return false;
    }
    kept_token_set(&tokens->home, token);
    const struct token *launch = &tokens->launch.token;
    struct seal_key key = key_of(launch);
    struct amrm_identifier identifier = {0};
    codec_decode_amrm_identifier(arena, token->identifier, &identifier);
    struct token bare = {.identifier = token->identifier, .password = token->password};
    identifier.launch_identifier = launch->identifier;
    identifier.sealed_home_token = seal_close(arena, &key, identifier.attempt.application,
                                              SEALED_FOR, codec_encode_token(arena, &bare));
    *for_am = *token;
    for_am->identifier = codec_encode_amrm_identifier(arena, &identifier);
    for_am->password = arena_bytes(arena, launch->password);
    return true;
}
