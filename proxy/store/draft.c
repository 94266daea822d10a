#include "proxy/store/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail(const struct draft *draft, const char *action, struct error *error)
{
    return error_set(error, "%s: cannot %s: %s", draft->target, action, strerror(errno));
}

static bool fill(const struct draft *draft, int descriptor, const char *text, struct error *error)
{
    struct stat old;
    if (stat(draft->target, &old) == 0 && (fchown(descriptor, old.st_uid, old.st_gid) != 0 ||
                                           fchmod(descriptor, old.st_mode & ALLPERMS) != 0)) {
        return fail(draft, "keep its owner, group and mode", error);
    }
    return (dprintf(descriptor, "%s", text) >= 0 && fsync(descriptor) == 0) ||
           fail(draft, "write it", error);
}

bool draft_write(struct draft *draft, const char *path, const char *text, struct error *error)
{
    if (realpath(path, draft->target) == NULL) {
        snprintf(draft->target, sizeof(draft->target), "%s", path);
    }
    stpcpy(stpcpy(draft->path, draft->target), ".XXXXXX");
    int descriptor = mkostemp(draft->path, O_CLOEXEC);
    if (descriptor < 0) {
        return fail(draft, "create a file in its folder", error);
    }
    bool filled = fill(draft, descriptor, text, error);
    close(descriptor);
    if (!filled) {
        draft_discard(draft);
    }
    return filled;
}

bool draft_commit(const struct draft *draft, struct error *error)
{
    if (rename(draft->path, draft->target) != 0) {
        fail(draft, "replace it", error);
        draft_discard(draft);
        return false;
    }
    return true;
}

void draft_discard(const struct draft *draft)
{
    unlink(draft->path);
}

bool draft_save(const char *path, const char *text, struct error *error)
{
    struct draft draft;
    return draft_write(&draft, path, text, error) && draft_commit(&draft, error);
}
