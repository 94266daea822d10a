/* Turns what the AM wants into what each RM is to be asked: plans the placed keys, splits every key
 * that has changed, and moves what has stalled. */
#ifndef PROXY_CORE_PLACEMENT_ASK_SPLIT_H
#define PROXY_CORE_PLACEMENT_ASK_SPLIT_H

#include "proxy/core/state/state.h"

/* Tells the ledger the time, and what it needs to know of the rest of the application. */
void ask_split_set_context(struct application *application, const struct step *step,
                           bool lacks_memory);

/* Brings the rows that each RM is to hear up to date with all that this step has changed. */
void ask_split_changes(struct application *application, const struct step *step);

/* Moves stalled shares if it is time to look for them. That takes every key, so it is for a timer's
 * step and never for the AM's call. */
void ask_split_rebalance(struct application *application, const struct step *step);

/* Does the next batch of each pass over all rows, and of the blacklist's review. */
void ask_split_continue_passes(struct application *application, const struct step *step,
                               bool rows_are_due);
bool ask_split_has_row_passes(const struct application *application);

/* Asks for a step when either of those is due. */
void ask_split_set_timer(const struct application *application, const struct step *step);

#endif
