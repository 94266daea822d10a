/* Policies from a file in any form that amrmproxyctl takes: our JSON, Hadoop's JSON in both
 * spellings, federation-weights.xml, or lines for `yarn routeradmin`. */
#ifndef PROXY_CTL_FORMATS_POLICY_INPUT_H
#define PROXY_CTL_FORMATS_POLICY_INPUT_H

#include "proxy/ctl/invocation.h"

/* It lives as long as the run. */
struct policy_input {
    json_t *queues;        /* {QUEUE: POLICY}, in our spelling */
    json_t *tiers;         /* or NULL */
    json_t *router;        /* as `policy get --json` shows it, or NULL */
    bool whole;            /* it is a policy document of ours, with every queue */
    const json_t *version; /* the one that such a document names, or NULL */
};

/* Reads the file that the operand names. --queue names the queue of a form that has none, and picks
 * one out of the others. Any sub-cluster may have a weight. Fails with a message that names the
 * file, the line and the cause. */
bool policy_input_read(struct invocation *run, struct policy_input *input);

#endif
