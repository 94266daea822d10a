/* The journal's SQLite file. It names the format. Earlier releases kept records in it too, which
 * are read once and then live in the redo log. docs/journal.md has the format. */
#ifndef PROXY_JOURNAL_DATABASE_H
#define PROXY_JOURNAL_DATABASE_H

#include "proxy/journal/replay.h"

/* Adds each slot that reads whole to `replay`, and notes damage there. It changes nothing, and
 * fails if the file cannot be opened or is of a newer format. */
bool database_read(const char *path, struct replay *replay, struct error *error);

/* Makes one without records, where there is no file. */
bool database_create(const char *path, struct error *error);

#endif
