#include "proxy/sim/server/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/arena.h"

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
