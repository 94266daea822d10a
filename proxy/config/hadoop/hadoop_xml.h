/* The properties in one of Hadoop's configuration files, with those of the files that it includes.
 */
#ifndef PROXY_CONFIG_HADOOP_HADOOP_XML_H
#define PROXY_CONFIG_HADOOP_HADOOP_XML_H

#include "common/base/arena.h"
#include "common/base/error.h"

struct hadoop_property {
    const char *name;
    const char *value; /* trimmed; NULL if it is absent or empty */
    const char *stray; /* an element in it that Hadoop does not know, or NULL */
    bool final;
    const char *file;
    int line;
};

typedef ARRAY(struct hadoop_property) hadoop_property_array;

/* Appends them in the order in which they are written, from memory in `arena`. Fails with a message
 * that names the file, the line and the cause. */
bool hadoop_xml_read(struct arena *arena, const char *path, hadoop_property_array *properties,
                     struct error *error);

#endif
