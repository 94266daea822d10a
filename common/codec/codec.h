/* YARN's records to and from protobuf.
 *
 * A decoder fills `out` whole, from memory in `arena`, and may borrow from `encoded`. It returns
 * false for bytes that are not such a record, that hold a name with a NUL, or that pass a limit
 * below. Of a field that may come only once, the last counts. An encoder returns bytes in `arena`,
 * or the record's own `raw`. */
#ifndef COMMON_CODEC_CODEC_H
#define COMMON_CODEC_CODEC_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/yarn/client.h"
#include "common/yarn/constraint.h"
#include "common/yarn/master.h"

enum {
    /* What one decoding may take from the arena. A row of an AM takes about 600 bytes. */
    CODEC_MAX_MEMORY = 256 * 1024 * 1024,
    CODEC_MAX_GROWTH = 64, /* and no more than this for each byte, beyond the first MiB */
    CODEC_MAX_CUSTOM_RESOURCES = 100,
};

#define CODEC(record)                                                                              \
    bool codec_decode_##record(struct arena *arena, struct bytes encoded, struct record *out);     \
    struct bytes codec_encode_##record(struct arena *arena, const struct record *in)

/* Parts. */
CODEC(token);
CODEC(amrm_identifier);
CODEC(resource);
CODEC(ask);
CODEC(scheduling_request);
CODEC(container);
CODEC(completion);
CODEC(nm_token);
struct bytes codec_encode_container_update(struct arena *arena, const struct container_update *in);

/* Arguments and results of ApplicationMasterProtocol. */
CODEC(register_request);
CODEC(register_response);
CODEC(allocate_request);
CODEC(allocate_response);
CODEC(finish_request);
CODEC(finish_response);

/* Arguments and results of ApplicationClientProtocol, each with its request or response around it.
 */
CODEC(submission);
CODEC(application_request);
CODEC(report);
CODEC(kill_response);
CODEC(new_application);
CODEC(node_listing);
CODEC(application_listing);
CODEC(queue_request);
CODEC(queue_info);
CODEC(cluster_metrics);
CODEC(queue_tree); /* encoded flat, with only the names and loads of its leaves */
CODEC(container_reports);
bool codec_decode_container_listing(struct arena *arena, struct bytes encoded,
                                    struct container_listing *out);
CODEC(move_request);
CODEC(priority_request);

#undef CODEC

/* As codec_encode_ask, but what neighbours have in common is encoded once. A run begins zeroed, and
 * neither the arena nor what its asks point to may change while it lasts. */
struct ask_run {
    struct ask first;
    struct bytes priority;
    struct bytes tail;
};
struct bytes codec_encode_next_ask(struct arena *arena, struct ask_run *run, const struct ask *in);

/* As codec_decode_allocate_request, and says whether it is malformed or which limit it passes. */
bool codec_read_allocate_request(struct arena *arena, struct bytes encoded,
                                 struct allocate_request *out, struct error *error);

/* Zeroed, it is at the start of a request. It is past the last slice once `at` is the size. */
struct slice_cursor {
    size_t at;
    size_t blacklist_end;
};

/* Parts of an encoded allocate request, each of which is one itself. Rows are asks, releases,
 * container updates, scheduling requests and the names of a long blacklist. A slice has those from
 * the cursor on, up to about `enough` bytes, and moves the cursor. */
struct bytes codec_slice_rows(struct arena *arena, struct bytes encoded,
                              struct slice_cursor *cursor, size_t enough);
struct bytes codec_without_rows(struct arena *arena, struct bytes encoded);

/* Appends the completions of a response that this codec has encoded. They have only `raw`, which
 * borrows from it. */
void codec_find_completions(struct arena *arena, struct bytes response, completion_array *out);

/* The top level of a PlacementConstraint, and an item of a register call's constraints. */
bool codec_decode_constraint(struct arena *arena, struct bytes encoded, struct constraint *out);
bool codec_decode_tagged_constraint(struct arena *arena, struct bytes encoded,
                                    struct tagged_constraint *out);

/* An item of rejected_scheduling_requests, which says that no node would do. YARN has no
 * field for `why`, so it goes into one of our own, and is "" in an RM's rejection. */
struct bytes codec_encode_rejection(struct arena *arena, const struct scheduling_request *request,
                                    const char *why);
bool codec_decode_rejection(struct arena *arena, struct bytes encoded,
                            struct scheduling_request *out, const char **why);

/* The `unknown` of a register response that has this one field and nothing else. */
struct bytes codec_encode_client_key(struct arena *arena, struct bytes key);
struct bytes codec_encode_scheduler_resources(struct arena *arena, bool ignores_cores);

/* An item of a preemption's resources. */
bool codec_decode_preemption_ask(struct arena *arena, struct bytes encoded, struct ask *out);

/* An encoded container with another request id and other tags, and all else as it was. Bytes that
 * are empty, or no container, come back unchanged. */
struct bytes codec_relabel_container(struct arena *arena, struct bytes raw,
                                     int64_t allocation_request_id, string_array tags);

/* The same with another number of cores. */
struct bytes codec_set_container_vcores(struct arena *arena, struct bytes raw, int32_t vcores);

/* The argument of getContainers and of getApplicationAttemptReport. */
bool codec_decode_attempt_request(struct arena *arena, struct bytes encoded,
                                  struct attempt_id *out);
struct bytes codec_encode_attempt_request(struct arena *arena, struct attempt_id id);

/* A getApplications for all that have not ended. */
struct bytes codec_encode_live_applications_request(struct arena *arena);

/* The limits in the answer for one queue. */
bool codec_decode_leaf_queue(struct arena *arena, struct bytes encoded, struct leaf_queue *out);

/* For the simulator: Hadoop's proxy reads this report, and ours does not. */
struct bytes codec_encode_attempt_report(struct arena *arena, const struct attempt_report *in);

/* A submission with no request around it, as the federation's store keeps it. */
bool codec_decode_submission_context(struct arena *arena, struct bytes encoded,
                                     struct submission *out);

#endif
