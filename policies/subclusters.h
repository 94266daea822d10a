/* Sub-clusters go by number. A process numbers each name when it first meets it, and never gives
 * that number to another, so sets and arrays stay valid while members come and go. */
#ifndef POLICIES_SUBCLUSTERS_H
#define POLICIES_SUBCLUSTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

enum { MAX_SUBCLUSTERS = 64, NO_SUBCLUSTER = -1 };

typedef uint64_t subcluster_set;

static inline subcluster_set subcluster_bit(int subcluster)
{
    return (subcluster_set)1 << subcluster;
}

static inline bool subcluster_in(int subcluster, subcluster_set set)
{
    return (set >> subcluster) & 1;
}

static inline int subcluster_count(subcluster_set set)
{
    return __builtin_popcountll(set);
}

/* How many members come before it. */
static inline int subcluster_rank(int subcluster, subcluster_set set)
{
    return subcluster_count(set & (subcluster_bit(subcluster) - 1));
}

/* The lowest member from `from` on, or NO_SUBCLUSTER. */
static inline int subcluster_next(subcluster_set set, int from)
{
    return from < MAX_SUBCLUSTERS && (set >> from) ? from + __builtin_ctzll(set >> from)
                                                   : NO_SUBCLUSTER;
}

/* Visits the members in order. `set` is evaluated at every turn. */
#define FOR_EACH_SUBCLUSTER(s, set)                                                                \
    for (int s = subcluster_next((set), 0); (s) != NO_SUBCLUSTER;                                  \
         (s) = subcluster_next((set), (s) + 1))

/* The names that have a number. A zeroed struct has none. */
struct subcluster_names {
    char *names[MAX_SUBCLUSTERS];
    int count;
};

/* The number of a name, in any letter case, or NO_SUBCLUSTER. */
int subcluster_find(const struct subcluster_names *names, const char *name);

/* The same, but numbers a new name. Fails, with NO_SUBCLUSTER, past MAX_SUBCLUSTERS. */
int subcluster_number(struct subcluster_names *names, const char *name, struct error *error);

/* Takes back the numbers from `count` on, which nothing may have used. */
void subcluster_names_truncate(struct subcluster_names *names, int count);

void subcluster_names_free(struct subcluster_names *names);

/* The sub-clusters that may have a weight or a drain. */
struct policy_scope {
    const struct subcluster_names *names;
    subcluster_set known;
};

/* The number of such a sub-cluster, or NO_SUBCLUSTER. */
static inline int policy_scope_find(struct policy_scope scope, const char *id)
{
    int s = subcluster_find(scope.names, id);
    return s != NO_SUBCLUSTER && subcluster_in(s, scope.known) ? s : NO_SUBCLUSTER;
}

#endif
