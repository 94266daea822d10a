/* Puts an application and its placed keys into the picker's terms. */
#ifndef PROXY_CORE_PLACEMENT_PICKER_SETUP_H
#define PROXY_CORE_PLACEMENT_PICKER_SETUP_H

#include "policies/placement/picker.h"
#include "proxy/core/state/state.h"

/* How long a new ask waits for every RM's listing, before it makes do with those at hand. */
enum { LISTING_PATIENCE_MS = 3000 };

/* For one step, with the application's containers counted. It is in `arena`. */
struct picker_setting picker_setup_setting(const struct application *application,
                                           struct arena *arena);

/* The sub-clusters in which the key's hosts may be picked. */
subcluster_set picker_setup_subclusters(const struct application *application,
                                        const struct key *key);

/* Leaves the rules that bind the key, and that have not given way after that long. */
void picker_setup_keep_rules(struct statement *statement, const struct key *key, int64_t waited);

/* It has no count yet, and borrows from `statement`. `over` is not empty. */
struct picker_question picker_setup_question(struct application *application, const struct key *key,
                                             const struct statement *statement, subcluster_set over,
                                             struct arena *arena);

#endif
