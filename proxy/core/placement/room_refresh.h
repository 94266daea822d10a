/* Lets new asks wait a moment for the figures that their split depends on: the headroom of
 * secondaries that have not been called lately, and for custom resources the node listings. An RM
 * that got the asks first would grant them before the figures could correct that. */
#ifndef PROXY_CORE_PLACEMENT_ROOM_REFRESH_H
#define PROXY_CORE_PLACEMENT_ROOM_REFRESH_H

#include "proxy/core/state/state.h"

/* True while the changed keys are not to be split. Once that ends, the RMs that then have rows to
 * hear have missed the heartbeat. */
bool room_refresh_is_awaited(struct application *application, const struct step *step);

/* Asks for the node listings. It comes late in a step. */
void room_refresh_note_wants(struct application *application, const struct step *step);

#endif
