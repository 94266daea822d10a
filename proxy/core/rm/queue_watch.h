/* What a secondary's client port tells where its scheduler port cannot: the nodes and the room of a
 * sub-cluster that has no unmanaged AM yet, whether the queue would take one, and why one that runs
 * gets nothing. Home's tells the queue's default node label. */
#ifndef PROXY_CORE_RM_QUEUE_WATCH_H
#define PROXY_CORE_RM_QUEUE_WATCH_H

#include "proxy/core/state/state.h"

/* Makes a call if one is due, for a link that is free to call. Before a submission, the reading has
 * to be a fresh one. */
void queue_watch_call(struct application *application, const struct step *step, struct link *link,
                      bool before_submission);

/* True if a fresh reading has nothing against a submission. A queue that refuses one burns the
 * application's id at that RM. */
bool queue_watch_allows_submission(const struct step *step, const struct link *link);

void queue_watch_take_reply(struct application *application, const struct step *step,
                            struct link *link, const struct outcome *outcome,
                            bool before_submission);

/* Call it after each answered allocate. */
void queue_watch_note_allocate(struct application *application, const struct step *step,
                               struct link *link);

void queue_watch_forget(struct link *link);

/* Asks home for the queue's default label if hosts are to be picked by it and a reading is due.
 * Returns true if it has called. */
bool queue_watch_call_home(struct application *application, const struct step *step,
                           struct link *home);
void queue_watch_take_home_reply(struct application *application, const struct step *step,
                                 struct link *home, const struct outcome *outcome);

#endif
