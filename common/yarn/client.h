/* The records of ApplicationClientProtocol that it takes to run an unmanaged AM and to watch an
 * application. The conventions are those of master.h. */
#ifndef COMMON_YARN_CLIENT_H
#define COMMON_YARN_CLIENT_H

#include "common/yarn/master.h"

enum yarn_state {
    YARN_NEW = 1,
    YARN_NEW_SAVING,
    YARN_SUBMITTED,
    YARN_ACCEPTED,
    YARN_RUNNING,
    YARN_FINISHED,
    YARN_FAILED,
    YARN_KILLED,
};

/* Hadoop's name for it, such as "RUNNING". NULL for any other number. */
const char *yarn_state_name(enum yarn_state state);

/* The same for a node's state. "UNKNOWN" for any other number. */
const char *yarn_node_state_name(enum node_state state);

/* The ApplicationSubmissionContext of submitApplication. Its launch context is always empty. */
struct submission {
    struct application_id id;
    const char *name;
    const char *queue;
    const char *type;
    string_array tags;
    int32_t priority;
    const char *label; /* NULL if absent */
    struct resource resource;
    bool unmanaged;
    bool keep_containers;
    int32_t max_attempts;
    int64_t lifetime_seconds; /* 0 for the queue's default */
    struct bytes unknown;     /* also log aggregation and scheduling properties */
};

/* What an application has in one sub-cluster. An RM gives -1 for what it does not know or show. */
struct usage {
    int32_t containers;
    int32_t vcores;
    int64_t memory_mb;
    int64_t memory_seconds;
    int64_t vcore_seconds;
};

/* The answer to getApplicationReport. */
struct report {
    struct application_id id;
    int32_t attempt; /* not positive if there is none yet, or if the caller may not see it */
    enum yarn_state state;
    enum final_status final_status;
    const char *user;
    const char *queue;
    const char *name;
    const char *type;
    const char *host;
    const char *diagnostics;
    const char *tracking_url; /* as the AM gave it */
    string_array tags;
    int32_t priority;
    const char *label; /* NULL if absent; Hadoop prints "<Not set>" and "<DEFAULT_PARTITION>" */
    bool unmanaged;
    int64_t started_at_ms; /* since 1970 */
    struct usage usage;
    struct token amrm_token;
};
typedef ARRAY(struct report) report_array;

/* The answer to getApplications. */
struct application_listing {
    report_array applications;
    size_t unreadable; /* reports that are left out */
};

/* The argument of getApplicationReport and of forceKillApplication. */
struct application_request {
    struct application_id id;
    const char *diagnostics; /* NULL except in a kill */
};

enum yarn_attempt_state { YARN_ATTEMPT_LAUNCHED = 6, YARN_ATTEMPT_RUNNING = 8 };

/* The answer to getApplicationAttemptReport. */
struct attempt_report {
    struct attempt_id id;
    enum yarn_attempt_state state;
};

struct kill_response {
    bool completed;
};

struct new_application {
    struct application_id id;
    struct resource maximum;
};

/* The answer to getClusterNodes. An empty argument asks for the nodes of every state. */
struct node_listing {
    node_report_array nodes;
};

/* The argument of getQueueInfo. */
struct queue_request {
    const char *queue;
    bool with_descendants;
    bool with_applications;
};

/* Its answer. The name is "" if the RM has no such queue. */
struct queue_info {
    const char *name;
    bool stopped;              /* it takes no new application */
    const char *default_label; /* for asks that have none; NULL if absent */
    bool lacks_figures;        /* so those below are 0 */
    int64_t allocated_containers;
    int64_t pending_containers;
    int64_t available_mb;
    int64_t available_vcores;
};

struct queue_load {
    int64_t containers;
    int64_t memory_mb;
    int64_t vcores;
};

struct leaf_queue {
    const char *name;
    const char *path; /* the name, if the RM gives none */
    int64_t applications;
    int64_t max_running; /* 0 if the RM shows no such limit */

    /* Of the default partition; 0 if the scheduler has none. */
    float guaranteed_share; /* of the whole cluster */
    double am_share;
    int64_t maximum_mb;
    struct queue_load used;
    struct queue_load pending;
};

/* The answer to a getQueueInfo for all of an RM's queues, with their loads and limits. */
struct queue_tree {
    ARRAY(struct leaf_queue) leaves;
    report_array applications; /* those in the queues that the caller may see */
};

/* The answer to getClusterMetrics, whose argument is empty. */
struct cluster_metrics {
    int32_t active_nodes;
};

/* The answer to getContainers. Each has only its id, its node and its priority. */
struct container_listing {
    container_array containers;
};

/* The same answer, for operators. Each container has its resource too. */
struct container_report {
    struct container container;
    const char *log_url;
};

struct container_reports {
    ARRAY(struct container_report) reports;
};

/* The argument of moveApplicationAcrossQueues. */
struct move_request {
    struct application_id id;
    const char *queue;
};

/* The argument of updateApplicationPriority. */
struct priority_request {
    struct application_id id;
    int32_t priority;
};

#endif
