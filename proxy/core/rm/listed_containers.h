/* The containers that an RM lists instead of granting them: those of earlier attempts, those from
 * before its restart, and those of an AM whose daemon has lost its journal. */
#ifndef PROXY_CORE_RM_LISTED_CONTAINERS_H
#define PROXY_CORE_RM_LISTED_CONTAINERS_H

#include "proxy/core/state/state.h"

/* Books the running containers and NM tokens that an RM lists when it is registered with. Those
 * that the attempt is to have go into the pending response, and the others are released. */
void listed_containers_take_registration(struct application *application, const struct step *step,
                                         struct link *link,
                                         const struct register_response *response);

/* The same for containers alone. Returns those that the AM is to be given. */
container_array listed_containers_take(struct application *application, const struct step *step,
                                       const struct link *link, container_array running);

/* Books what getContainers lists for an adopted attempt: at home, so that rules count them, and at
 * an unmanaged AM that cannot be taken over, so that the AM hears of their end. A refusal lists
 * nothing. */
void listed_containers_take_listing(struct application *application, const struct step *step,
                                    const struct link *link, const struct outcome *outcome);

/* True while an adopted attempt's register waits for home to list where its containers run. */
bool listed_containers_are_awaited(const struct application *application);

/* Home has told: the earlier attempts' remote containers go to this one if it `keeps` them, or are
 * released. */
void listed_containers_inherit(struct application *application, const struct step *step,
                               bool keeps);

/* The RM has restarted, and so forgotten the containers that were never launched. */
void listed_containers_note_restart(struct application *application, struct link *link);

/* All containers of the sub-cluster are gone. The AM gets the completions of its own. Returns true
 * if it had any. */
bool listed_containers_lose_all(struct application *application, const struct step *step,
                                struct link *link, const char *diagnostics);

bool listed_containers_is_of_earlier_attempt(const struct application *application,
                                             const struct link *link, struct container_id id);

enum guess { GUESS_NONE, GUESS_HELD, GUESS_RELEASED };

/* A container that a resumed AM names before any RM has is booked at home. Now that this RM has
 * named it, drops that booking if the RM is another, and returns what it said. */
enum guess listed_containers_drop_guess(struct application *application, const struct link *link,
                                        struct container_id id);

#endif
