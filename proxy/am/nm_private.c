#include "proxy/am/nm_private.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/codec/codec.h"
#include "common/ipc/tokens_file.h"

/* An AM is launched before it can ask for containers, so its own is the attempt's oldest. Reading a
 * few more is a margin; reading all would let a stranger make us read thousands. */
enum { MAX_FILES_READ = 16 };

struct folder {
    int descriptor; /* -1 if it could not be opened */
    const char *path;
};

struct container_folder {
    struct container_id id;
    struct folder application;
};

struct search {
    const struct nm_private_query *query;
    struct arena *arena;
    struct arena scratch; /* for one container */
    ARRAY(DIR *) listings;
    ARRAY(struct container_folder) containers;
    int private_folders;
    int files_read;
    enum nm_private_result result;
    struct bytes identifier;
    struct error *error;
};

/* Keeps the first of the gravest faults. The search goes on, as another disk may have the token. */
static void note_fault(struct search *search, enum nm_private_result result, const char *path,
                       const char *cause)
{
    if (result > search->result) {
        search->result = result;
        error_set(search->error, "cannot read %s: %s", path, cause);
    }
}

static const char *describe_errno(int number)
{
    switch (number) {
    case EACCES:
        return "permission denied; the daemon must run as the NodeManager's user";
    case ELOOP:
    case ENOTDIR:
        return "it is a symbolic link, or a file in the place of a folder";
    default:
        return strerror(number);
    }
}

static void note_errno(struct search *search, const char *path, int number)
{
    bool passing = number == EMFILE || number == ENFILE || number == ENOMEM;
    if (number != ENOENT) {
        note_fault(search, passing ? NM_PRIVATE_EXHAUSTED : NM_PRIVATE_UNREADABLE, path,
                   describe_errno(number));
    }
}

/* O_NOFOLLOW guards only a path's last part, hence one part at a time. */
static int open_folder(int parent, const char *path)
{
    return openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static struct folder enter(struct search *search, struct arena *arena, struct folder parent,
                           const char *name)
{
    struct folder child = {.path = arena_format(arena, "%s/%s", parent.path, name)};
    child.descriptor =
        open_folder(parent.descriptor, parent.descriptor == AT_FDCWD ? child.path : name);
    if (child.descriptor < 0) {
        note_errno(search, child.path, errno);
    }
    return child;
}

static void list_containers(struct search *search, struct folder application)
{
    DIR *listing = fdopendir(application.descriptor);
    if (listing == NULL) {
        note_errno(search, application.path, errno);
        close(application.descriptor);
        return;
    }
    *ARRAY_PUSH(search->arena, search->listings) = listing;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        struct container_folder container = {.application = application};
        if (container_id_parse(entry->d_name, &container.id) &&
            attempt_id_equal(container.id.attempt, search->query->attempt) &&
            (search->query->container == 0 || container.id.number == search->query->container)) {
            *ARRAY_PUSH(search->arena, search->containers) = container;
        }
    }
}

static void list_local_dir(struct search *search, const char *path)
{
    struct folder private =
        enter(search, search->arena, (struct folder){AT_FDCWD, path}, NM_PRIVATE_FOLDER);
    if (private.descriptor < 0) {
        return;
    }
    search->private_folders++;
    struct id_text name = application_id_text(search->query->attempt.application);
    struct folder application = enter(search, search->arena, private, name.text);
    close(private.descriptor);
    if (application.descriptor >= 0) {
        list_containers(search, application);
    }
}

static bool read_tokens(struct arena *arena, int descriptor, struct tokens_file *file,
                        struct error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        return error_set(error, "it is not a regular file");
    }
    if ((uint64_t)status.st_size > TOKENS_FILE_MAX_BYTES) {
        return error_set(error, "it is larger than %zu bytes", TOKENS_FILE_MAX_BYTES);
    }
    uint8_t *contents = arena_alloc(arena, (size_t)status.st_size, 1);
    ssize_t size = read(descriptor, contents, (size_t)status.st_size);
    if (size < 0) {
        return error_set(error, "%s", strerror(errno));
    }
    return tokens_file_parse(file, arena, (struct bytes){contents, (size_t)size}, error);
}

/* An AM may pass its token on to its tasks. But the RM leaves the service empty, and the AM's
 * client has filled it in by then. */
static bool is_sought(struct search *search, const struct token *token)
{
    if (strcmp(token->kind, AMRM_TOKEN_KIND) != 0) {
        return false;
    }
    if (search->identifier.size > 0) {
        return bytes_equal(token->identifier, search->identifier);
    }
    struct amrm_identifier identifier;
    return token->service[0] == '\0' &&
           codec_decode_amrm_identifier(&search->scratch, token->identifier, &identifier) &&
           attempt_id_equal(identifier.attempt, search->query->attempt);
}

