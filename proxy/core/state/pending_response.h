/* What the RMs have reported and the AM has yet to hear, apart from grants and NM tokens. */
#ifndef PROXY_CORE_STATE_PENDING_RESPONSE_H
#define PROXY_CORE_STATE_PENDING_RESPONSE_H

#include "common/yarn/master.h"
#include "proxy/core/step/dirty_records.h"

struct response_part {
    struct stored stored;
    struct response_part *prev, *next;
    struct bytes for_am;       /* an encoded allocate response */
    bool has_only_completions; /* so they go on undecoded, with nothing but `raw` */
};

struct pending_response {
    struct dirty_records *dirty;
    struct response_part *part; /* the oldest is first */
    size_t bytes;
};

void pending_response_clear(struct pending_response *pending);

/* Keeps the one-time parts of `for_am`, if it has any. */
void pending_response_add(struct pending_response *pending, struct arena *arena,
                          const struct allocate_response *for_am);
struct response_part *pending_response_add_encoded(struct pending_response *pending,
                                                   struct bytes for_am);

/* Moves the oldest parts into `out`, until that has `enough` bytes of it or none is left. */
void pending_response_deliver(struct pending_response *pending, size_t enough, struct arena *arena,
                              struct allocate_response *out);

/* Copies what the next answer to allocate will carry. */
void pending_response_read(const struct pending_response *pending, struct arena *arena,
                           struct allocate_response *out);

#endif
