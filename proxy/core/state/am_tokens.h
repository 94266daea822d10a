/* An attempt's two AMRM tokens: the one that its AM proves itself with, and the one used at home.
 *
 * Both start from the token that the NodeManager got for the AM. If it has given the AM a
 * substitute, that has the same identifier and another password, and home is called with the real
 * one.
 *
 * Home replaces its token at each key roll-over, but the AM's stays good here for life, as a stock
 * client keeps its connection. In place of home's new token the AM gets its own again, with home's
 * sealed inside the identifier, under the real password. So a daemon that has lost its journal
 * learns both from the NodeManager's files and the AM's next call. The client-to-AM key travels the
 * same way, since home tells it only once. */
#ifndef PROXY_CORE_STATE_AM_TOKENS_H
#define PROXY_CORE_STATE_AM_TOKENS_H

#include "common/base/arena.h"
#include "common/yarn/token.h"

struct am_tokens {
    struct token launch;
    struct token home;
    struct bytes real_password; /* empty unless `launch` is a substitute */
    struct bytes client_key;    /* empty without Kerberos */
};

/* The identifier whose password the holder of this one must know. It is in `arena`, or the same. */
struct bytes am_tokens_launch_identifier(struct arena *arena, struct bytes identifier);

/* Starts an attempt with the token of its first call, or frees all if that is NULL. */
void am_tokens_begin(struct am_tokens *tokens, struct arena *arena, const struct token *token,
                     struct bytes real_password);

/* Either of the two by its identifier, or NULL. */
const struct token *am_tokens_find(const struct am_tokens *tokens, struct bytes identifier);

/* True if a caller with this token is the attempt's AM. `changed` is set if the tokens have to be
 * stored again. */
bool am_tokens_accept(struct am_tokens *tokens, struct arena *arena, const struct token *token,
                      bool *changed);

/* Takes a token from home's reply. False if there is none, or it is not new. */
bool am_tokens_roll(struct am_tokens *tokens, const struct token *token);

/* The token that the AM is to use from now on, in `arena`. */
struct token am_tokens_for_am(const struct am_tokens *tokens, struct arena *arena);

#endif
