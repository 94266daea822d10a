/* A JSON request's rules, packing, tiers and ladder, as the allocation tags that say the same. */
#ifndef PROXY_AM_JSON_PLACEMENT_H
#define PROXY_AM_JSON_PLACEMENT_H

#include <jansson.h>

#include "common/base/error.h"
#include "common/yarn/master.h"

/* Adds to `tags`, in `arena`, and checks them all. Whether the tiers exist is left to the core. */
bool json_placement_read(struct arena *arena, const json_t *request, string_array *tags,
                         struct error *error);

#endif
