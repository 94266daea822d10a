#include "proxy/config/secret_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proxy/config/text_file.h"

enum { SECRET_BYTES = 32, MAX_FILE_SIZE = 4 * KIB, MAX_OWN_FILE_SIZE = MIB };

const char *secret_file_invent(struct arena *arena)
{
    unsigned char secret[SECRET_BYTES];
    randombytes_buf(secret, sizeof(secret));
    size_t size = 2 * sizeof(secret) + 1;
    return sodium_bin2hex(arena_alloc(arena, size, 1), size, secret, sizeof(secret));
}

bool secret_file_ensure(const char *path, struct error *error)
{
    if (access(path, F_OK) == 0) {
        return true;
    }
    struct arena arena = {0};
    char *draft = arena_format(&arena, "%s.XXXXXX", path);
    const char *line = arena_format(&arena, "%s\n", secret_file_invent(&arena));
    int descriptor = mkostemp(draft, O_CLOEXEC);
    bool exists = descriptor >= 0 && dprintf(descriptor, "%s", line) == (int)strlen(line) &&
                  fsync(descriptor) == 0 && (link(draft, path) == 0 || errno == EEXIST);
    if (!exists) {
        error_set(error, "cannot create %s: %s", path, strerror(errno));
    }
    if (descriptor >= 0) {
        close(descriptor);
        unlink(draft);
    }
    arena_free(&arena);
    return exists;
}

/* Frees `text`, which may be NULL. */
static const char *trimmed(struct arena *arena, char *text)
{
    const char *secret = text != NULL ? arena_string(arena, text_file_trim(text)) : NULL;
    free(text);
    return secret;
}

const char *secret_file_read(struct arena *arena, const char *path, struct error *error)
{
    return trimmed(arena, text_file_load(path, MAX_FILE_SIZE, error));
}

const char *secret_file_read_token(struct arena *arena, const char *path, struct error *error)
{
    char *text = text_file_load(path, MAX_FILE_SIZE, error);
    if (text == NULL) {
        return NULL;
    }
    const char *token = text_file_trim(text);
    const char *end = token + strcspn(token, " \n");
    if (token[0] == '\0' || *end != '\0' || !text_file_is_visible(token)) {
        error_set(error, "%s:%d: must hold one token in UTF-8, without spaces, and nothing else",
                  path, 1 + text_file_count_lines(text, end + strspn(end, " \n")));
        free(text);
        return NULL;
    }
    return trimmed(arena, text);
}

const char *secret_file_read_own(struct arena *arena, const char *path, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
        error_set(error, "%s: cannot open it: %s", path, strerror(errno));
        return NULL;
    }
    struct stat status;
    bool own = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
               status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
    FILE *stream = own ? fdopen(descriptor, "r") : NULL;
    if (stream == NULL) {
        error_set(error, "%s is not a file of the daemon's user with mode 0600", path);
        close(descriptor);
        return NULL;
    }
    const char *secret = trimmed(arena, text_file_read(stream, path, MAX_OWN_FILE_SIZE, error));
    fclose(stream);
    return secret;
}

bool secret_file_is_exposed(const char *path)
{
    struct stat status;
    return path != NULL && stat(path, &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH)) != 0;
}
