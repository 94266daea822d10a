/* Shows the admin API's answers about hosts. */
#ifndef PROXY_CTL_COMMANDS_HOSTS_H
#define PROXY_CTL_COMMANDS_HOSTS_H

#include "proxy/ctl/invocation.h"

/* Such as "until undrain: new disks", or "-" if the host or sub-cluster has no drain. */
const char *hosts_describe_drain(struct invocation *run, const json_t *subject);

/* The hosts that a drain or an undrain was about, and what remains on them. */
void hosts_show_change(struct invocation *run, const json_t *answer);

#endif
