/* NM tokens on their way to the AM. An RM sends each only once. A secondary's are kept after
 * delivery, since its unmanaged AM outlives an attempt and the next attempt needs them again. */
#ifndef PROXY_CORE_STATE_NM_TOKENS_H
#define PROXY_CORE_STATE_NM_TOKENS_H

#include "common/base/hash.h"
#include "common/yarn/master.h"
#include "proxy/core/step/dirty_records.h"

struct kept_nm_token {
    struct stored stored;
    UT_hash_handle hh;
    struct kept_nm_token *prev, *next; /* in `undelivered` */
    struct bytes raw;
    bool lasting;   /* kept for the next attempt */
    uint8_t node[]; /* its port and its host */
};

struct nm_tokens {
    struct dirty_records *dirty;
    struct kept_nm_token *table;
    struct kept_nm_token *undelivered;
};

void nm_tokens_free(struct nm_tokens *tokens);

/* Replaces the node's token. */
struct kept_nm_token *nm_tokens_put(struct nm_tokens *tokens, struct arena *arena,
                                    const struct nm_token *token, bool lasting);

void nm_tokens_put_all(struct nm_tokens *tokens, struct arena *arena, nm_token_array all,
                       bool lasting);

bool nm_tokens_have(const struct nm_tokens *tokens, struct arena *arena, const char *host,
                    int32_t port);

/* Marks a lasting token as delivered, and frees any other. */
void nm_tokens_mark_delivered(struct nm_tokens *tokens, struct kept_nm_token *token);

void nm_tokens_deliver(struct nm_tokens *tokens, struct arena *arena, nm_token_array *out);

/* Drops home's tokens, and makes the others undelivered. */
void nm_tokens_begin_attempt(struct nm_tokens *tokens);

#endif
