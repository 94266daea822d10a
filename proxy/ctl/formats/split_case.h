/* One question to `amrmproxyctl split`: a federation, a policy and asks, read from JSON. */
#ifndef PROXY_CTL_FORMATS_SPLIT_CASE_H
#define PROXY_CTL_FORMATS_SPLIT_CASE_H

#include "policies/split/split.h"
#include "proxy/config/document.h"

struct split_case {
    struct arena arena;
    const char *name; /* or NULL */
    struct subcluster_names names;
    subcluster_set members; /* without those that only a node names */
    struct policy policy;
    struct topology *topology;
    struct split_view view;
    ARRAY(struct ask) asks;
};

/* Fills a zeroed case, which borrows strings from the document, or fails in the document's error.
 * Either way the case is for split_case_free. */
bool split_case_read(const struct document *document, struct split_case *question);
void split_case_free(struct split_case *question);

#endif
