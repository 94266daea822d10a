/* The hosts as the picker sees them: what each has left after the picks so far, and how many
 * containers of the question at hand it may take. The picker decides among them.
 *
 * An AM that gives each container an id of its own asks many questions that differ only in their
 * count and the hosts and racks that they ask for. Such neighbours form a series, and the hosts are
 * examined once for it. */
#ifndef POLICIES_PLACEMENT_CANDIDATES_H
#define POLICIES_PLACEMENT_CANDIDATES_H

#include "policies/placement/picker_input.h"

/* Checking a host against the rules takes about as long as looking at this many hosts. */
enum { EFFORT_OF_RULES = 16 };

/* From best to worst. The first two are what a strict ask allows. */
enum nearness { NEAR_HOST, NEAR_ASKED_RACK, NEAR_RACK, NEAR_SUBCLUSTER, NEAR_NOTHING };

/* The first test that a host fails, in the order in which they are made. */
enum exclusion {
    EXCLUSION_UNLISTED,
    EXCLUSION_REACH,
    EXCLUSION_DOWN,
    EXCLUSION_LABEL,
    EXCLUSION_TIER,
    EXCLUSION_SIZE,
    EXCLUSION_BLACKLIST,
    EXCLUSION_NONE
};

/* What the question's rows say of a rack. */
struct rack_request {
    bool requested; /* it has a row, or a host that has one */
    bool has_row;   /* whose count is `left` */
    bool relaxed;
    int32_t left;
};

struct candidate_rack {
    uint64_t id;
    struct candidate *first_host; /* of those met so far */
    struct rack_request request;
    int32_t tried; /* for gathering's sums */
    UT_hash_handle hh;
};

/* A host's part in the series at hand. */
struct standing {
    enum exclusion exclusion;
    size_t tier_rank;
    int32_t room; /* by cores too, if its RM is known to count them */
    bool has_cores;
    bool failed;
    bool passed_over; /* the rules allow no more there, or a gather is better begun elsewhere */
};

struct candidate {
    const struct machine *machine;
    struct candidate_rack *rack;
    struct candidate *next_in_rack;
    int tier;
    bool excluded;
    uint64_t lot; /* its place among equals, for this application */
    struct resource free;
    double fullness;
    int64_t waiting; /* picks for which it has no room */
    uint64_t series;
    struct standing now;
    size_t seats[2]; /* in the rankings */

    int32_t requested; /* what is left of its row in the question at hand */
    int32_t picked;
};
typedef ARRAY(struct candidate *) candidate_array;

/* What the questions of a series have in common. */
struct series {
    uint64_t number;
    bool open;      /* the next question may join it */
    int64_t cost;   /* the effort that its questions share, however many they are */
    uint32_t roles; /* two bits a rule: whether it binds their containers, and counts them */
    struct resource size;
    const char *label;
    struct placement placement;
    subcluster_set over;
    subcluster_set avoided;
};

/* One sub-cluster's hosts, as the series at hand finds them. */
struct scan_of_hosts {
    candidate_array allowed; /* those that nothing excludes, rules and reach aside */
    enum exclusion furthest; /* that any host got in the tests */
};

/* Set the first two members, and zero the rest. */
struct candidates {
    struct arena *arena;
    struct picker_setting setting;
    struct candidate **by_subcluster[MAX_SUBCLUSTERS];
    struct candidate_rack *racks;

    int64_t effort; /* the hosts looked at so far, without the `outlay` of the series at hand */

    struct series series;
    bool scaned;
    subcluster_set listed; /* those that may be used, and have a current listing */
    struct scan_of_hosts scans[MAX_SUBCLUSTERS];

    const struct picker_question *question;
    candidate_array requested_hosts;
    ARRAY(struct candidate_rack *) requested_racks;
    subcluster_set requested_subclusters;
    int64_t requested_containers;
    candidate_array near; /* see candidates_near */
};

static inline int32_t at_most(int32_t count, int64_t limit)
{
    return limit < count ? (int32_t)limit : count;
}

/* Turns to a question, which must outlive its use here. Returns true if it begins a new series. */
bool candidates_begin(struct candidates *candidates, const struct picker_question *question);

/* `machine` is one of the inventory's. */
struct candidate *candidates_get(struct candidates *candidates, const struct machine *machine);

/* Fills `scans`, once in a series. The next three functions need it. */
void candidates_examine(struct candidates *candidates);

/* The listed hosts, excluded or not, that the question names, and beyond NEAR_HOST also those in
 * their racks. It holds until the next call. */
candidate_array candidates_near(struct candidates *candidates, enum nearness nearness);

/* The sub-clusters all of whose hosts are that near to the requested places. */
subcluster_set candidates_wide(const struct candidates *candidates, enum nearness nearness);

/* The furthest that any host within the question's reach got in the tests. */
enum exclusion candidates_furthest(struct candidates *candidates);

/* The furthest from the requested places that a reach allows. */
enum nearness candidates_widest(enum scope reach);

/* How many more may go to the host as that near to the requested places, and how many within the
 * reach. */
int32_t candidates_quota(const struct candidates *candidates, const struct candidate *candidate,
                         enum nearness nearness);
int32_t candidates_reach(const struct candidates *candidates, const struct candidate *candidate);

/* How many more the rules of one scope let go there; with SCOPE_ANYWHERE, all the rules. */
int32_t candidates_allowance(const struct candidates *candidates, const struct candidate *candidate,
                             enum scope scope);

/* How many of the question's size fit into `room`. Cores do not count, since an RM with the default
 * calculator ignores them. */
int32_t candidates_fitting(const struct candidates *candidates, const struct resource *room);

/* A container of the question on that host. */
struct container_place candidates_place(const struct candidates *candidates,
                                        const struct candidate *candidate);

/* Counts a pick against the host's room, the requested places and the rules. */
void candidates_take(struct candidates *candidates, struct candidate *candidate,
                     int32_t containers);

#endif
