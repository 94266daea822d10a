/* Reads our own tags, such as amrmproxy:spread=rack:at_most=2. docs/placement.md lists them. */
#ifndef POLICIES_CONSTRAINTS_TAGS_H
#define POLICIES_CONSTRAINTS_TAGS_H

#include "policies/constraints/statement.h"

enum { MAX_OWN_TAG_LENGTH = 400, MAX_PLAIN_TAGS = 64 };

/* Adds to `statement` what the tags say. `request` is the one that has them, or NULL for an
 * application's, which need no arena. The message of a failure quotes the tag. */
bool tags_read(struct arena *arena, string_array tags, const struct scheduling_request *request,
               const struct tiers *tiers, struct statement *statement, struct error *error);

/* True if one of a request's tags is the one that cancels. */
bool tags_cancel(string_array tags);

#endif
