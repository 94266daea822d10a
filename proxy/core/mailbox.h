/* What the RMs have reported and the AM has yet to hear, apart from grants and NM tokens. */
#ifndef PROXY_CORE_MAILBOX_H
#define PROXY_CORE_MAILBOX_H

#include "common/base/pointers.h"
#include "common/yarn/master.h"
#include "proxy/core/changes.h"

struct mail {
    struct stored stored;
    struct bytes news; /* an encoded allocate response */
};

struct mailbox {
    struct changes *changes;
    struct pointers mail;
    size_t bytes;
};

void mailbox_clear(struct mailbox *mailbox);

/* Keeps the one-time parts of `news`, if it has any. */
void mailbox_post(struct mailbox *mailbox, struct arena *arena,
                  const struct allocate_response *news);
struct mail *mailbox_post_encoded(struct mailbox *mailbox, struct bytes news);

/* Empties the mailbox into `out`. */
void mailbox_deliver(struct mailbox *mailbox, struct arena *arena, struct allocate_response *out);

/* The same, but the news stays. */
void mailbox_read(const struct mailbox *mailbox, struct arena *arena,
                  struct allocate_response *out);

#endif
