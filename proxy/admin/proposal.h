/* Policies that a request proposes. They may take megabytes, so the admin's worker parses and
 * checks them. */
#ifndef PROXY_ADMIN_PROPOSAL_H
#define PROXY_ADMIN_PROPOSAL_H

#include "proxy/config/policy/policy_file.h"
#include "proxy/http/body.h"
#include "proxy/store/store.h"

struct proposal;

struct proposal_use {
    const struct body_field
        *fields; /* among "version", "queues", "tiers", "comment" and those of the Router */

    /* Each gets a sound proposal. The first, which may be NULL, runs on the worker. The second runs
     * on the loop, and must see to the answer. */
    void (*study)(struct proposal *proposal);
    void (*take)(struct proposal *proposal);
};

struct proposal {
    struct http_request *request;
    const struct proposal_use *use;
    void *context; /* in the request's arena */
    struct policy_basis basis;
    json_t *body;

    struct policy_file checked;
    struct store_edit edit;
    json_t *findings; /* what `study` leaves */
    bool sound;
    struct error error;
};

/* Takes the reference to `body`; with NULL, it is the request's own. If the policies are not sound,
 * it answers the request. The proposal lives until `take` returns. */
void proposal_check(struct http_request *request, json_t *body, const struct proposal_use *use,
                    void *context);

#endif
