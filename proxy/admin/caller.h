/* Who calls the admin API. An operator's own token is looked up in the store for each request, so
 * that a revocation holds at once, also on a node that does not follow the store. */
#ifndef PROXY_ADMIN_CALLER_H
#define PROXY_ADMIN_CALLER_H

#include "proxy/http/http.h"
#include "proxy/store/store.h"

/* What the admin has last read of the operators, and the requests that wait for a reading. */
struct callers;

struct callers *callers_create(void);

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

/* Takes NULL. */
void callers_destroy(struct callers *callers);

#endif
