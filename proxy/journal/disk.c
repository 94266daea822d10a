#include "proxy/journal/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/net/worker.h"

enum {
    MIN_GROWTH_BYTES = 2 << 20,
    MAX_OUTDATED_MS = 30000, /* a record that was replaced may hold a token */
    OWNER_ONLY = S_IRUSR | S_IWUSR,
};

/* In the order in which they are read. A compaction writes its copy as the old log: every slot of
 * the log begins with a commit that builds on nothing, so half a copy does no harm. */
enum { DATABASE, WAL, OLD_LOG, LOG, FILES };
static const char *const suffixes[FILES] = {"", "-wal", "-redo-old", "-redo"};

struct compaction {
    struct disk *disk; /* NULL if it has been given up */
    struct redo_reader from;
    struct redo_writer to;
    size_t compacted;   /* bytes at the front of `from`, and afterwards of `to` */
    _Atomic size_t end; /* of `from`, which grows meanwhile */
    bool copied;
    struct error error;
    char read_ahead[64 * 1024]; /* for `from`, which would otherwise read a page at a time */
};

struct disk {
    uv_loop_t *loop;
    struct worker *worker;
    struct arena arena;
    const char *paths[FILES];
    struct stat database;
    bool log_is_partial; /* the other files may hold records too */
    struct redo_writer log;
    size_t compacted;    /* bytes at the front of the log */
    uint64_t compact_at; /* on the loop's clock; UINT64_MAX if nothing calls for it */
    struct compaction *compaction;
    enum disk_status status; /* of the last compaction, until it is told */
    struct error error;
};

static bool failure(const char *action, const char *path, struct error *error)
{
    return error_set(error, "cannot %s %s: %s", action, path, strerror(errno));
}

static bool remove_file(const char *path, struct error *error)
{
    return unlink(path) == 0 || errno == ENOENT || failure("remove", path, error);
}

bool disk_remove(const char *path, struct error *error)
{
    struct arena arena = {0};
    bool removed = true;
    for (int i = 0; removed && i < FILES; i++) {
        removed = remove_file(arena_format(&arena, "%s%s", path, suffixes[i]), error);
    }
    arena_free(&arena);
    return removed;
}

bool disk_rename(const char *path, const char *to, struct error *error)
{
    struct arena arena = {0};
    bool moved = disk_remove(to, error);
    for (int i = 0; moved && i < FILES; i++) {
        const char *file = arena_format(&arena, "%s%s", path, suffixes[i]);
        moved = rename(file, arena_format(&arena, "%s%s", to, suffixes[i])) == 0 ||
                errno == ENOENT || failure("move", file, error);
    }
    arena_free(&arena);
    return moved;
}

/* Leaves the end of its last commit in `log.bytes`. */
static bool read_log(struct disk *disk, const char *path, struct replay *found, struct error *error)
{
    struct stat status = {0};
    struct redo_reader reader = {0};
    if (stat(path, &status) == 0 && status.st_size > 0) {
        reader.file = fopen(path, "re");
        if (reader.file == NULL) {
            return failure("read", path, error);
        }
        struct commit commit;
        for (redo_seek(&reader, 0, (size_t)status.st_size); redo_next(&reader, &commit);) {
            replay_add(found, &commit);
        }
        fclose(reader.file);
    }
    arena_free(&reader.arena);
    found->damaged |= reader.damaged;
    found->cut_off = reader.cut_off;
    disk->log.bytes = reader.offset;
    return true;
}

struct disk *disk_open(uv_loop_t *loop, const char *path, struct replay *found, struct error *error)
{
    struct disk *disk = alloc_zeroed(1, sizeof(*disk));
    *disk = (struct disk){loop, worker_create(loop), .log.file = -1};
    bool fine = true;
    for (int i = 0; i < FILES; i++) {
        disk->paths[i] = arena_format(&disk->arena, "%s%s", path, suffixes[i]);
        /* A copy that somebody has put back may be open to others. */
        fine = fine && (chmod(disk->paths[i], OWNER_ONLY) == 0 || errno == ENOENT ||
                        failure("protect", disk->paths[i], error));
    }
    fine = fine && (stat(path, &disk->database) != 0 || database_read(path, found, error)) &&
           read_log(disk, disk->paths[OLD_LOG], found, error);
    struct stat wal;
    disk->log_is_partial =
        found->slots.count > 0 || (stat(disk->paths[WAL], &wal) == 0 && wal.st_size > 0);
    if (!fine || !read_log(disk, disk->paths[LOG], found, error)) {
        disk_close(disk);
        return NULL;
    }
    return disk;
}

