/* What a seed decides before the run: the federation, the policy, the jobs and how they end. */
#ifndef TESTS_SIMULATION_SCENARIO_H
#define TESTS_SIMULATION_SCENARIO_H

#include "proxy/core/step/view.h"
#include "proxy/sim/model/am.h"
#include "proxy/sim/model/rm.h"
#include "proxy/sim/model/rng.h"

enum { MAX_RMS = 5, MAX_NODES_OF_RM = 4, MAX_NODES = MAX_RMS * MAX_NODES_OF_RM };
enum { MAX_JOBS = 3 };

/* What a job takes of each, if it takes more than the least. */
enum { JOB_VCORES = 2, JOB_GPUS = 1 };

#define ALLOCATION_TAG "worker"

/* Times are in milliseconds. */
enum { MINUTE = 60 * 1000, DAY = 24 * 60 * MINUTE };

/* A seed that is a multiple of the first lasts a month. */
enum { SEEDS_TO_A_MONTH = 20000, DAYS_OF_LULL = 5, LULLS_IN_A_MONTH = 6 };

/* The jobs of this seed and of all later ones have gangs. */
enum { FIRST_GANG_SEED = 1000000000 };

/* How much the machine list says about the nodes of a rack. */
enum listing { LISTED, LISTED_WITHOUT_RACK, UNLISTED };

struct node {
    struct am_host host;
    int subcluster;
    enum listing listing;
    bool elastic;
    int memory_mb; /* 0 for so much that only other tenants make room scarce */
};

/* The only tier; the other nodes are in none. */
enum { ELASTIC_TIER = 0 };

struct subcluster_traits {
    int max_delay; /* of a message, one way */
    int tick;      /* between its nodes' heartbeats */
    int locality_delay;
    int off_switch_limit;
    bool crowded; /* until room_at, it has only `crowded_room` containers to give */
    int crowded_room;
    const char *scarce; /* the resource that other tenants take when they crowd it */
    bool hides_crowd;   /* its nodes look free, as when it is a queue that is full */
    bool lacks_queue;   /* so an unmanaged AM fails there, for good */
};

enum fault {
    FAULT_LOSSY_LINE,
    FAULT_LOST_ANSWERS,
    FAULT_PARTITION,
    FAULT_FROZEN_RM,
    FAULT_REFUSED_LAUNCH,
    FAULT_FAILOVER,
    FAULT_BLANK_RESTART,
    FAULT_KEY_ROLL,
    FAULT_WEIGHTS,
    FAULT_MEMBERS,
    FAULT_FULL,
    FAULT_CONTAINER,
    FAULT_PREEMPTION,
    FAULT_ATTEMPT,
    FAULT_DAEMON_KILLED,
    FAULT_DAEMON_CRASH,
    FAULT_JOURNAL_LOSS,
    FAULT_NODE_LOSS,
    FAULT_SILENT_AM, /* only seeds with gangs have this one and those below */
    FAULT_HOST_DRAIN,
    FAULT_WORKER_LOSS,
    FAULT_GANG_EDIT,
    FAULT_COUNT,
};

/* Where the gangs of a seed's jobs are stated. */
enum gang_source { GANG_NOWHERE, GANG_IN_TAG, GANG_IN_QUEUE, GANG_IN_REQUESTS };

enum ending { ENDING_FINISH, ENDING_HANG, ENDING_KILL };

struct job_traits {
    struct am_job am;
    struct placement placement; /* the queue's, and what its SchedulingRequests and its gang add */
    string_array tags;
    bool is_rejected; /* its SchedulingRequests are such as no daemon takes */
    int heartbeat;
    int idle_heartbeat;
    bool keeps_containers; /* across attempts */
    int starts_at;
    int ends_at; /* whatever it has by then; 0 to wait until all has settled */
    enum ending ending;
};

struct scenario {
    int rm_count;
    int home;
    int anchor; /* stays usable, whatever becomes of the others */
    struct subcluster_traits subclusters[MAX_RMS];
    struct node nodes[MAX_NODES];
    int node_count;
    bool dominant; /* the RMs schedule by cores and GPUs too */
    struct policy policy;
    struct placement placement; /* the queue's */
    struct timing timing;

    int daemon_count;
    struct job_traits jobs[MAX_JOBS];
    int job_count;
    bool stays_unlisted; /* the checks of strict asks need what the machine list lacks unknown */

    enum gang_source gang_source;
    bool gangs_compete;    /* each needs more than half of the room */
    subcluster_set needed; /* by the gangs, so these are usable again when the faults stop */

    int lulls;
    int64_t room_at;         /* when other tenants leave, and a round's faults stop */
    int64_t home_expiry;     /* no outage outlasts it: home would rightly give up the attempt */
    int faults[FAULT_COUNT]; /* how often each strikes in a round */
    bool disturbed;          /* it has faults that may bend the weights or delay the RMs */
    bool epochs_clash;
};

/* Fills a zeroed scenario. The names are in `arena`. */
void scenario_draw(struct scenario *scenario, uint64_t seed, struct rng *rng, struct arena *arena);

/* The most that a job can need. */
int scenario_attempts(const struct scenario *scenario);

static inline bool job_is_strict(const struct job_traits *job)
{
    return job->am.style == AM_STRICT_HOSTS || job->am.style == AM_STRICT_RACKS;
}

static inline bool job_is_placed(const struct job_traits *job)
{
    return !placement_is_empty(&job->placement);
}

/* Those that the policy lets a job use, and that have its queue. */
subcluster_set scenario_usable(const struct scenario *scenario, const struct policy *policy);

bool scenario_is_in_tiers(const struct scenario *scenario, const struct node *node);
bool scenario_nodes_share(enum scope scope, const struct node *a, const struct node *b);

/* The node on which the AMs' containers run. */
const struct node *scenario_node_of_ams(const struct scenario *scenario);

/* The node with this host name, or NULL. */
const struct node *scenario_find_node(const struct scenario *scenario, const char *host);

#endif
