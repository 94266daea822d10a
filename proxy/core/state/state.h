/* All that one application holds. Only the core sees it. Each part has one owner, the module of
 * its name. Any module may read a part, and changes it through its owner's functions. */
#ifndef PROXY_CORE_STATE_STATE_H
#define PROXY_CORE_STATE_STATE_H

#include "policies/constraints/statements.h"
#include "proxy/core/ledger/ledger.h"
#include "proxy/core/state/attempt.h"
#include "proxy/core/state/blacklist.h"
#include "proxy/core/state/gang.h"
#include "proxy/core/state/grants.h"
#include "proxy/core/state/id_ranges.h"
#include "proxy/core/state/link.h"
#include "proxy/core/state/nm_tokens.h"
#include "proxy/core/state/passthrough.h"
#include "proxy/core/state/pending_response.h"
#include "proxy/core/state/waiting_call.h"

/* The last answer to allocate, for an AM that did not get it. */
struct am_response {
    struct stored stored;
    int32_t response_id;
    struct bytes encoded;
    bool outdated; /* later answers, all empty, may have been given and not stored */
};

struct rm_schedule {
    subcluster_set due;      /* the RMs that get an allocate as soon as their link is free */
    subcluster_set to_start; /* the secondaries that get an unmanaged AM even without a share */
    bool has_heartbeat;      /* the RMs that it concerns have yet to be chosen */
    bool may_send_moves;     /* once for each heartbeat */
    int64_t am_pause;        /* before the last heartbeat */
    int64_t stirred_at;      /* the last hint that containers are ending, wherever they run */
    float progress;          /* the AM's, which each allocate carries */
};

struct room_refresh {
    int64_t until;           /* when new asks are split at the latest, or 0 if none wait */
    subcluster_set headroom; /* the RMs whose replies they wait for */
    bool counts_nodes;       /* since nothing was needed, a key has needed listings */
    bool is_urgent;          /* and one has in this step */
};

struct attempt_watch {
    int64_t confirmed_at;  /* when the AM or home last showed that the attempt lives */
    int64_t unknown_since; /* since when another node may have the unmanaged AMs, or NEVER */
    bool needs_report;     /* at once */
    int64_t poll_at;       /* when to read the report if the AM stays silent */
    int64_t review_at;     /* when to read it although the AM is calling */
    int64_t review_interval;
};

struct cluster_figures {
    int64_t awaited_until; /* by the AM's register call */
};

struct policy_selection {
    const struct policy *policy; /* NULL while it has to be worked out */
    struct policy copy;          /* the view's policies may be replaced between two steps */
    char *tag;                   /* the choice that the application's tag names, or NULL */
    const char *choice;          /* the same if the queue offers it, or else NULL */
    uint64_t generation;         /* of the view, when it was last followed */
    subcluster_set lost, down;   /* as they were then */
};

struct placed_demand {
    struct demand demand;
    struct placement *placement; /* the queue's and the tags'; NULL if they say nothing */
    char *fault;                 /* what is wrong with the tags, or NULL */
    bool postponed;              /* there is a placement, but too many rows to take over */
    struct pointers rejections;  /* the last few, as sentences */

    /* The constraints of that attempt's register call, read on first need. */
    int32_t registered_by;
    struct registered_constraints registered;
    struct arena registered_arena;
};

struct placement_planner {
    bool is_due;                    /* a heartbeat is about to go out */
    bool is_late;                   /* it has gone out without the plan */
    subcluster_set listings_wanted; /* by the last plan */
    subcluster_set listings_urgent; /* in this step */
    uint64_t urgent_since;          /* the inventory's edition then, until the next plan; else 0 */
    uint64_t edition;               /* the inventory's, at the last plan */
    int64_t watches_until;          /* for the listings that a waiting gang has sent for */
    size_t resume_at; /* the key, by its place, that the last plan put off first; else 0 */
};

/* The least memory that an RM has granted for a placed ask of some size. */
struct rounded_size {
    int64_t asked_mb;
    int64_t granted_mb;
};

enum { ROUNDED_SIZES = 8 };

struct grant_matching {
    struct rounded_size rounded[ROUNDED_SIZES]; /* the latest sizes first */
    subcluster_set racks_unknown;    /* the RMs whose listings a strict ask's grant may wait for */
    struct container_counts *counts; /* made on need, for one step */
    bool clash_reported;
};

struct refusals {
    struct kept_exception of_rm;  /* the last with which an RM refused an ask */
    struct kept_exception for_am; /* while a key is impossible */
    bool is_new;                  /* an RM has refused an ask in this step */
    int64_t retry_at;             /* or 0 */
    int64_t retry_interval;
};

struct application {
    const struct view *view;
    struct application_id id;
    uint64_t random;
    struct dirty_records dirty;
    struct memory_budget budget; /* as of this step */
    bool restored;               /* from records, and not stepped since */
    struct attempt attempt;

    /* Towards the AM. */
    struct waiting_call waiting;
    struct pending_response pending;
    struct nm_tokens nm_tokens;
    struct am_response response;

    /* What the AM asks for, and where that goes. */
    struct policy_selection selection;
    struct ledger ledger;
    struct placed_demand placed;
    struct placement_planner planner;
    struct gang gang;
    struct room_refresh refresh;
    struct refusals refusals;
    struct blacklist blacklist;
    struct passthrough passthrough;

    /* Towards the RMs. */
    struct link *links[MAX_SUBCLUSTERS];
    subcluster_set linked;
    struct rm_schedule schedule;
    struct attempt_watch watch;
    struct cluster_figures figures;

    /* What they have granted. */
    struct grants grants;
    struct id_ranges granted_ids;
    struct grant_matching matching;
};

/* The link to a sub-cluster, made idle if it is new. */
struct link *state_link(struct application *application, int subcluster);

/* NULL until the AM has called. */
static inline struct link *state_home(const struct application *application)
{
    return application->links[application->view->home];
}

static inline bool state_is_home(const struct application *application, const struct link *link)
{
    return link->subcluster == application->view->home;
}

/* Those that have a link. */
static inline subcluster_set state_secondaries(const struct application *application)
{
    return application->linked & ~subcluster_bit(application->view->home);
}

/* True if that RM schedules by memory alone, while the AM has been told that cores count. */
static inline bool state_lacks_cores(const struct application *application, int subcluster)
{
    subcluster_set without_cores = application->ledger.targets.without_cores;
    return subcluster_in(subcluster, without_cores) &&
           !subcluster_in(application->view->home, without_cores);
}

uint64_t state_random(struct application *application);

/* From 0 up to 1. */
double state_random_fraction(struct application *application);

/* link_fail, with the application's own jitter. */
void state_fail_call(struct application *application, const struct step *step, struct link *link,
                     const struct outcome *outcome);

#endif
