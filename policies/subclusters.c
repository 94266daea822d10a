#include "policies/subclusters.h"

#include <stdlib.h>
#include <strings.h>

#include "common/base/alloc.h"

int subcluster_find(const struct subcluster_names *names, const char *name)
{
    for (int s = 0; s < names->count; s++) {
        if (strcasecmp(names->names[s], name) == 0) {
            return s;
        }
    }
    return NO_SUBCLUSTER;
}

int subcluster_number(struct subcluster_names *names, const char *name, struct error *error)
{
    int known = subcluster_find(names, name);
    if (known != NO_SUBCLUSTER) {
        return known;
    }
    if (names->count == MAX_SUBCLUSTERS) {
        error_set(error, "\"%s\" is past the limit of %d sub-clusters", name, MAX_SUBCLUSTERS);
        return NO_SUBCLUSTER;
    }
    names->names[names->count] = alloc_string(name);
    return names->count++;
}

void subcluster_names_truncate(struct subcluster_names *names, int count)
{
    while (names->count > count) {
        names->count--;
        free(names->names[names->count]);
        names->names[names->count] = NULL;
    }
}

void subcluster_names_free(struct subcluster_names *names)
{
    subcluster_names_truncate(names, 0);
}
