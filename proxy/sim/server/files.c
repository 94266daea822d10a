#include "proxy/sim/server/files.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/arena.h"

enum { OPEN_FOLDERS = 8 };

bool files_make_folder(const char *path, struct error *error)
{
    char *above = alloc_string(path);
    for (char *slash = strchr(above, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(above, ACCESSPERMS); /* a failure that matters shows at the last level */
        *slash = '/';
    }
    free(above);
    return mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST ||
           error_set(error, "%s: %s", path, strerror(errno));
}

bool files_write(const char *path, struct bytes contents, struct error *error)
{
    struct arena arena = {0};
    char *draft = arena_format(&arena, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    bool ok = descriptor >= 0 &&
              write(descriptor, contents.data, contents.size) == (ssize_t)contents.size &&
              rename(draft, path) == 0;
    if (!ok) {
        error_set(error, "%s: %s", path, strerror(errno));
        unlink(draft);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    arena_free(&arena);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

void files_remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
