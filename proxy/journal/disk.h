/* The journal's records on disk. A commit is appended to a redo log, and a thread, the mover, takes
 * the logs into the database in batches. So no AM waits for SQLite while the disk is sound. */
#ifndef PROXY_JOURNAL_DISK_H
#define PROXY_JOURNAL_DISK_H

#include "proxy/journal/database.h"

#define DISK_LOST "somebody has deleted or replaced its files"

struct disk;

/* `path` is the database's, and its logs lie beside it. It ends as database_open does. */
enum database_status disk_open(const char *path, struct disk **out, struct error *error);

/* Replaces whatever is at `path` with empty files. Fails with NULL. */
struct disk *disk_create(const char *path, struct error *error);

/* Waits for the mover. Takes NULL. */
void disk_close(struct disk *disk);

/* Both take closed files. Renaming replaces what is at `to`. */
bool disk_remove(const char *path, struct error *error);
bool disk_rename(const char *path, const char *to, struct error *error);

/* As database_check and database_read, but with the logs' commits. They write nothing, and must
 * come before all that follows here. `out` holds until then. */
bool disk_check(struct disk *disk, struct error *error);
enum database_status disk_read(struct disk *disk, int slot, struct arena *arena,
                               struct contents *out, struct error *error);

/* All or nothing. */
enum database_status disk_write(struct disk *disk, int slot, const struct commit *commit,
                                struct error *error);

/* Empties the logs, and wipes what deleted records have left behind, before it returns. */
enum database_status disk_tidy(struct disk *disk, struct error *error);

/* Has the mover do the same, if a slot has been emptied or commits have become `quiet`: while they
 * keep coming, larger batches cost less. A later call tells if the mover has failed. */
enum database_status disk_tend(struct disk *disk, bool quiet, struct error *error);

/* False once somebody has deleted, replaced or overwritten a file. */
bool disk_is_in_place(const struct disk *disk);

/* True if disk_tend has nothing to do or to tell before the next write. */
bool disk_is_tidy(const struct disk *disk);

#endif
