/* What the daemon on an AM's node says of its application, as text. */
#ifndef PROXY_CTL_OUTPUT_APPLICATION_SHOW_H
#define PROXY_CTL_OUTPUT_APPLICATION_SHOW_H

#include "proxy/ctl/invocation.h"

void application_show(struct invocation *run, const json_t *application);

#endif
