#include "proxy/journal/disk.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "common/base/alloc.h"

enum {
    MAX_REDO_BYTES = 2 << 20,
    MAX_BURST_BYTES = 32 << 20, /* while the mover is behind */
};

#define REDO_SUFFIX "-redo"
#define OLD_REDO_SUFFIX "-redo-old"

static const char *const file_suffixes[] = {"", "-wal", OLD_REDO_SUFFIX, REDO_SUFFIX};

/* Commits go to the current redo log. The mover gets it as the old one. */
enum { OLD, CURRENT, REDO_LOGS };

/* One of SQLite's two files, as the journal has last left it. */
struct trace {
    const char *path;
    struct stat status;
};

struct disk {
    struct redo redo[REDO_LOGS];
    struct arena paths;
    bool untidy;      /* something has been written since the last tidying began */
    bool has_emptied; /* and that left a slot empty, whose tokens are still in the files */

    uv_thread_t mover;
    bool mover_started; /* and not joined: it owns the old log, and all below */
    atomic_bool mover_works;

    bool mover_wipes;
    bool mover_failed;
    struct database *database;
    struct trace traces[2];
    struct summaries found[REDO_LOGS]; /* at the opening; they last until the first move */
    struct arena arena;
};

/* A file that was replaced meanwhile keeps its old trace, and so is noticed. */
static void renew_traces(struct disk *disk)
{
    for (struct trace *trace = disk->traces; trace < disk->traces + COUNT_OF(disk->traces);
         trace++) {
        struct stat now;
        if (stat(trace->path, &now) == 0 &&
            (trace->status.st_ino == 0 || trace->status.st_ino == now.st_ino)) {
            trace->status = now;
        }
    }
}

static bool is_untouched(const struct trace *trace)
{
    struct stat now = {0};
    stat(trace->path, &now);
    return now.st_ino == trace->status.st_ino && now.st_size == trace->status.st_size &&
           now.st_mtim.tv_sec == trace->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == trace->status.st_mtim.tv_nsec;
}

bool disk_is_in_place(const struct disk *disk)
{
    return redo_is_in_place(&disk->redo[CURRENT]) &&
           (disk->mover_works ||
            (redo_is_in_place(&disk->redo[OLD]) && is_untouched(&disk->traces[0]) &&
             is_untouched(&disk->traces[1])));
}

/* Writing on would hide the loss, and might touch the files of another daemon. */
static bool check_in_place(const struct disk *disk, struct error *error)
{
    return disk_is_in_place(disk) || error_set(error, DISK_LOST);
}

/* Takes over the database. Fails with NULL. */
static struct disk *open_logs(struct database *database, const char *path, struct error *error)
{
    struct disk *disk = alloc_zeroed(1, sizeof(*disk));
    disk->database = database;
    disk->untidy = true;
    for (int i = 0; i < REDO_LOGS; i++) {
        struct redo *redo = &disk->redo[i];
        const char *suffix = i == OLD ? OLD_REDO_SUFFIX : REDO_SUFFIX;
        if (!redo_open(redo, arena_format(&disk->paths, "%s%s", path, suffix), error) ||
            !redo_read(redo, &disk->arena, &disk->found[i], error) ||
            !redo_cut(redo, disk->found[i].bytes, error)) {
            disk_close(disk);
            return NULL;
        }
    }
    for (size_t i = 0; i < COUNT_OF(disk->traces); i++) {
        disk->traces[i].path = arena_format(&disk->paths, "%s%s", path, file_suffixes[i]);
    }
    renew_traces(disk);
    return disk;
}

enum database_status disk_open(const char *path, struct disk **out, struct error *error)
{
    struct database *database;
    enum database_status status = database_open(path, &database, error);
    *out = status == DATABASE_OK ? open_logs(database, path, error) : NULL;
    return status == DATABASE_OK && *out == NULL ? DATABASE_FAILED : status;
}

struct disk *disk_create(const char *path, struct error *error)
{
    if (!disk_remove(path, error)) {
        return NULL;
    }
    struct database *database = database_create(path, error);
    struct disk *disk = database ? open_logs(database, path, error) : NULL;
    if (disk == NULL) {
        disk_remove(path, &(struct error){0});
    }
    return disk;
}

static void await_mover(struct disk *disk)
{
    if (disk->mover_started) {
        uv_thread_join(&disk->mover);
        disk->mover_started = false;
    }
}

void disk_close(struct disk *disk)
{
    if (disk != NULL) {
        await_mover(disk);
        database_close(disk->database);
        redo_close(&disk->redo[OLD]);
        redo_close(&disk->redo[CURRENT]);
        arena_free(&disk->paths);
        arena_free(&disk->arena);
        free(disk);
    }
}

bool disk_remove(const char *path, struct error *error)
{
    struct arena arena = {0};
    bool removed = true;
    for (size_t i = 0; removed && i < COUNT_OF(file_suffixes); i++) {
        const char *file = arena_format(&arena, "%s%s", path, file_suffixes[i]);
        removed = unlink(file) == 0 || errno == ENOENT ||
                  error_set(error, "cannot remove %s: %s", file, strerror(errno));
    }
    arena_free(&arena);
    return removed;
}

