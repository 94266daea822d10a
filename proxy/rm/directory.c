#include "proxy/rm/directory.h"

#include <stdlib.h>

#include "common/base/alloc.h"

static bool same_rms(const struct rm_group *group, const struct rm_address *rms, size_t count)
{
    bool same = group->count == count;
    for (size_t i = 0; same && i < count; i++) {
        same = address_equal(&group->rms[i].scheduler, &rms[i].scheduler) &&
               address_equal(&group->rms[i].client, &rms[i].client);
    }
    return same;
}

void directory_set(struct directory *directory, int subcluster, const struct rm_address *rms,
                   size_t count)
{
    struct rm_group *group = &directory->groups[subcluster];
    if (same_rms(group, rms, count)) {
        return;
    }
    /* Whichever RM of a replaced list answers first is worth a line in the log. */
    group->announced = group->count > 0 ? count : 0;
    group->rms = alloc_resize(group->rms, count, sizeof(*rms));
    group->count = count;
    group->active = 0;
    group->revision++;
    for (size_t i = 0; i < count; i++) {
        group->rms[i] = rms[i];
    }
}

void directory_free(struct directory *directory)
{
    for (int subcluster = 0; subcluster < MAX_SUBCLUSTERS; subcluster++) {
        free(directory->groups[subcluster].rms);
    }
}
