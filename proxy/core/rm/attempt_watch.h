/* Whether the attempt is still the application's present one. Only home knows, so its report is
 * read while the AM is silent, after a refusal, and now and then. Meanwhile a later attempt may run
 * on another node, and at any time only one node may speak for an unmanaged AM. */
#ifndef PROXY_CORE_RM_ATTEMPT_WATCH_H
#define PROXY_CORE_RM_ATTEMPT_WATCH_H

#include "proxy/core/state/state.h"

/* Reads the report if that is due. Returns true if home is to hear nothing in the AM's name now. */
bool attempt_watch_advance(struct application *application, const struct step *step,
                           struct link *home);

/* Reads it if a long time has passed, for an AM that is calling. */
void attempt_watch_review(struct application *application, const struct step *step,
                          struct link *home);
void attempt_watch_call(struct application *application, const struct step *step,
                        struct link *home);

void attempt_watch_note_am_call(struct application *application, const struct step *step);
void attempt_watch_set_needs_report(struct application *application, bool needs_report);

/* A report has been taken, so the next one can wait. */
void attempt_watch_poll_later(struct application *application, const struct step *step);

/* Another node may have taken the unmanaged AMs. They hear nothing more until home has told. */
void attempt_watch_suspend_uams(struct application *application, const struct step *step);

/* The same after a restart, where the AM's next heartbeat will tell, with no call that needs a KDC.
 */
void attempt_watch_note_restart(struct application *application, const struct step *step);

/* Home's latest reply has shown that the attempt lives. That ends a suspension which began before
 * the call was made. */
void attempt_watch_confirm(struct application *application, const struct step *step);

/* Home has shown that it does not. */
void attempt_watch_end_suspension(struct application *application);

/* True from a suspension until home has told, and while the unmanaged AMs are handed over. */
bool attempt_watch_uams_are_suspended(const struct application *application,
                                      const struct step *step);

/* For a call in an unmanaged AM's name, or to end one. If neither the AM nor home has lately shown
 * that the attempt lives, this suspends them, and the call has to wait. */
bool attempt_watch_may_speak_for_uams(struct application *application, const struct step *step);

#endif
