/* The records of ApplicationMasterProtocol, which an AM speaks to its RM.
 *
 * All of them borrow their contents. `raw` is the record as it came off the wire, with the fields
 * that have no member here; where it is set, the encoder sends it and ignores the members.
 * `unknown` holds the encoded fields that this release does not know. A string is never NULL after
 * decoding unless its comment says so, and NULL is encoded as absent. */
#ifndef COMMON_YARN_MASTER_H
#define COMMON_YARN_MASTER_H

#include "common/base/arena.h"
#include "common/yarn/ids.h"
#include "common/yarn/resource.h"
#include "common/yarn/token.h"

#define RESOURCE_ANY "*"
#define DEFAULT_RACK "/default-rack"

enum execution_type { EXECUTION_GUARANTEED = 1, EXECUTION_OPPORTUNISTIC = 2 };
enum final_status { FINAL_UNDEFINED, FINAL_SUCCEEDED, FINAL_FAILED, FINAL_KILLED, FINAL_ENDED };
enum am_command { AM_COMMAND_NONE, AM_COMMAND_RESYNC, AM_COMMAND_SHUTDOWN };
enum { EXIT_STATUS_ABORTED = -100, EXIT_STATUS_PREEMPTED = -102 };
enum { UPDATE_INCREASE, UPDATE_DECREASE, UPDATE_PROMOTE, UPDATE_DEMOTE };

enum node_state {
    NODE_NEW = 1,
    NODE_RUNNING,
    NODE_UNHEALTHY,
    NODE_DECOMMISSIONED,
    NODE_LOST,
    NODE_REBOOTED,
    NODE_DECOMMISSIONING,
    NODE_SHUTDOWN,
};

typedef ARRAY(const char *) string_array;
typedef ARRAY(struct bytes) bytes_array;
typedef ARRAY(struct container_id) container_id_array;

/* One ResourceRequest: a host, a rack or ANY, with an absolute count. */
struct ask {
    int32_t priority;
    int64_t allocation_request_id;
    enum execution_type execution_type;
    bool enforce_execution_type;
    const char *resource_name;
    const struct resource *capability; /* never NULL; rows of one size may share it */
    int32_t containers;
    bool relax_locality;
    const char *label; /* NULL if absent, which is not the same as "" */
    struct bytes unknown;
};

struct scheduling_request {
    int32_t priority;
    int64_t allocation_request_id;
    enum execution_type execution_type;
    bool enforce_execution_type;
    string_array tags;
    int32_t containers;
    struct resource capability;
    struct bytes constraint; /* a PlacementConstraintProto */
    struct bytes unknown;
};

struct container {
    struct container_id id;
    const char *host;
    int32_t port;
    struct resource resource;
    int32_t priority;
    int64_t allocation_request_id;
    enum execution_type execution_type;
    int32_t version;
    struct bytes token; /* encoded, as only the JSON door looks into it */
    string_array tags;  /* its allocation tags */
    struct bytes raw;
};
typedef ARRAY(struct container) container_array;

/* A ContainerStatus in the state COMPLETE. */
struct completion {
    struct container_id id;
    int32_t exit_status;
    const char *diagnostics;
    struct bytes raw;
};
typedef ARRAY(struct completion) completion_array;

struct nm_token {
    const char *host;
    int32_t port;
    struct token token;
    struct bytes raw;
};
typedef ARRAY(struct nm_token) nm_token_array;

struct node_report {
    const char *host;
    int32_t port;
    const char *rack;
    struct resource used;
    struct resource capability;
    int32_t containers;
    enum node_state state;
    string_array labels;
    struct bytes raw;
};
typedef ARRAY(struct node_report) node_report_array;

/* An RM goes on reporting nodes that have left it, and may have joined another. */
static inline bool node_is_present(const struct node_report *node)
{
    return node->state == NODE_NEW || node->state == NODE_RUNNING ||
           node->state == NODE_UNHEALTHY || node->state == NODE_DECOMMISSIONING;
}

struct container_update {
    struct container_id id;
    int32_t version;
    int32_t type;
    struct resource capability;
    struct bytes raw;
};

struct updated_container {
    int32_t type;
    struct container container;
    struct bytes raw;
};

struct update_error {
    const char *reason;
    struct container_update update;
    int32_t current_version;
    struct bytes raw;
};

/* Absent when all three are empty. */
struct preemption {
    container_id_array strict;
    container_id_array negotiable;
    bytes_array resources; /* PreemptionResourceRequestProto */
};

struct register_request {
    const char *host;
    int32_t port;
    const char *tracking_url;
    bytes_array placement_constraints; /* PlacementConstraintMapEntryProto */
};

struct register_response {
    struct resource maximum;
    const char *queue;
    container_array previous_containers;
    nm_token_array previous_nm_tokens;
    struct bytes unknown; /* also ACLs, resource types and profiles, and the two below */

    /* These are only decoded. */
    struct bytes client_key; /* the client-to-AM key, which there is only with Kerberos */
    bool ignores_cores;      /* the RM schedules by memory alone */
};

struct allocate_request {
    int32_t response_id;
    float progress;
    ARRAY(struct ask) asks;
    container_id_array releases;
    string_array blacklist_additions;
    string_array blacklist_removals;
    ARRAY(struct container_update) updates;
    ARRAY(struct scheduling_request) scheduling_requests;
    const char *tracking_url; /* NULL if absent */
    struct bytes unknown;
};

struct allocate_response {
    int32_t response_id;
    enum am_command command;
    container_array allocated;
    completion_array completed;
    bool has_headroom;
    struct resource headroom;
    node_report_array updated_nodes;
    int32_t cluster_nodes;
    struct preemption preemption;
    nm_token_array nm_tokens;
    struct token amrm_token;
    bool has_priority;
    int32_t priority;
    struct bytes collector_info;
    ARRAY(struct update_error) update_errors;
    ARRAY(struct updated_container) updated_containers;
    container_array previous_containers;
    bytes_array rejected_scheduling_requests;
    bool has_load; /* the two fields of EnhancedHeadroom */
    int32_t pending_containers;
    int32_t active_cores;
    struct bytes unknown;
};

struct finish_request {
    enum final_status status;
    const char *diagnostics;
    const char *tracking_url;
};

struct finish_response {
    bool unregistered;
};

#endif