bool disk_resume(struct disk *disk, struct replay *found, struct error *error)
{
    const char *const *paths = disk->paths;
    disk->log.file = open(paths[LOG], O_WRONLY | O_CREAT | O_CLOEXEC, OWNER_ONLY);
    bool fine = (disk->log.file >= 0 && ftruncate(disk->log.file, (off_t)disk->log.bytes) == 0) ||
                failure("open", paths[LOG], error);
    for (size_t i = 0; fine && disk->log_is_partial && i < found->slots.count; i++) {
        struct commit commit = replay_commit(found, (int)i);
        fine = redo_append(&disk->log, &commit, error);
    }
    /* Only now that the log has everything may the others go. */
    bool renews = disk->log_is_partial || disk->database.st_size == 0;
    for (int i = renews ? DATABASE : OLD_LOG; fine && i < LOG; i++) {
        fine = remove_file(paths[i], error);
    }
    disk->compact_at = disk->log.bytes > 0 ? 0 : UINT64_MAX;
    return fine && (!renews || database_create(paths[DATABASE], error)) &&
           (stat(paths[DATABASE], &disk->database) == 0 || error_set(error, DISK_LOST));
}

struct disk *disk_create(uv_loop_t *loop, const char *path, struct error *error)
{
    struct replay nothing = {0};
    struct disk *disk = disk_remove(path, error) ? disk_open(loop, path, &nothing, error) : NULL;
    if (disk != NULL && !disk_resume(disk, &nothing, error)) {
        disk_close(disk);
        disk_remove(path, &(struct error){0});
        return NULL;
    }
    return disk;
}

void disk_close(struct disk *disk)
{
    if (disk != NULL) {
        if (disk->compaction != NULL) {
            disk->compaction->disk = NULL;
        }
        if (disk->log.file >= 0) {
            close(disk->log.file);
        }
        worker_destroy(disk->worker);
        arena_free(&disk->log.arena);
        arena_free(&disk->arena);
        free(disk);
    }
}

static bool is_at(const char *path, const struct stat *file, size_t size)
{
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == file->st_dev &&
           named.st_ino == file->st_ino && (size_t)named.st_size == size;
}

static bool log_is_at(const char *path, const struct redo_writer *log)
{
    struct stat open;
    return fstat(log->file, &open) == 0 && is_at(path, &open, log->bytes);
}

bool disk_is_in_place(const struct disk *disk)
{
    return log_is_at(disk->paths[LOG], &disk->log) &&
           is_at(disk->paths[DATABASE], &disk->database, (size_t)disk->database.st_size);
}

/* On the worker. It takes along what was committed meanwhile, to leave the loop little to copy. */
static void copy_log(void *context)
{
    struct compaction *task = context;
    task->copied = task->copied && compaction_copy(&task->from, task->compacted, task->end,
                                                   &task->to, &task->error);
    task->compacted = task->to.bytes;
    for (int round = 0; task->copied && round < 3; round++) {
        task->copied = compaction_copy_tail(&task->from, task->end, &task->to, &task->error);
    }
}

/* On the worker too, as the last close of a large file takes long. */
static void free_compaction(void *context)
{
    struct compaction *task = context;
    if (task->from.file != NULL) {
        fclose(task->from.file);
    }
    if (task->to.file >= 0) {
        close(task->to.file);
    }
    arena_free(&task->from.arena);
    arena_free(&task->to.arena);
    free(task);
    /* Each thread of the pool would keep the memory of the largest compaction that it has done. */
    alloc_trim();
}

