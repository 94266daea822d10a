/* The core's fixture with node listings, for tests in which the daemon picks hosts. */
#ifndef TESTS_UNIT_STEERED_FIXTURE_H
#define TESTS_UNIT_STEERED_FIXTURE_H

#include "policies/inventory.h"
#include "tests/unit/fixture.h"

enum { ALL_RMS = (1 << FIXTURE_RMS) - 1 };

/* Both unmanaged AMs run, and the RMs have listed their empty nodes. `placement` may be NULL. */
struct fixture *fixture_begin_steered(const struct placement *placement);
void fixture_end_steered(struct fixture *fixture);

/* It has 8,192 MB. */
struct node_report node(const char *host, const char *rack);
struct inventory *inventory_of(const struct fixture *fixture);

/* They list h0, h1 and h2, and in the striped rack e and w. */
void rms_list_their_nodes(struct fixture *fixture, int64_t used_mb);
void listings_age(struct fixture *fixture);

struct ask strict(struct ask ask);
struct scheduling_request request_of(int32_t containers, string_array tags);

/* That RM replies with the containers, and the others with nothing. */
struct allocate_response am_is_granted(struct fixture *fixture, int subcluster,
                                       container_array containers);

#endif
