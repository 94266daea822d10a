/* Decides which grants reach the AM. A grant that fits what the AM wants is reserved against those
 * rows until the AM's next answer. Any other is released unseen. */
#ifndef PROXY_CORE_PLACEMENT_GRANT_MATCHING_H
#define PROXY_CORE_PLACEMENT_GRANT_MATCHING_H

#include "proxy/core/state/state.h"

enum grant_verdict { GRANT_FITS, GRANT_UNWANTED, GRANT_LACKS_NM_TOKEN };

/* Books a new grant: as undelivered if it fits, and else as surplus. */
enum grant_verdict grant_matching_take(struct application *application, const struct step *step,
                                       int subcluster, const struct container *container);

/* Moves the grants that may go to the AM now into its answer. */
void grant_matching_deliver(struct application *application, const struct step *step,
                            struct allocate_response *response);

/* Claims a container's number for the attempt. False if the AM may know another by it. What the
 * attempt inherits at home is not among the claimed numbers, since home counts anew for each
 * attempt, but it can have the very id of an unmanaged AM's container. */
bool grant_matching_claim_id(struct application *application, struct container_id id);

/* Counts a grant that was taken before against the rows as they are now. */
bool grant_matching_reserve_again(struct application *application, int subcluster,
                                  const struct container *container,
                                  struct grant_reservation *reservation);

/* Asks again for a grant that will not reach the AM, if it is reserved. */
void grant_matching_drop(struct application *application, struct grant *grant);

/* Around any change of the AM's rows: the undelivered grants let go of them, and afterwards are
 * counted against them again. Those that no longer fit are released. */
void grant_matching_unreserve_all(struct application *application);
void grant_matching_reserve_all(struct application *application, const struct step *step);

/* Counts the grants that have waited for a listing against their racks, once it has come. Those
 * that do not fit are released. The others' sub-clusters stay in `racks_unknown`. */
void grant_matching_learn_racks(struct application *application, const struct step *step);

/* Asks for those listings. */
void grant_matching_end_step(struct application *application, const struct step *step);

/* The containers that count against rules. It holds until the end of the step. */
struct container_counts *grant_matching_count_containers(const struct application *application,
                                                         struct arena *arena);

/* The memory that a container of the placed key takes. An RM rounds sizes up, which shows only in
 * its grants. */
int64_t grant_matching_rounded_mb(const struct application *application, const struct key *key);

#endif
