#include "proxy/config/folder.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/alloc.h"

enum { OPEN_FOLDERS = 8 };

bool folder_make(const char *path, struct error *error)
{
    /* A parent that cannot be made is not the fault to report: it may be there already. */
    char *parent = alloc_string(path);
    for (char *slash = strchr(parent, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parent, S_IRWXU);
        *slash = '/';
    }
    free(parent);

    struct stat status;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || stat(path, &status) != 0) {
        return error_set(error, "cannot create %s: %s", path, strerror(errno));
    }
    return S_ISDIR(status.st_mode) || error_set(error, "%s is not a folder", path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
