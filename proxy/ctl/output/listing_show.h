/* What the RMs list, as text: hosts and jobs, and which RMs are missing from an answer. */
#ifndef PROXY_CTL_OUTPUT_LISTING_SHOW_H
#define PROXY_CTL_OUTPUT_LISTING_SHOW_H

#include "proxy/ctl/invocation.h"

/* These take an answer of the routes under /v1/nodes. The last fails if an RM has given no listing.
 */
void listing_show_nodes(struct invocation *run, const json_t *answer);
void listing_show_host_drains(struct invocation *run, const json_t *answer);
bool listing_has_all_nodes(struct invocation *run, const json_t *answer);

/* The answer's "applications", and how many of its "total" those leave out. */
void listing_show_jobs(struct invocation *run, const json_t *answer);

/* Fails if the answer has "unanswered" sub-clusters, after a note on each. */
bool listing_is_whole(struct invocation *run, const json_t *answer);

#endif
