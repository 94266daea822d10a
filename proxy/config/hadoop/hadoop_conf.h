/* Hadoop's configuration folder as a NodeManager sees it: Hadoop's defaults, then core-site.xml,
 * then yarn-site.xml, with ${...} expanded. */
#ifndef PROXY_CONFIG_HADOOP_HADOOP_CONF_H
#define PROXY_CONFIG_HADOOP_HADOOP_CONF_H

#include <stdbool.h>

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

struct hadoop_conf {
    struct arena arena; /* owns all that is read from it */
    const char *folder;
    hadoop_property_array properties;
    int expansions;
};

struct hadoop_value {
    const char *text;  /* NULL if the key has no value */
    const char *place; /* "FILE:LINE: KEY", to put before a message */
    bool written;      /* in a file, and not a default */
    size_t rank;       /* of two names for one key, the value with the higher rank holds */
};

/* Failures come with a message that names the file, the line and the cause. `conf` is for
 * hadoop_conf_free either way. The folder must have yarn-site.xml. */
bool hadoop_conf_load(struct hadoop_conf *conf, const char *folder, struct error *error);
void hadoop_conf_free(struct hadoop_conf *conf);

/* Fails if the value cannot be expanded. A fault in a key that nobody gets is no failure. */
bool hadoop_conf_get(struct hadoop_conf *conf, const char *key, struct hadoop_value *out,
                     struct error *error);

#endif
