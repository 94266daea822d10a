/* Hadoop's records of policies as the Router reads them, and as drains change them. While the
 * Router is kept from a sub-cluster, a record gives it no weight, and one of our own records holds
 * what it would be otherwise: its *undrained* form. Edits apply to that form. It does no I/O. */
#ifndef PROXY_STORE_COMMON_ROUTER_RECORDS_H
#define PROXY_STORE_COMMON_ROUTER_RECORDS_H

#include "proxy/store/common/records.h"

/* {"drained": [ID], "records": {QUEUE: {"undrained": base64, "record": fingerprint of the one
 * written, "weights": the Router's in that}}}. It exists once we have changed any routing. */
#define OWN_ROUTER "router"

/* One of Hadoop's records, and the very bytes that it is stored as. */
struct router_record {
    struct hadoop_record parsed;
    struct bytes data;
};

/* What a Router follows where the store has no record of "*". */
struct hadoop_record router_records_default(struct store_records records);

/* `own` is the object of OWN_ROUTER. Fails if `stored` is NULL, unreadable or malformed. */
bool router_records_undrained(struct arena *arena, const struct store_record *stored, json_t *own,
                              struct router_record *out);

/* The member of OWN_ROUTER's "records" that leads back from one to the other, for json_decref. */
json_t *router_records_entry(struct arena *arena, const struct router_record *undrained,
                             const struct router_record *drained);

/* The ids of the sub-clusters that `drains` keep the Router from, as an array for json_decref. */
json_t *router_records_drained(json_t *drains);

/* Whether such an array has the id, in any letter case. */
bool router_records_is_among(const char *id, json_t *ids);

/* The first of those at which the Router may start a job by this routing, or NULL. */
const char *router_records_reaches(json_t *routing, json_t *drained);

/* The weights of `routing`, or else equal ones for `members`, with 0 for each of `drained`. For
 * json_decref. */
json_t *router_records_weights_without(json_t *routing, json_t *members, json_t *drained);

/* The undrained routing of "*" and of each queue with a record, as in struct store_snapshot, for
 * json_decref. `fault` says where the records do not agree with `drains`, or is empty. */
json_t *router_records_read(struct store_records records, json_t *drains, struct error *fault);

#endif
