#include "proxy/store/file/authors.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proxy/config/json_loops.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/config/text_file.h"
#include "proxy/store/common/formats.h"

#define SUFFIX ".authors"

/* It changes with every write, even of the same text, and outlasts a rename. */
static const char *stamp_of(struct arena *arena, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return arena_format(arena, "%lld.%09ld %lld", (long long)status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec, (long long)status.st_size);
}

static json_t *load(struct arena *arena, const char *policy_file)
{
    char real_path[PATH_MAX];
    struct error ignored;
    char *text = realpath(policy_file, real_path) == NULL
                     ? NULL
                     : text_file_load(arena_format(arena, "%s" SUFFIX, real_path),
                                      POLICY_FILE_MAX_SIZE, &ignored);
    json_t *whole = text ? formats_read_own(bytes_of_string(text), "drains", &ignored) : NULL;
    free(text);
    return whole;
}

const char *authors_read(struct arena *arena, const char *policy_file, json_t *drains)
{
    json_t *whole = load(arena, policy_file);
    json_t *noted = json_object_get(whole, "drains");
    json_t *bare = authors_left_out(noted);
    FOR_EACH_MEMBER (key, drain, drains) {
        json_t *author = json_object_get(json_object_get(noted, key), "author");
        if (json_is_string(author) && json_equal(drain, json_object_get(bare, key))) {
            json_object_set(drain, "author", author);
        }
    }
    const char *stamp = json_string_value(json_object_get(whole, "file")) ?: "";
    const char *author = json_string_value(json_object_get(whole, "author"));
    author = author != NULL && strcmp(stamp, stamp_of(arena, policy_file)) == 0
                 ? arena_string(arena, author)
                 : NULL;
    json_decref(bare);
    json_decref(whole);
    return author;
}

bool authors_write(const struct draft *draft, const char *author, json_t *drains,
                   struct error *error)
{
    struct arena arena = {0};
    struct bytes text =
        formats_write_own(&arena, json_pack("{ss ss* sO}", "file", stamp_of(&arena, draft->path),
                                            "author", author, "drains", drains));
    bool saved = draft_save(arena_format(&arena, "%s" SUFFIX, draft->target),
                            arena_format(&arena, "%.*s\n", (int)text.size, text.data), error);
    arena_free(&arena);
    return saved;
}

json_t *authors_left_out(json_t *drains)
{
    json_t *bare = json_deep_copy(drains);
    FOR_EACH_MEMBER (key, drain, bare) {
        json_object_del(drain, "author");
    }
    return bare;
}
