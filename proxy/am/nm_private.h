/* The NodeManager's private copies of tokens files, which only its user can write:
 * <local dir>/nmPrivate/<application>/<container>/<container>.tokens. Where an AM has a substitute
 * there, <container>.amrmproxy has the real token, perhaps on another disk. Everything here blocks
 * on disks, and is safe on any thread. No symbolic link below a local dir is followed. */
#ifndef PROXY_AM_NM_PRIVATE_H
#define PROXY_AM_NM_PRIVATE_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/yarn/ids.h"

#define NM_PRIVATE_FOLDER "nmPrivate"
#define NM_PRIVATE_REAL_TOKEN_SUFFIX ".amrmproxy"

struct nm_private_query {
    const char *const *local_dirs;
    size_t local_dir_count;
    struct attempt_id attempt;
    struct bytes identifier; /* of an AMRM token of that attempt; empty for the AM's first */
    int64_t container;       /* the only one to look in, or 0 */
};

struct nm_private_token {
    struct bytes password;
    struct bytes real_password; /* empty unless the other is a substitute */
};

/* From the least to the most telling. */
enum nm_private_result {
    NM_PRIVATE_ABSENT,
    NM_PRIVATE_UNREADABLE, /* absent from what could be read, but something could not */
    NM_PRIVATE_EXHAUSTED,  /* the same for lack of descriptors or memory, which may pass */
    NM_PRIVATE_FOUND,
};

/* Looks for the token among the oldest containers of its own attempt. Leaves its passwords in
 * `arena`, or else says in `error` why there is none. */
enum nm_private_result nm_private_find(const struct nm_private_query *query, struct arena *arena,
                                       struct nm_private_token *token, struct error *error);

/* Fails if the local dir's nmPrivate cannot be opened. */
bool nm_private_check(const char *local_dir, struct error *error);

#endif
