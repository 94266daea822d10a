/* For each slot of the journal, the last revision that the daemon has acted on. Records of an
 * earlier revision are out of date. The file's blocks are reserved ahead, so that a mark can be set
 * on a full disk. */
#ifndef PROXY_JOURNAL_MARKS_H
#define PROXY_JOURNAL_MARKS_H

#include <stdint.h>

#include "common/base/error.h"

/* Opens or creates the file, and locks it until the descriptor is closed. Returns that descriptor,
 * or -1, as when another process has the lock. */
int marks_open(const char *path, struct error *error);

/* Whether `path` still names the open file. */
bool marks_are_at(int marks, const char *path);

bool marks_reserve(int marks, int slots, struct error *error);

/* 0 if it was never set. One that cannot be read is later than any revision. */
uint64_t marks_get(int marks, int slot);

bool marks_set(int marks, int slot, uint64_t revision, struct error *error);

#endif
