#include "proxy/admin/bearer.h"

#include <sodium.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "proxy/config/secret_file.h"
#include "proxy/store/common/draft.h"

static bool ensure_file(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return secret_file_ensure(path, error);
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        return error_set(error, "%s holds no token; remove it to have one made", path);
    }
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        return error_set(error, "%s is open to other users; give it mode 0600", path);
    }
    return true;
}

static struct bearer digest_of(const char *token)
{
    struct bearer bearer = {0};
    crypto_generichash(bearer.digest, sizeof(bearer.digest), (const unsigned char *)token,
                       strlen(token), NULL, 0);
    return bearer;
}

bool bearer_load(struct bearer *bearer, const char *path, struct error *error)
{
    struct arena arena = {0};
    const char *token =
        ensure_file(path, error) ? secret_file_read_token(&arena, path, error) : NULL;
    if (token == NULL) {
        return false;
    }
    *bearer = digest_of(token);
    bearer->path = path;
    bearer->text = alloc_string(arena_format(&arena, "%s\n", token));
    arena_free(&arena);
    return true;
}

void bearer_restore(const struct bearer *bearer)
{
    /* The journal reports a folder that cannot be written. */
    if (access(bearer->path, F_OK) != 0) {
        draft_save(bearer->path, bearer->text, &(struct error){0});
    }
}

bool bearer_equal(const struct bearer *a, const struct bearer *b)
{
    return sodium_memcmp(a->digest, b->digest, sizeof(a->digest)) == 0;
}

bool bearer_matches(const struct bearer *bearer, const char *token)
{
    if (token == NULL) {
        return false;
    }
    struct bearer offered = digest_of(token);
    return bearer_equal(bearer, &offered);
}
