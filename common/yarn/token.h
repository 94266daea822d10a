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
