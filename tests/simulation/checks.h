/* The guarantees, checked for each job from the messages and from the models' own state. Nothing
 * here looks into the core or calls a policy. A check that fails calls job_fail, and one that had
 * something to look at calls world_count. */
#ifndef TESTS_SIMULATION_CHECKS_H
#define TESTS_SIMULATION_CHECKS_H

#include "tests/simulation/world.h"

/* In the world's arena. */
struct checks *checks_create(struct world *world);
void checks_free(struct checks *checks);

/* What the checks must be told of. A `response` is that of an allocate that was served, or NULL. */
void checks_step(struct job *job, int daemon, const struct event *event,
                 const struct update *update);
void checks_rm_answered(struct message *reply, const struct allocate_response *response);
void checks_reply_arrives(const struct message *reply);
void checks_am_answered(struct job *job, const struct message *answer,
                        const struct allocate_response *response);
void checks_launch_failed(struct job *job, struct container_id id);
void checks_connections_lost(struct job *job, int daemon);
void checks_rm_restarts(struct job *job, int subcluster, bool recovered);
void checks_key_rolled(struct job *job, int subcluster);
void checks_attempt_failed(struct job *job, bool moves);
void checks_journal_lost(struct job *job, int daemon);
void checks_node_lost(struct job *job);
void checks_view_changed(struct job *job);
void checks_round_begins(struct job *job);
void checks_am_wakes(struct job *job);
void checks_host_is_away(struct world *world, int subcluster, int64_t until);
void checks_gang_is_edited(struct job *job);

/* A fault strikes the node, or all of the sub-cluster if that is NULL. The check counts if a gang
 * holds a container there, and later comes whole. */
void checks_fault_hits(struct world *world, enum check check, int subcluster,
                       const struct node *node);

/* The sub-cluster cannot be relied on until then. */
void checks_trouble(struct world *world, int subcluster, int64_t until);

/* True if the AM wants nothing more that a usable sub-cluster could serve. */
bool checks_demand_is_met(struct job *job);

/* What must hold once the demand has been met for a while. */
void checks_settled(struct job *job);

/* True if no daemon may know of its unmanaged AMs, which then end only when they expire. */
bool checks_may_be_orphaned(const struct job *job);

/* Something of the application that is still there, or NULL. */
const char *checks_leftover(struct job *job);

#endif
