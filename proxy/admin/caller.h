/* Who calls the admin API. An operator's own token is looked up in the store for each request, so
 * that a revocation holds at once, also on a node that does not follow the store. */
#ifndef PROXY_ADMIN_CALLER_H
#define PROXY_ADMIN_CALLER_H

#include "common/base/pointers.h"
#include "proxy/http/http.h"
#include "proxy/store/store.h"

/* Starts out zeroed. */
struct callers {
    json_t *operators; /* as last read, or NULL */
    char *key;         /* of their digests */
    bool failed;       /* the last reading has */

    struct pointers reading; /* the requests that the reading under way is for */
    struct pointers waiting; /* those that came since, and need the next */
    size_t strangers;        /* how many of both have a token that was not known */
    uint64_t paused_until;   /* the loop's time until which such a token causes no reading */
};

/* The name in the request's token if that has the form of an operator's own, or else NULL. It is
 * proven once the request has reached its handler. */
const char *caller_operator(struct http_request *request);

/* Whether that token was good when the store was last read. */
bool caller_is_known(const struct http_request *request);

/* Calls `next` if the store has the operator's token now, and otherwise answers the request. */
void caller_check(struct http_request *request, void (*next)(struct http_request *request));

/* The 401 for a missing or wrong token. */
struct http_reply caller_refusal(struct http_request *request);

/* The author of the change that the request makes. It lives as long as the request. */
const char *caller_author(struct http_request *request);

/* Logs that the request has made its change. */
void caller_log_change(struct http_request *request);

/* Takes the result of a store's `operators` that has succeeded. */
void callers_update(struct callers *callers, const struct store_result *result);

void callers_free(struct callers *callers);

#endif
