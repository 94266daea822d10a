/* Replaces a file whole or not at all, also across a power cut. */
#ifndef PROXY_STORE_COMMON_DRAFT_H
#define PROXY_STORE_COMMON_DRAFT_H

#include <limits.h>

#include "common/base/error.h"

/* New contents beside the file that they are for. */
struct draft {
    char target[PATH_MAX]; /* behind any symbolic links */
    char path[PATH_MAX + sizeof(".XXXXXX")];
};

/* Gives everyone the rights to the draft that they have to the file that is there, or else mode
 * 0600. If it succeeds, commit or discard the draft. Messages start with the file's name. */
bool draft_write(struct draft *draft, const char *path, const char *text, struct error *error);
bool draft_commit(const struct draft *draft, struct error *error);
void draft_discard(const struct draft *draft);

/* Writes and commits. */
bool draft_save(const char *path, const char *text, struct error *error);

#endif
