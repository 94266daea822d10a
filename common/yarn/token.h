/* Hadoop's security tokens. The password never goes into a log or an error. */
#ifndef COMMON_YARN_TOKEN_H
#define COMMON_YARN_TOKEN_H

#include "common/base/bytes.h"
#include "common/yarn/ids.h"

#define AMRM_TOKEN_KIND "YARN_AM_RM_TOKEN"

/* A token is absent when its identifier is empty. */
struct token {
    struct bytes identifier;
    struct bytes password;
    const char *kind;
    const char *service;
};

/* For an AMRM token that owns its bytes: replaces it with a copy of `token`, or frees it if that is
 * NULL. */
static inline void token_assign(struct token *owned, const struct token *token)
{
    bytes_assign(&owned->identifier, token ? token->identifier : (struct bytes){0});
    bytes_assign(&owned->password, token ? token->password : (struct bytes){0});
    owned->kind = AMRM_TOKEN_KIND;
    owned->service = "";
}

/* What the identifier of an AMRM token holds. */
struct amrm_identifier {
    struct attempt_id attempt;
    int32_t key_id;

    /* Empty unless the daemon has made the token; see proxy/core/state/am_tokens.h. */
    struct bytes launch_identifier;
    struct bytes sealed_home_token;
    struct bytes sealed_client_key;
};

#endif
