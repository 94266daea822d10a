/* Finds the password that goes with an AMRM token's identifier, for an AM's server to
 * hold the caller to. docs/security.md has the rules. */
#ifndef PROXY_AM_TOKEN_LOOKUP_H
#define PROXY_AM_TOKEN_LOOKUP_H

#include <uv.h>

#include "proxy/am/service.h"

struct token_lookup;

struct token_lookup_options {
    const char *const *local_dirs;
    size_t local_dir_count;
    struct am_service service;
    const struct log *log;
};

/* The result is the password, or else the exception is the one for the caller. `real_password` is
 * the one that home knows, if the other is a substitute. Both are borrowed. */
typedef void token_lookup_callback(void *context, const struct outcome *outcome,
                                   struct bytes real_password);

/* True for the refusal of a token whose attempt has its AM on this node, without a substitute. Such
 * an AM may have got the token from home itself. */
bool token_lookup_home_may_know(const struct outcome *outcome);

/* A caller with this identifier is refused in the daemon's name, and causes no warning. */
#define TOKEN_LOOKUP_PROBE "amrmproxyctl doctor"
#define TOKEN_LOOKUP_PROBE_ANSWER "amrmproxy has taken this call"

/* Copies the local dirs, and warns of each that it cannot read. */
struct token_lookup *token_lookup_create(uv_loop_t *loop,
                                         const struct token_lookup_options *options);

/* The attempt that an identifier names. False if it is not that of an AMRM token. */
bool token_lookup_attempt_of(struct bytes identifier, struct attempt_id *attempt);

/* Whether a running application knows that AMRM token. */
bool token_lookup_is_in_use(const struct token_lookup *lookup, struct bytes identifier);

/* Calls back exactly once: at once, or from the loop after a search of the disks. */
void token_lookup_find_password(struct token_lookup *lookup, struct bytes identifier,
                                token_lookup_callback *callback, void *context);

/* Ends every search with EXCEPTION_RETRIABLE. The memory is freed as the loop runs on. */
void token_lookup_destroy(struct token_lookup *lookup);

#endif
