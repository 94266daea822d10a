/* What the records of a federation store mean, as one JSON object: {"version", "members", "queues",
 * "tiers", "drains", "router"}. It does no I/O. */
#ifndef PROXY_STORE_COMMON_CONTENTS_H
#define PROXY_STORE_COMMON_CONTENTS_H

#include "proxy/store/common/records.h"

/* For json_decref. What cannot be used keeps its value from `last`, which may be NULL, and is named
 * in `faults`, which is empty otherwise. */
json_t *contents_read(struct store_records records, json_t *last, struct error *faults);

#endif
