/* One change of a daemon's policies, made against the version that was read. */
#ifndef PROXY_CTL_CLIENT_REVISION_H
#define PROXY_CTL_CLIENT_REVISION_H

#include "proxy/ctl/client/api.h"

#define POLICIES_PATH "/v1/policies"

/* The policies as they were read, and as they are to be. The JSON lives as long as the run. */
struct revision {
    struct api api;
    int64_t version;
    json_t *before;
    json_t *after;
    json_t *tiers_before;   /* NULL for none */
    json_t *tiers_after;    /* NULL to keep them */
    json_t *router_before;  /* NULL if the store is not the Router's */
    json_t *router_changes; /* the `router` of the edit, which starts out empty */
};

/* Reads the policies, and leaves a copy in `after`. `named` is the version that a file was made
 * from, or NULL; --if-version wins over it. Fails if that is not the present one. */
bool revision_begin(struct invocation *run, const json_t *named, struct revision *revision);

/* Each saves and shows what has changed, or with --dry-run shows what would. */
bool revision_finish(struct invocation *run, struct revision *revision);
bool revision_roll_back(struct invocation *run, struct revision *revision, int64_t to);

#endif
