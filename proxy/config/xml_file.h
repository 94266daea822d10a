/* XML in whatever encoding it declares. Nothing outside the given bytes is read. */
#ifndef PROXY_CONFIG_XML_FILE_H
#define PROXY_CONFIG_XML_FILE_H

#include <libxml/tree.h>

#include "common/base/arena.h"
#include "common/base/bytes.h"
#include "common/base/error.h"

struct xml_file {
    const char *origin; /* the file's name */
    int lines_before;   /* those of the file that come before the bytes */
    struct error *error;
};

/* For xmlFreeDoc. It may have a DOCTYPE, but no entities. Fails with NULL, and a message that names
 * the file, the line and the cause. */
xmlDoc *xml_file_parse(const struct xml_file *file, struct bytes bytes);

/* Returns false, with the file and the line of `node` put before the message that is there. */
bool xml_file_locate_error(const struct xml_file *file, const xmlNode *node);

#define XML_FILE_REFUSE(file, node, ...)                                                           \
    (error_set((file)->error, __VA_ARGS__), xml_file_locate_error((file), (node)))

/* The text in a node, without the blanks around it. */
const char *xml_file_text(struct arena *arena, const xmlNode *node);

#endif
