/* Hadoop's federation-weights.xml. */
#ifndef PROXY_CTL_FORMATS_WEIGHTS_XML_H
#define PROXY_CTL_FORMATS_WEIGHTS_XML_H

#include "proxy/ctl/invocation.h"

/* Adds the policy of each queue to the object `queues`. Router weights are checked and left out.
 * Fails with a message that names `origin`, the line and the cause. */
bool weights_xml_read(struct invocation *run, const char *text, const char *origin, json_t *queues);

#endif
