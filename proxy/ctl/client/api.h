/* Calls to a daemon's admin API. No proxy is used and no redirect is followed, so the token goes to
 * the address that was named and to no other. */
#ifndef PROXY_CTL_CLIENT_API_H
#define PROXY_CTL_CLIENT_API_H

#include "proxy/ctl/invocation.h"

struct api {
    struct invocation *run;
    const char *url; /* without a slash at its end */
    const char *token_file;
    const char *read_token_file; /* the settings' own, unless the caller has named a token */
    const char *cacert;          /* the only authority to trust; NULL for the system's */
    bool own_certificate; /* the listener is this node's, whatever name its certificate bears */
    long status;          /* HTTP's, of the last call; 0 if no answer came */
    bool timed_out;       /* that call has, as opposed to being refused */
};

/* Takes the address and the token from the flags, the environment or the settings. */
bool api_open(struct api *api, struct invocation *run);

/* The answer lives as long as the run. `body` may be NULL. Each fails with NULL, and sets the run's
 * error and exit status. */
json_t *api_call(struct api *api, const char *method, const char *path, const json_t *body);
json_t *api_get(struct api *api, const char *path);

/* Asks for the health check, which takes no token. Fails as those do. */
bool api_is_up(struct api *api);

/* Opens the API for one GET. */
json_t *api_fetch(struct invocation *run, const char *path);

/* `before`, then `id` escaped as one part of a path, then `after`. */
const char *api_path(struct invocation *run, const char *before, const char *id, const char *after);

/* The daemon on `host`, with the least token that `api` has, and with its scheme and port unless
 * these are given. Nothing is sent. Fails if they make no URL. */
bool api_on_host(const struct api *api, const char *host, const char *scheme, const char *port,
                 struct api *out);

#endif
