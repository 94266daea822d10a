#include "proxy/admin/bearer.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/arena.h"
#include "proxy/config/text_file.h"

enum { SECRET_BYTES = 32, MAX_FILE_SIZE = 4 * KIB };

static bool write_token(int descriptor)
{
    unsigned char secret[SECRET_BYTES];
    char hex[2 * SECRET_BYTES + 1];
    randombytes_buf(secret, sizeof(secret));
    sodium_bin2hex(hex, sizeof(hex), secret, sizeof(secret));
    return dprintf(descriptor, "%s\n", hex) == (int)sizeof(hex) && fsync(descriptor) == 0;
}

/* The file appears whole or not at all, so that a crash leaves nothing to stop the next start. */
static bool create_file(const char *path, struct error *error)
{
    struct arena arena = {0};
    char *draft = arena_format(&arena, "%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    bool created = descriptor >= 0 && write_token(descriptor) && link(draft, path) == 0;
    if (!created) {
        error_set(error, "cannot create %s: %s", path, strerror(errno));
    }
    if (descriptor >= 0) {
        close(descriptor);
        unlink(draft);
    }
    arena_free(&arena);
    return created;
}

static bool ensure_file(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return create_file(path, error);
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        return error_set(error, "%s holds no token; remove it to have one made", path);
    }
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
        return error_set(error, "%s is open to other users; give it mode 0600", path);
    }
    return true;
}

static struct bearer digest_of(const char *token, size_t length)
{
    struct bearer bearer;
    crypto_generichash(bearer.digest, sizeof(bearer.digest), (const unsigned char *)token, length,
                       NULL, 0);
    return bearer;
}

bool bearer_load(struct bearer *bearer, const char *path, struct error *error)
{
    static const char blanks[] = " \t\n";
    char *text = ensure_file(path, error) ? text_file_load(path, MAX_FILE_SIZE, error) : NULL;
    if (text == NULL) {
        return false;
    }
    const char *token = text + strspn(text, blanks);
    size_t length = strcspn(token, blanks);
    bool one_word = length > 0 && token[length + strspn(token + length, blanks)] == '\0';
    *bearer = digest_of(token, length);
    free(text);
    return one_word ||
           error_set(error, "%s must hold one token, without spaces; remove it to have one made",
                     path);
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
    struct bearer offered = digest_of(token, strlen(token));
    return bearer_equal(bearer, &offered);
}
