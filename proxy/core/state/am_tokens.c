#include "proxy/core/state/am_tokens.h"

#include <sodium/crypto_generichash.h>
#include <sodium/utils.h>

#include "common/codec/codec.h"
#include "common/yarn/seal.h"

#define HOME_TOKEN "home"
#define CLIENT_KEY "client"

static struct bytes first_password_at_home(const struct am_tokens *tokens)
{
    return tokens->real_password.size > 0 ? tokens->real_password : tokens->launch.password;
}

/* Only home, the NodeManager's user and an AM without a substitute know this password. */
static struct seal_key key_of(const struct am_tokens *tokens)
{
    struct seal_key key;
    struct bytes password = first_password_at_home(tokens);
    crypto_generichash(key.bytes, sizeof(key.bytes), password.data, password.size, NULL, 0);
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

void am_tokens_begin(struct am_tokens *tokens, struct arena *arena, const struct token *token,
                     struct bytes real_password)
{
    bytes_free(&tokens->client_key);
    bytes_assign(&tokens->real_password, real_password);
    if (token == NULL) {
        token_assign(&tokens->launch, NULL);
        token_assign(&tokens->home, NULL);
        return;
    }
    struct token launch = *token;
    launch.identifier = am_tokens_launch_identifier(arena, token->identifier);
    token_assign(&tokens->launch, &launch);
    launch.password = first_password_at_home(tokens);
    token_assign(&tokens->home, &launch);

    struct seal_key key = key_of(tokens);
    struct amrm_identifier identifier = {0};
    codec_decode_amrm_identifier(arena, token->identifier, &identifier);
    struct application_id id = identifier.attempt.application;
    struct bytes opened;
    struct token home;
    if (seal_open(arena, &key, id, HOME_TOKEN, identifier.sealed_home_token, &opened) &&
        codec_decode_token(arena, opened, &home)) {
        token_assign(&tokens->home, &home);
    }
    if (seal_open(arena, &key, id, CLIENT_KEY, identifier.sealed_client_key, &opened)) {
        bytes_assign(&tokens->client_key, opened);
    }
}

const struct token *am_tokens_find(const struct am_tokens *tokens, struct bytes identifier)
{
    if (identifier.size == 0) {
        return NULL;
    }
    if (bytes_equal(tokens->launch.identifier, identifier)) {
        return &tokens->launch;
    }
    bool may_hold_homes = tokens->real_password.size == 0;
    return may_hold_homes && bytes_equal(tokens->home.identifier, identifier) ? &tokens->home
                                                                              : NULL;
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
    *changed = accepted && known == &tokens->home;
    if (*changed) {
        token_assign(&tokens->launch, known);
    }
    return accepted;
}

bool am_tokens_roll(struct am_tokens *tokens, const struct token *token)
{
    bool is_new =
        token->identifier.size > 0 && !bytes_equal(tokens->home.identifier, token->identifier);
    if (is_new) {
        token_assign(&tokens->home, token);
    }
    return is_new;
}

struct token am_tokens_for_am(const struct am_tokens *tokens, struct arena *arena)
{
    struct token token = tokens->launch;
    struct token home = {.identifier = tokens->home.identifier, .password = tokens->home.password};
    struct seal_key key = key_of(tokens);
    struct amrm_identifier identifier = {0};
    codec_decode_amrm_identifier(arena, home.identifier, &identifier);
    struct application_id id = identifier.attempt.application;
    identifier.launch_identifier = token.identifier;
    identifier.sealed_home_token =
        seal_close(arena, &key, id, HOME_TOKEN, codec_encode_token(arena, &home));
    if (tokens->client_key.size > 0) {
        identifier.sealed_client_key = seal_close(arena, &key, id, CLIENT_KEY, tokens->client_key);
    }
    token.identifier = codec_encode_amrm_identifier(arena, &identifier);
    token.password = arena_bytes(arena, token.password);
    return token;
}
