/* What the picker is told and asked, as data. The modules that it calls read it too. */
#ifndef POLICIES_PLACEMENT_PICKER_INPUT_H
#define POLICIES_PLACEMENT_PICKER_INPUT_H

#include "policies/constraints/tiers.h"
#include "policies/inventory.h"
#include "policies/placement/container_counts.h"
#include "policies/split/policy.h"
#include "policies/topology.h"

struct pick {
    const struct machine *machine;
    int32_t containers;
};
typedef ARRAY(struct pick) pick_array;

struct picker_setting {
    const struct hash_key *hash_key;
    const struct inventory *inventory;
    const struct topology
        *topology; /* for the racks and owners of named hosts that are not listed */
    const struct tiers *tiers;
    struct container_counts
        *container_counts;     /* the application's containers; the picks are added to it */
    uint64_t salt;             /* sets applications apart where hosts are equally good */
    subcluster_set with_cores; /* those whose RM is known to schedule by cores too */
    bool as_if_empty;          /* every listed host counts as running, and as unused */

    /* True for a host that is blacklisted or draining. */
    bool (*excludes)(const void *context, const struct machine *machine);
    const void *context;
};

/* One key's demand. */
struct picker_question {
    int32_t containers;
    int32_t followers; /* of later questions, for which a gather that begins here needs room too */
    int32_t priority;
    string_array tags;
    const struct resource *size;
    const char *label;                 /* the partition, or "" */
    const struct placement *placement; /* every rule in it counts, required or not */
    const struct blend *blend;         /* over the sub-clusters that may be used */

    /* The AM's host and rack rows. With SCOPE_HOST only what they allow as a strict ask may be
     * picked, up to their counts; a wider reach adds their racks, their sub-clusters, or
     * everything. Nearer is better among hosts with room. */
    ARRAY(struct ask) requests;
    enum scope reach;

    /* Earlier picks. Those in `kept` stand if they are still allowed, whatever the host's room,
     * since their grants may be on the way. Those in `failed` were not granted in time. */
    pick_array kept;
    pick_array failed;
    subcluster_set avoided; /* every host there counts as failed */

    bool must_wait;  /* it is put off if it needs a new pick */
    bool needs_room; /* a host without room gets no new pick */
};

#endif
