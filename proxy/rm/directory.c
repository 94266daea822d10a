#include "proxy/rm/directory.h"

#include <stdlib.h>

#include "common/base/alloc.h"

void directory_add(struct directory *directory, int subcluster, const struct rm_address *rm)
{
    struct rm_group *group = &directory->groups[subcluster];
    group->rms = alloc_resize(group->rms, group->count + 1, sizeof(*group->rms));
    group->rms[group->count++] = *rm;
}

void directory_free(struct directory *directory)
{
    for (int subcluster = 0; subcluster < MAX_SUBCLUSTERS; subcluster++) {
        free(directory->groups[subcluster].rms);
    }
}
