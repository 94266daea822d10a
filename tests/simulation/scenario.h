/* What a seed decides before the run: the federation, the policy, the job and how it ends. */
#ifndef TESTS_SIMULATION_SCENARIO_H
#define TESTS_SIMULATION_SCENARIO_H

#include "proxy/core/view.h"
#include "proxy/sim/model/am.h"
#include "proxy/sim/model/dice.h"
#include "proxy/sim/model/rm.h"

enum { MAX_RMS = 5, MAX_NODES_OF_RM = 4, MAX_NODES = MAX_RMS * MAX_NODES_OF_RM };

/* How much the machine list says about the nodes of a rack. */
enum listing { LISTED, LISTED_WITHOUT_RACK, UNLISTED };

struct node {
    struct am_host host;
    int subcluster;
    enum listing listing;
    bool elastic;
};

/* The only tier; the other nodes are in none. */
enum { ELASTIC_TIER = 0 };

/* Times are in milliseconds. */
struct subcluster_traits {
    int max_delay; /* of a message, one way */
    int tick;      /* between its nodes' heartbeats */
    int locality_delay;
    int off_switch_limit;
    bool crowded; /* until room_at, it has only `crowded_room` containers to give */
    int crowded_room;
    bool hides_crowd; /* its nodes look free, as when it is a queue that is full */
    bool lacks_queue; /* so an unmanaged AM fails there, for good */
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
    FAULT_ATTEMPT,
    FAULT_DAEMON_KILLED,
    FAULT_DAEMON_CRASH,
    FAULT_COUNT,
};

enum ending { ENDING_FINISH, ENDING_HANG, ENDING_KILL };

struct scenario {
    int rm_count;
    int home;
    int anchor; /* stays usable, whatever becomes of the others */
    struct subcluster_traits subclusters[MAX_RMS];
    struct node nodes[MAX_NODES];
    int node_count;
    struct policy policy;
    struct placement placement; /* the queue's */
    struct timing timing;

    struct am_job job;
    int heartbeat;
    bool keeps_containers;   /* across attempts */
    int64_t room_at;         /* when other tenants leave, and the faults stop */
    int faults[FAULT_COUNT]; /* how often each strikes */
    bool stormy;             /* it has faults that may bend the weights or delay the RMs */
    bool epochs_clash;
    enum ending ending;
};

/* The names are in `arena`. */
struct scenario scenario_draw(struct dice *dice, struct arena *arena);

bool scenario_is_strict(const struct scenario *scenario);
bool scenario_is_steered(const struct scenario *scenario);

/* The node with this host name, or NULL. */
const struct node *scenario_find_node(const struct scenario *scenario, const char *host);

#endif
