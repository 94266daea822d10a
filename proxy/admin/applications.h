/* Applications as the admin API shows them. Each function returns a new reference. */
#ifndef PROXY_ADMIN_APPLICATIONS_H
#define PROXY_ADMIN_APPLICATIONS_H

#include <jansson.h>

#include "proxy/core/status.h"

json_t *applications_summary(const struct application *application, const struct view *view,
                             struct arena *arena);

/* The summary, and why each key waits. `now` is on the clock of the application's steps. */
json_t *applications_detail(const struct application *application, const struct view *view,
                            int64_t now, struct arena *arena);

/* Where its asks are pending, and where they would be under `queues`. */
json_t *applications_preview(const struct application *application, const struct view *view,
                             const struct queues *queues, struct arena *arena);

#endif
