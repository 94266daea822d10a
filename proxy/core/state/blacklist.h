/* The AM's blacklist, and what each RM knows of it. A host or rack goes to its owners, and a name
 * of unknown owner to every RM. An entry starts no unmanaged AM: one that starts later is told
 * then. The operator's draining hosts are listed beside the AM's names, and neither lifts the
 * other's. */
#ifndef PROXY_CORE_STATE_BLACKLIST_H
#define PROXY_CORE_STATE_BLACKLIST_H

#include "common/base/pointers.h"
#include "common/yarn/master.h"
#include "proxy/core/step/dirty_records.h"
#include "proxy/core/step/view.h"

struct blacklist_entry {
    struct stored stored;
    UT_hash_handle hh;
    bool listed;   /* by the AM */
    bool draining; /* with neither, it stays until every RM has heard of its removal */
    bool is_host;
    subcluster_set owners;
    subcluster_set sent;   /* the RMs that were last told to list it */
    subcluster_set unsure; /* those that may not have heard the last word */
    subcluster_set queued;
    subcluster_set in_flight;
    char name[];
};

/* The entries that one RM has yet to hear of, and those in its unanswered call. */
struct blacklist_line {
    struct pointers queued;
    struct pointers in_flight;
};

struct blacklist {
    const struct view *view;
    struct dirty_records *dirty;
    struct blacklist_entry *entries;
    size_t drains_only;             /* the entries that are there for a drain alone */
    int32_t hosts[MAX_SUBCLUSTERS]; /* how many of each sub-cluster's the AM has listed */
    subcluster_set followed;        /* the RMs for which changes are queued */
    subcluster_set sent_to;         /* those among them that names have been sent to */
    struct blacklist_line *lines;   /* for each sub-cluster; NULL until something is queued */

    /* A review takes the owners and the drains from a new view. It goes round the entries. */
    bool knows_view;
    struct blacklist_entry *next_to_review; /* NULL for the first */
    size_t left_to_review;
    bool removes_all; /* the review also takes the AM's names off the list */
};

/* Frees a batch of its entries, and returns true if more are left. */
bool blacklist_free_some(struct blacklist *blacklist);
void blacklist_free(struct blacklist *blacklist);

/* Makes an entry from its record. Any of the `linked` RMs may have heard of it, or not. */
struct stored *blacklist_restore(struct blacklist *blacklist, const char *name, bool listed,
                                 subcluster_set linked);

/* The RM may list this host or rack, though it was not told to. It is told what holds. */
void blacklist_resend_name(struct blacklist *blacklist, const char *name, int subcluster);

/* True if the AM has listed this host or rack. */
bool blacklist_has(const struct blacklist *blacklist, const char *name);

/* The next call to an RM starts a review. A long blacklist's goes on a batch at a step. */
void blacklist_follow_view(struct blacklist *blacklist);
bool blacklist_is_under_review(const struct blacklist *blacklist);
void blacklist_continue_review(struct blacklist *blacklist);

/* True if the host is draining. It is then listed as its RM spells it, known to the view or not. */
bool blacklist_rejects_grant(struct blacklist *blacklist, const char *host);

/* The entries that count against the AM's limit. */
size_t blacklist_count(const struct blacklist *blacklist);

void blacklist_apply(struct blacklist *blacklist, const struct allocate_request *request);

/* Starts a review that does so. `removes_all` tells whether it is still under way. */
void blacklist_remove_all(struct blacklist *blacklist);

/* Moves what one RM has yet to hear into a call, up to MAX_ROWS_PER_CALL names. Its first call
 * walks the whole list. RMs mostly start together, so that walk serves all the `linked` ones, of
 * which it is one. */
void blacklist_compose(struct blacklist *blacklist, int subcluster, subcluster_set linked,
                       struct arena *arena, struct allocate_request *request);
bool blacklist_is_behind(const struct blacklist *blacklist, int subcluster);
void blacklist_end_call(struct blacklist *blacklist, int subcluster, bool taken);
void blacklist_resend(struct blacklist *blacklist, int subcluster);

/* The RM has lost the application. */
void blacklist_forget(struct blacklist *blacklist, int subcluster);

#endif
