/* What a store's records hold: protobuf in Hadoop's, JSON in ours. docs/zookeeper.md and
 * docs/sql.md have the layouts. */
#ifndef PROXY_STORE_COMMON_FORMATS_H
#define PROXY_STORE_COMMON_FORMATS_H

#include "proxy/config/hadoop/hadoop_weights.h"

/* {"state", "scheduler_address", "client_address"}, for json_decref. Fails with NULL. */
json_t *formats_read_member(struct bytes data, struct error *error);

/* The record of a member that a store has in another form. `state` is such as "SC_RUNNING". */
struct bytes formats_write_member(struct arena *arena, const char *state,
                                  const char *scheduler_address, const char *client_address);

/* Whether a member in this state takes work. */
bool formats_state_is_active(const char *state);

bool formats_read_policy(struct arena *arena, struct bytes data, struct hadoop_record *out,
                         struct error *error);
struct bytes formats_write_policy(struct arena *arena, const char *queue,
                                  const struct hadoop_record *record);

/* Empty if the application's record holds none, as before Hadoop 3.4, or is malformed. */
struct bytes formats_read_submission(struct arena *arena, struct bytes data);

/* A JSON object of ours, for json_decref, in which `key` is an object. Fails with NULL, also for a
 * format that only a later release knows. */
json_t *formats_read_own(struct bytes data, const char *key, struct error *error);

/* Marks `object` with the format, and takes its reference. */
struct bytes formats_write_own(struct arena *arena, json_t *object);

/* A node's copy of the store's contents. The second is for json_decref, and fails with NULL. */
struct bytes formats_write_view(struct arena *arena, json_t *contents);
json_t *formats_read_view(struct bytes data, struct error *error);

/* An entry of the history, as in struct store_result. The first takes the reference to `entry`.
 * The second is for json_decref, and fails with NULL. */
struct bytes formats_write_version(struct arena *arena, json_t *entry);
json_t *formats_read_version(struct bytes data, struct error *error);

/* A queue's entry in our record of the queues, for json_decref, and the policy in one. */
json_t *formats_write_queue(json_t *policy, const char *fingerprint);
json_t *formats_read_queue(const json_t *entry);

/* Gives an entry the version and the time that it lacks. */
void formats_date_version(json_t *entry, int64_t version, int64_t seconds);

/* The entry for contents that Hadoop's tools have written, for json_decref. */
json_t *formats_version_of_contents(json_t *contents, const char *source, int64_t seconds);

/* Text by which to tell whether one of Hadoop's records still holds what we wrote. */
const char *formats_fingerprint(struct arena *arena, struct bytes data);

#endif