static bool switch_logs(struct disk *disk, struct compaction *task)
{
    const char *const *paths = disk->paths;
    /* Going on would hide the loss, and might touch the files of another daemon. */
    if (!disk_is_in_place(disk) || !log_is_at(paths[OLD_LOG], &task->to)) {
        return task->copied && error_set(&task->error, DISK_LOST);
    }
    if (!task->copied || !compaction_copy_tail(&task->from, task->end, &task->to, &task->error)) {
        unlink(paths[OLD_LOG]);
        return false;
    }
    /* ext4 sends a file to the disk if it is renamed over another. */
    if (unlink(paths[LOG]) != 0 || rename(paths[OLD_LOG], paths[LOG]) != 0) {
        return failure("replace", paths[LOG], &task->error);
    }
    struct redo_writer replaced = disk->log;
    disk->log = task->to;
    task->to = replaced;
    disk->compacted = task->compacted;
    return true;
}

static void end_compaction(void *context)
{
    struct compaction *task = context;
    struct disk *disk = task->disk;
    if (disk == NULL) {
        free_compaction(task);
        return;
    }
    if (!switch_logs(disk, task)) {
        disk->status = task->from.damaged && disk_is_in_place(disk) ? DISK_DAMAGED : DISK_FAILED;
        disk->error = task->error;
        disk->compact_at = 0;
    }
    disk->compaction = NULL;
    worker_discard(disk->worker, free_compaction, task);
}

static struct compaction *begin_compaction(struct disk *disk)
{
    struct compaction *task = alloc_zeroed(1, sizeof(*task));
    const char *copy = disk->paths[OLD_LOG];
    *task = (struct compaction){disk, .to.file = -1, .compacted = disk->compacted};
    task->end = disk->log.bytes;
    if (!disk_is_in_place(disk)) {
        error_set(&task->error, DISK_LOST);
    } else if (remove_file(copy, &task->error)) {
        task->from.file = fopen(disk->paths[LOG], "re");
        if (task->from.file != NULL) {
            setvbuf(task->from.file, task->read_ahead, _IOFBF, sizeof(task->read_ahead));
        }
        task->to.file = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
        task->copied =
            (task->from.file != NULL && task->to.file >= 0) || failure("write", copy, &task->error);
    }
    disk->compact_at = UINT64_MAX;
    return disk->compaction = task;
}

static void compact_in_background(struct disk *disk)
{
    if (disk->compaction == NULL && disk->status == DISK_OK) {
        worker_add(disk->worker, copy_log, end_compaction, begin_compaction(disk));
    }
}

void disk_compact(struct disk *disk)
{
    if (disk->compaction != NULL) {
        disk->compaction->disk = NULL;
    } else if (disk_is_tidy(disk)) {
        return;
    }
    copy_log(begin_compaction(disk));
    end_compaction(disk->compaction);
}

bool disk_write(struct disk *disk, const struct commit *commit, struct error *error)
{
    if (!redo_append(&disk->log, commit, error)) {
        return false;
    }
    /* The tokens of an application that has ended go at the next disk_tend. */
    uint64_t due = commit->revision == 0 ? 0 : uv_now(disk->loop) + MAX_OUTDATED_MS;
    disk->compact_at = due < disk->compact_at ? due : disk->compact_at;
    if (disk->compaction != NULL) {
        disk->compaction->end = disk->log.bytes;
    } else if (disk->log.bytes - disk->compacted >= MIN_GROWTH_BYTES + disk->compacted / 2) {
        compact_in_background(disk);
    }
    return true;
}

enum disk_status disk_tend(struct disk *disk, bool need_of_room, struct error *error)
{
    enum disk_status status = disk->status;
    *error = disk->error;
    disk->status = DISK_OK;
    if (status != DISK_DAMAGED && (uv_now(disk->loop) >= disk->compact_at ||
                                   (need_of_room && disk->log.bytes > disk->compacted))) {
        compact_in_background(disk);
    }
    return status;
}

bool disk_is_tidy(const struct disk *disk)
{
    return disk->compact_at == UINT64_MAX && disk->compaction == NULL;
}