bool disk_rename(const char *path, const char *to, struct error *error)
{
    struct arena arena = {0};
    bool moved = disk_remove(to, error);
    for (size_t i = 0; moved && i < COUNT_OF(file_suffixes); i++) {
        const char *file = arena_format(&arena, "%s%s", path, file_suffixes[i]);
        moved = rename(file, arena_format(&arena, "%s%s", to, file_suffixes[i])) == 0 ||
                errno == ENOENT || error_set(error, "cannot move %s: %s", file, strerror(errno));
    }
    arena_free(&arena);
    return moved;
}

bool disk_check(struct disk *disk, struct error *error)
{
    return database_check(disk->database, error);
}

enum database_status disk_read(struct disk *disk, int slot, struct arena *arena,
                               struct contents *out, struct error *error)
{
    enum database_status status = database_read(disk->database, slot, arena, out, error);
    for (const struct summaries *found = disk->found; found < disk->found + REDO_LOGS; found++) {
        if ((size_t)slot < found->slots.count && found->slots.items[slot].present) {
            status = database_overlay(arena, out, status, &found->slots.items[slot].commit, error);
        }
    }
    return status;
}

static enum database_status move_log(struct disk *disk, struct redo *redo, struct error *error)
{
    if (redo->bytes == 0) {
        return DATABASE_OK;
    }
    struct summaries summaries;
    enum database_status status = DATABASE_FAILED;
    if (redo_read(redo, &disk->arena, &summaries, error)) {
        status = summaries.bytes == redo->bytes ? database_write(disk->database, &summaries, error)
                                                : database_lost_records(error);
    }
    memset(disk->found, 0, sizeof(disk->found));
    arena_free(&disk->arena);
    return status != DATABASE_OK || redo_cut(redo, 0, error) ? status : DATABASE_FAILED;
}

static void run_mover(void *context)
{
    struct disk *disk = context;
    struct error error;
    disk->mover_failed =
        move_log(disk, &disk->redo[OLD], &error) != DATABASE_OK ||
        (disk->mover_wipes && database_wipe(disk->database, &error) != DATABASE_OK);
    renew_traces(disk);
    disk->mover_works = false;
}

/* What the mover has failed to do is tried again here, where the failure can be told. */
static enum database_status move_old_log(struct disk *disk, struct error *error)
{
    await_mover(disk);
    if (!check_in_place(disk, error)) {
        return DATABASE_FAILED;
    }
    enum database_status status = move_log(disk, &disk->redo[OLD], error);
    renew_traces(disk);
    return status;
}

static enum database_status start_mover(struct disk *disk, bool wipes, struct error *error)
{
    enum database_status status = move_old_log(disk, error);
    if (status != DATABASE_OK) {
        return status;
    }
    if (disk->redo[CURRENT].bytes > 0 &&
        !redo_hand_over(&disk->redo[CURRENT], &disk->redo[OLD], error)) {
        return DATABASE_FAILED;
    }
    disk->mover_wipes = wipes || disk->has_emptied || disk->mover_failed;
    disk->untidy = !disk->mover_wipes;
    disk->has_emptied = false;
    disk->mover_works = true;
    disk->mover_started = uv_thread_create(&disk->mover, run_mover, disk) == 0;
    if (!disk->mover_started) {
        run_mover(disk);
    }
    return DATABASE_OK;
}

static enum database_status make_room(struct disk *disk, struct error *error)
{
    size_t limit = disk->mover_works ? MAX_BURST_BYTES : MAX_REDO_BYTES;
    return disk->redo[CURRENT].bytes < limit ? DATABASE_OK : start_mover(disk, false, error);
}

enum database_status disk_write(struct disk *disk, int slot, const struct commit *commit,
                                struct error *error)
{
    enum database_status status = make_room(disk, error);
    if (status != DATABASE_OK) {
        return status;
    }
    if (!redo_append(&disk->redo[CURRENT], slot, commit, error)) {
        return DATABASE_FAILED;
    }
    disk->untidy = true;
    disk->has_emptied |= commit->revision == 0;
    /* This may have been a huge commit, and the last. A failure shows at the next. */
    make_room(disk, &(struct error){0});
    return DATABASE_OK;
}

enum database_status disk_tidy(struct disk *disk, struct error *error)
{
    await_mover(disk);
    if (!check_in_place(disk, error)) {
        return DATABASE_FAILED;
    }
    enum database_status status = move_old_log(disk, error);
    if (status == DATABASE_OK) {
        status = move_log(disk, &disk->redo[CURRENT], error);
    }
    /* Wiping comes after a failure too: it may make the room that was lacking. */
    if (status != DATABASE_DAMAGED) {
        enum database_status wiped = database_wipe(disk->database, error);
        status = wiped == DATABASE_OK ? status : wiped;
    }
    renew_traces(disk);
    if (status == DATABASE_OK) {
        disk->untidy = disk->has_emptied = disk->mover_failed = false;
    }
    return status;
}

enum database_status disk_tend(struct disk *disk, bool quiet, struct error *error)
{
    if (disk->mover_works) {
        return DATABASE_OK;
    }
    await_mover(disk);
    if (disk->mover_failed) {
        return disk_tidy(disk, error);
    }
    bool due = disk->has_emptied || (quiet && disk->untidy);
    return due ? start_mover(disk, true, error) : DATABASE_OK;
}

bool disk_is_tidy(const struct disk *disk)
{
    return !disk->untidy && !disk->mover_started && !disk->mover_failed;
}
