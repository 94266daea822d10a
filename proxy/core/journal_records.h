/* An application to and from its records. records.proto has their formats. */
#ifndef PROXY_CORE_JOURNAL_RECORDS_H
#define PROXY_CORE_JOURNAL_RECORDS_H

#include "proxy/core/state/state.h"

/* Puts what has changed since the last time into the step's update. */
void journal_records_collect(struct application *application, const struct step *step);

/* Makes everything count as changed. */
void journal_records_touch_all(struct application *application);

/* Fills an application that has just been created. If that fails, it is good only to be destroyed.
 */
bool journal_records_restore(struct application *application, const struct record *records,
                             size_t count, struct error *error);

#endif
