/* Hadoop's tokens as the JSON server writes and reads them. */
#include <sodium/utils.h>
#include <string.h>

#include "common/ipc/tokens_file.h"
#include "proxy/am/json_records.h"
#include "proxy/http/json_text.h"

#define BASE64 sodium_base64_VARIANT_ORIGINAL

const struct token *json_token_of_file(struct arena *arena, struct bytes contents,
                                       struct error *error)
{
    struct tokens_file file = {0};
    if (!tokens_file_parse(&file, arena, contents, error)) {
        error_prefix(error, "cannot read the tokens file");
        return NULL;
    }
    const struct token *token = tokens_file_find(&file, AMRM_TOKEN_KIND);
    if (token == NULL) {
        error_set(error, "the tokens file holds no " AMRM_TOKEN_KIND ", so it is not an AM's");
    }
    return token;
}

const struct token *json_token_of_bearer(struct arena *arena, const char *bearer,
                                         struct error *error)
{
    size_t size = strlen(bearer);
    uint8_t *contents = arena_alloc(arena, size, 1);
    if (sodium_base642bin(contents, size, bearer, size, " ", &size, NULL, BASE64) != 0) {
        error_set(error, "the bearer token is not a tokens file in base64");
        return NULL;
    }
    return json_token_of_file(arena, (struct bytes){contents, size}, error);
}

static json_t *base64(struct arena *arena, struct bytes bytes)
{
    size_t size = sodium_base64_encoded_len(bytes.size, BASE64);
    return json_string(
        sodium_bin2base64(arena_alloc(arena, size, 1), size, bytes.data, bytes.size, BASE64));
}

json_t *json_token_as_bearer(struct arena *arena, const struct token *token)
{
    struct token bare = {token->identifier, token->password, AMRM_TOKEN_KIND, ""};
    return base64(arena, tokens_file_format(arena, TOKENS_FILE_WRITABLE, &bare, 1));
}

json_t *json_token_as_record(struct arena *arena, const struct token *token)
{
    return json_pack("{so so so so}", "identifier", base64(arena, token->identifier), "password",
                     base64(arena, token->password), "kind", json_text(token->kind), "service",
                     json_text(token->service));
}
