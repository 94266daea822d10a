#include "proxy/store/common/draft.h"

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

static bool group_has_rights_of_its_own(mode_t mode)
{
    return (mode & S_IRWXG) >> 3 != (mode & S_IRWXO);
}

/* `chown yarn FILE` leaves a group that the daemon is not in, and so cannot give to a new file. */
static bool keep_rights(const struct draft *draft, int descriptor, const struct stat *old,
                        struct error *error)
{
    if (fchown(descriptor, old->st_uid, (gid_t)-1) != 0) {
        return fail(draft, "keep its owner", error);
    }
    if (fchown(descriptor, (uid_t)-1, old->st_gid) != 0 &&
        group_has_rights_of_its_own(old->st_mode)) {
        return fail(draft, "keep its group, which has rights of its own", error);
    }
    return fchmod(descriptor, old->st_mode & ALLPERMS) == 0 || fail(draft, "keep its mode", error);
}

static bool fill(const struct draft *draft, int descriptor, const char *text, struct error *error)
{
    struct stat old;
    if (stat(draft->target, &old) == 0 && !keep_rights(draft, descriptor, &old, error)) {
        return false;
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
