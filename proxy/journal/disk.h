/* The journal's files. A commit is one append to the redo log, and a worker compacts that log, so
 * the loop never waits for more than its own write. `path` is always the database's. */
#ifndef PROXY_JOURNAL_DISK_H
#define PROXY_JOURNAL_DISK_H

#include <uv.h>

#include "proxy/journal/replay.h"

#define DISK_LOST "somebody has deleted or replaced its files"

struct disk;

enum disk_status { DISK_OK, DISK_FAILED, DISK_DAMAGED };

/* Reads what is there into `found`, and writes nothing. It fails as database_read does. */
struct disk *disk_open(uv_loop_t *loop, const char *path, struct replay *found,
                       struct error *error);

/* Must come before the first write, with sound files. It leaves all of `found` in the redo log. */
bool disk_resume(struct disk *disk, struct replay *found, struct error *error);

/* Replaces whatever is at `path` with empty files. Fails with NULL. */
struct disk *disk_create(uv_loop_t *loop, const char *path, struct error *error);

/* Takes NULL. */
void disk_close(struct disk *disk);

/* Both take closed files. Renaming replaces what is at `to`. */
bool disk_remove(const char *path, struct error *error);
bool disk_rename(const char *path, const char *to, struct error *error);

/* All or nothing. */
bool disk_write(struct disk *disk, const struct commit *commit, struct error *error);

/* Starts a compaction if one is due, or if there is `need_of_room`. Returns how the last ended. */
enum disk_status disk_tend(struct disk *disk, bool need_of_room, struct error *error);

/* Compacts before it returns. */
void disk_compact(struct disk *disk);

/* False once somebody has deleted, replaced or resized a file. */
bool disk_is_in_place(const struct disk *disk);

/* True if disk_tend has nothing to do or to tell before the next write. */
bool disk_is_tidy(const struct disk *disk);

/* database.c */
/* Adds each slot that reads whole to `replay`, and notes damage there. It changes nothing, and
 * fails if the file cannot be opened or is of a newer format. */
bool database_read(const char *path, struct replay *replay, struct error *error);

/* Makes one without records, where there is no file. */
bool database_create(const char *path, struct error *error);

#endif
