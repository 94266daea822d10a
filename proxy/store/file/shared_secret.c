#include "proxy/store/file/shared_secret.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/config/secret_file.h"

static bool is_inside(const char *real_path, const char *folder)
{
    char real_folder[PATH_MAX];
    size_t size = realpath(folder, real_folder) != NULL ? strlen(real_folder) : 0;
    return size > 0 && strncmp(real_path, real_folder, size) == 0 && real_path[size] == '/';
}

struct store_result shared_secret_fetch(struct arena *arena, const char *policy_file,
                                        const char *state_dir)
{
    /* With the policy file gone, the folder may be the bare mount point of the shared one. */
    char real_path[PATH_MAX];
    if (realpath(policy_file, real_path) == NULL) {
        return (struct store_result){
            .status = STORE_FAILED,
            .message = arena_format(arena, "%s: %s", policy_file, strerror(errno)),
        };
    }
    if (is_inside(real_path, state_dir)) {
        return (struct store_result){
            .status = STORE_INVALID,
            .message = "there is no policy_file outside state_dir to keep the secret beside",
        };
    }
    const char *path = arena_format(arena, "%s.secret", real_path);
    struct error error;
    const char *secret =
        secret_file_ensure(path, &error) ? secret_file_read_own(arena, path, &error) : NULL;
    return (struct store_result){
        .status = secret != NULL ? STORE_OK : STORE_INVALID,
        .message = secret != NULL ? path : arena_string(arena, error.message),
        .secret = secret,
    };
}
