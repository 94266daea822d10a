#include "proxy/am/running_ams.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proxy/am/nm_private.h"

/* The files with that suffix in all containers' folders. */
static void find_files(string_array local_dirs, const char *suffix, struct arena *arena,
                       glob_t *found)
{
    *found = (glob_t){0};
    for (size_t i = 0; i < local_dirs.count; i++) {
        const char *literal = "";
        for (const char *c = local_dirs.items[i]; *c != '\0'; c++) {
            literal = arena_format(arena, strchr("\\*?[", *c) ? "%s\\%c" : "%s%c", literal, *c);
        }
        glob(arena_format(arena, "%s/" NM_PRIVATE_FOLDER "/application_*/container_*/container_*%s",
                          literal, suffix),
             GLOB_NOSORT | (i > 0 ? GLOB_APPEND : 0), NULL, found);
    }
}

struct container_files {
    glob_t pids;
    glob_t real_tokens;
};

static void find_container_files(string_array local_dirs, struct arena *arena,
                                 struct container_files *files)
{
    find_files(local_dirs, ".pid", arena, &files->pids);
    find_files(local_dirs, NM_PRIVATE_REAL_TOKEN_SUFFIX, arena, &files->real_tokens);
}

static void free_container_files(struct container_files *files)
{
    globfree(&files->pids);
    globfree(&files->real_tokens);
}

static bool container_of(const char *path, struct arena *arena, struct container_id *id)
{
    return container_id_parse(basename(dirname(arena_string(arena, path))), id);
}

static bool has_file(const glob_t *files, struct container_id id)
{
    struct id_text name = container_id_text(id);
    for (size_t i = 0; i < files->gl_pathc; i++) {
        if (strstr(files->gl_pathv[i], name.text) != NULL) {
            return true;
        }
    }
    return false;
}

/* The NodeManager may keep a container's files long after its end. */
static bool runs(const char *pid_file, struct running_am *am)
{
    char line[32] = "";
    struct stat status;
    FILE *file = fopen(pid_file, "re");
    if (file == NULL) {
        return false;
    }
    bool read = fstat(fileno(file), &status) == 0 && fgets(line, sizeof(line), file) != NULL;
    fclose(file);
    am->pid = (pid_t)strtol(line, NULL, 10);
    am->launched_at = read ? status.st_mtime : 0;
    return am->pid > 0 && (kill(am->pid, 0) == 0 || errno == EPERM);
}

running_am_array running_ams_list(string_array local_dirs, struct arena *arena)
{
    running_am_array ams = {0};
    struct container_files files;
    find_container_files(local_dirs, arena, &files);
    for (size_t i = 0; i < files.pids.gl_pathc; i++) {
        struct running_am am;
        if (!container_of(files.pids.gl_pathv[i], arena, &am.container)) {
            continue;
        }
        bool is_first = (am.container.number & ((INT64_C(1) << CONTAINER_SEQUENCE_BITS) - 1)) == 1;
        /* An unmanaged AM's first container is a task, and has no token from the RM. */
        struct nm_private_query query = {local_dirs.items, local_dirs.count, am.container.attempt,
                                         .container = am.container.number};
        struct nm_private_token token;
        if ((is_first || has_file(&files.real_tokens, am.container)) &&
            runs(files.pids.gl_pathv[i], &am) &&
            nm_private_find(&query, arena, &token, &(struct error){0}) == NM_PRIVATE_FOUND) {
            am.has_substitute = token.real_password.size > 0;
            *ARRAY_PUSH(arena, ams) = am;
        }
    }
    free_container_files(&files);
    return ams;
}

running_am_array running_ams_launching(string_array local_dirs, time_t since, struct arena *arena)
{
    running_am_array ams = {0};
    struct container_files files;
    find_container_files(local_dirs, arena, &files);
    for (size_t i = 0; i < files.real_tokens.gl_pathc; i++) {
        struct container_id id;
        struct stat status;
        if (container_of(files.real_tokens.gl_pathv[i], arena, &id) && !has_file(&files.pids, id) &&
            stat(files.real_tokens.gl_pathv[i], &status) == 0 && status.st_mtime >= since) {
            *ARRAY_PUSH(arena, ams) = (struct running_am){id, .has_substitute = true};
        }
    }
    free_container_files(&files);
    return ams;
}
