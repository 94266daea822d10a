/* How much memory an application's objects take, in bytes. A figure includes what the object will
 * take once it is queued for its RMs, so that what a call has been admitted for cannot grow. */
#ifndef PROXY_CORE_STATE_FOOTPRINT_H
#define PROXY_CORE_STATE_FOOTPRINT_H

#include "proxy/core/ledger/ask_targets.h"

/* Of any stored object, whose record has `record_size` bytes. Specs count by themselves. */
size_t footprint_of_object(const struct ask_targets *targets, const struct stored *object,
                           size_t record_size);

/* These are for objects that are yet to be made. A key's shares come on top, and so does its table
 * of hosts and racks if it has any. */
size_t footprint_of_key(bool is_placed);
size_t footprint_of_row_table(void);
size_t footprint_of_shares(const struct ask_targets *targets, int32_t containers);
size_t footprint_of_row(const struct ask_targets *targets, const char *name);
size_t footprint_of_blacklisted(const struct ask_targets *targets, const char *name);

/* Of a SchedulingRequest of `size` bytes, whose tags each of its grants will keep. */
size_t footprint_of_request(size_t size, int32_t containers);

/* What the ledger needs for a placed key of one container: a key, with a host and its rack. */
size_t footprint_of_pick(void);

#endif
