/* What one application may make the daemon hold. A call that would pass a limit is refused whole.
 */
#ifndef PROXY_CORE_STEP_LIMITS_H
#define PROXY_CORE_STEP_LIMITS_H

enum {
    MAX_ROWS = 500000,
    MAX_DEMAND_BYTES = 128 * 1024 * 1024, /* the names, specs and requests of all rows */
    MAX_BLACKLIST = 200000,
    MAX_NAME_LENGTH = 255,     /* of a host, a rack or a label */
    MAX_SPEC_BYTES = 4096,     /* a row's encoded size and unknown fields */
    MAX_TAG_BYTES = 64 * 1024, /* of a scheduling request */
    MAX_PASSTHROUGH_BYTES = 16 * 1024 * 1024,
    MAX_ADOPTED = 100000, /* containers that an adopted attempt is believed to have */
    MAX_PENDING_RESPONSE_BYTES =
        16 * 1024 * 1024,                /* past it, refused calls fetch no more from the RMs */
    MAX_OPAQUE_CALL_BYTES = 1024 * 1024, /* a register or finish call, which is kept whole */
};

/* Hadoop's default for the smallest container. No call tells an RM's own. */
enum { SMALLEST_CONTAINER_MB = 1024 };

/* What one step takes on, so that other applications get their turn. */
enum {
    BULK_PER_STEP = 5,                     /* pieces of bulk work */
    ROWS_IN_A_LONG_CALL = 200,             /* to an RM, which is such a piece */
    MAX_UNSLICED_BYTES = 128 * 1024,       /* an AM's call */
    SLICE_BYTES = 32 * 1024,               /* of the rows of a larger one */
    MAX_ROWS_PER_CALL = 1000,              /* to an RM */
    SPEC_BYTES_WORTH_A_ROW = 512,          /* in such a call */
    PENDING_BYTES_PER_ANSWER = 512 * 1024, /* the rest rides on the next heartbeats */
    KEYS_PER_PREVIEW = 10000,
    KEYS_PER_REBALANCE = 1000,
    MAX_ROWS_TAKEN_OVER = 30000, /* when a placement begins to apply to a running application */
    PLACED_ROWS_AT_ONCE = 5000,  /* of a key's open hosts and racks */
    PICKS_AT_ONCE = 2000,        /* of a key's containers */
    ROWS_PER_BATCH = 8000,       /* of a row pass, or to be freed */
    ROWS_WORTH_A_KEY = 16,       /* in such a batch */
};

#endif
