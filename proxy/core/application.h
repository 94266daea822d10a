/* One application, over all its attempts on this node: a state machine that does no I/O. An event
 * and the time go in; records to store and messages to send come out. */
#ifndef PROXY_CORE_APPLICATION_H
#define PROXY_CORE_APPLICATION_H

#include "common/base/error.h"
#include "proxy/core/step/event.h"
#include "proxy/core/step/view.h"

struct application;

/* An application that has seen no call yet. `view` outlives it. `seed` feeds its jitter. */
struct application *application_create(const struct view *view, struct application_id id,
                                       uint64_t seed);

/* Rebuilds an application from its stored records, in any order. Step it with EVENT_TIMER next.
 * Returns NULL if the records are damaged. */
struct application *application_restore(const struct view *view, struct application_id id,
                                        uint64_t seed, const struct record *records, size_t count,
                                        struct error *error);

/* Frees as much as one step would take on, and returns true if there is more. Only this and
 * application_destroy may follow. */
bool application_free_some(struct application *application);

void application_destroy(struct application *application);

/* `now` is in milliseconds, on a clock that never goes back while the application lives. `out` is
 * filled whole, from `arena`. */
void application_step(struct application *application, const struct event *event, int64_t now,
                      struct arena *arena, struct update *out);

/* What it counts against the memory budget, in bytes. */
size_t application_memory(const struct application *application);

/* Makes the next step return every record, for a journal that has lost some. */
void application_store_all(struct application *application);

/* The attempt's token with this identifier, or NULL. It holds until the next step. */
const struct token *application_find_token(const struct application *application,
                                           struct bytes identifier);

/* For that token, what event.real_password was. */
struct bytes application_real_password(const struct application *application);

/* Whether a register of this attempt would be its first, which should bring the stored application.
 */
bool application_awaits_register(const struct application *application, int32_t attempt);

#endif
