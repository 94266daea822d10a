/* Decides when each RM gets an allocate, and when a secondary gets an unmanaged AM. Each function
 * is one reason to call. An RM that is due is called once its link is ready and free. */
#ifndef PROXY_CORE_STATE_RM_SCHEDULE_H
#define PROXY_CORE_STATE_RM_SCHEDULE_H

#include "proxy/core/state/state.h"

/* The AM has called. Once its asks are split, rm_schedule_choose makes home due, and those
 * secondaries that there is a reason to call. The AM's call waits for the ones that answer
 * promptly.
 */
void rm_schedule_heartbeat(struct application *application, const struct step *step);
void rm_schedule_choose(struct application *application, const struct step *step);

/* The heartbeat has gone out before its asks were split, so they follow now. */
void rm_schedule_late_rows(struct application *application);

/* Asks that have moved do not wait for the next heartbeat, unless this one has had a second round
 * of calls already. Call it before the RMs are called. */
void rm_schedule_moves(struct application *application);

/* True for a prompt secondary that the last heartbeat has left out, so that its headroom is old. */
bool rm_schedule_is_skipped(const struct application *application, const struct link *link);
void rm_schedule_set_progress(struct application *application, float progress);

/* The RMs that have rows to hear, which should not wait for the next heartbeat. */
void rm_schedule_unsent_rows(struct application *application);

/* An attempt is over, so no heartbeat will tell the secondaries that its asks are withdrawn. */
void rm_schedule_withdrawal(struct application *application);

/* The unmanaged AMs must not expire while the AM is silent and the application lives. */
void rm_schedule_keep_alive(struct application *application, const struct step *step);

/* The link has more to say or to fetch than its last call did. */
void rm_schedule_again(struct application *application, const struct link *link);

bool rm_schedule_is_due(const struct application *application, const struct link *link);

/* `is_empty` if the call has no row, release or update. */
void rm_schedule_note_sent(struct application *application, const struct step *step,
                           struct link *link, bool is_empty);

/* Call it before the reply is booked. */
void rm_schedule_note_reply(struct application *application, const struct step *step,
                            struct link *link, const struct allocate_response *reply);

/* A secondary gets an unmanaged AM with its first share, or once it is named here. */
void rm_schedule_start_uams(struct application *application, subcluster_set secondaries);
bool rm_schedule_needs_uam(const struct application *application, const struct link *link);

#endif