static struct bytes search_file(struct search *search, int descriptor, const char *path)
{
    struct tokens_file file = {0};
    struct error cause;
    search->files_read++;
    if (!read_tokens(&search->scratch, descriptor, &file, &cause)) {
        note_fault(search, NM_PRIVATE_UNREADABLE, path, cause.message);
        return (struct bytes){0};
    }
    for (size_t i = 0; i < file.tokens.count; i++) {
        const struct token *token = &file.tokens.items[i];
        if (is_sought(search, token)) {
            search->identifier = arena_bytes(search->arena, token->identifier);
            return arena_bytes(search->arena, token->password);
        }
    }
    return (struct bytes){0};
}

/* The token's password in the container's file with that suffix, or none. */
static struct bytes search_container(struct search *search,
                                     const struct container_folder *container, const char *suffix)
{
    struct bytes password = {0};
    struct id_text id = container_id_text(container->id);
    struct folder folder = enter(search, &search->scratch, container->application, id.text);
    if (folder.descriptor >= 0) {
        const char *name = arena_format(&search->scratch, "%s%s", id.text, suffix);
        const char *path = arena_format(&search->scratch, "%s/%s", folder.path, name);
        /* Without O_NONBLOCK a named pipe would hold the thread for ever. */
        int file = openat(folder.descriptor, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file < 0) {
            note_errno(search, path, errno);
        } else {
            password = search_file(search, file, path);
            close(file);
        }
        close(folder.descriptor);
    }
    arena_reset(&search->scratch);
    return password;
}

/* Without the real token, home would refuse the attempt. So a fault that may pass is no answer. */
static void search_real_token(struct search *search, struct container_id id,
                              struct nm_private_token *token)
{
    struct bytes real = {0};
    for (size_t i = 0; i < search->containers.count && real.size == 0; i++) {
        if (search->containers.items[i].id.number == id.number) {
            real = search_container(search, &search->containers.items[i],
                                    NM_PRIVATE_REAL_TOKEN_SUFFIX);
        }
    }
    if (real.size > 0 || search->result != NM_PRIVATE_EXHAUSTED) {
        search->result = NM_PRIVATE_FOUND;
        token->real_password = bytes_equal(real, token->password) ? (struct bytes){0} : real;
    }
}

static int compare_age(const void *a, const void *b)
{
    int64_t left = ((const struct container_folder *)a)->id.number;
    int64_t right = ((const struct container_folder *)b)->id.number;
    return (left > right) - (left < right);
}

/* A job chooses the tokens in the files of the containers that it starts, so age decides. */
static void search_oldest_first(struct search *search, struct nm_private_token *token)
{
    if (search->containers.count > 1) {
        qsort(search->containers.items, search->containers.count, sizeof(struct container_folder),
              compare_age);
    }
    for (size_t i = 0; i < search->containers.count && search->files_read < MAX_FILES_READ; i++) {
        token->password = search_container(search, &search->containers.items[i], ".tokens");
        if (token->password.size > 0) {
            search_real_token(search, search->containers.items[i].id, token);
            return;
        }
    }
}

static const char *describe_absence(const struct search *search)
{
    if (search->private_folders == 0) {
        return "none of local_dirs has a folder " NM_PRIVATE_FOLDER;
    }
    return search->containers.count == 0
               ? "the attempt has no container under " NM_PRIVATE_FOLDER " in any of local_dirs"
               : "the tokens files of the attempt's oldest containers do not hold this token";
}

enum nm_private_result nm_private_find(const struct nm_private_query *query, struct arena *arena,
                                       struct nm_private_token *token, struct error *error)
{
    struct search search = {
        .query = query, .arena = arena, .identifier = query->identifier, .error = error};
    *token = (struct nm_private_token){0};
    for (size_t i = 0; i < query->local_dir_count; i++) {
        list_local_dir(&search, query->local_dirs[i]);
    }
    search_oldest_first(&search, token);
    if (search.result == NM_PRIVATE_ABSENT) {
        error_set(error, "%s", describe_absence(&search));
    }
    for (size_t i = 0; i < search.listings.count; i++) {
        closedir(search.listings.items[i]);
    }
    arena_free(&search.scratch);

    return search.result;
}

bool nm_private_check(const char *local_dir, struct error *error)
{
    struct arena arena = {0};
    const char *path = arena_format(&arena, "%s/" NM_PRIVATE_FOLDER, local_dir);
    int descriptor = open_folder(AT_FDCWD, path);
    if (descriptor < 0) {
        error_set(error, "cannot read %s: %s", path, describe_errno(errno));
    } else {
        close(descriptor);
    }
    arena_free(&arena);
    return descriptor >= 0;
}
