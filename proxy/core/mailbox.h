/* What the RMs have reported and the AM has yet to hear, apart from grants and NM tokens. */
#ifndef PROXY_CORE_MAILBOX_H
#define PROXY_CORE_MAILBOX_H

#include "common/yarn/master.h"
#include "proxy/core/changes.h"

struct mail {
    struct stored stored;
    struct mail *prev, *next;
    struct bytes news; /* an encoded allocate response */
};

struct mailbox {
    struct changes *changes;
    struct mail *mail; /* the oldest is first */
    size_t bytes;
};

void mailbox_clear(struct mailbox *mailbox);

/* Keeps the one-time parts of `news`, if it has any. */
void mailbox_post(struct mailbox *mailbox, struct arena *arena,
                  const struct allocate_response *news);
struct mail *mailbox_post_encoded(struct mailbox *mailbox, struct bytes news);

/* Moves the oldest news into `out`, until that has `enough` bytes of it or none is left. */
void mailbox_deliver(struct mailbox *mailbox, size_t enough, struct arena *arena,
                     struct allocate_response *out);

/* Copies the news that the next answer to allocate will carry. */
void mailbox_read(const struct mailbox *mailbox, struct arena *arena,
                  struct allocate_response *out);

#endif
