/* Writes and reads the commits of a redo log. docs/journal.md has the format. */
#ifndef PROXY_JOURNAL_REDO_H
#define PROXY_JOURNAL_REDO_H

#include <stdio.h>

#include "common/base/error.h"
#include "proxy/core/step/event.h"

#define REDO_DAMAGED "some records are changed or missing"

/* Each application has a slot, from 0 up to this. */
enum { JOURNAL_SLOTS = 4096 };

/* Takes a slot from one revision to another. */
struct commit {
    int slot;
    struct application_id id;
    uint64_t base;     /* the revision that it builds on; with 0, what the slot held goes first */
    uint64_t revision; /* with 0, the slot is left empty */
    const struct record *records;
    size_t count;
    size_t offset; /* in the log that it was read from */
};

struct redo_writer {
    int file;
    size_t bytes;
    struct arena arena; /* for one commit */
};

struct redo_reader {
    FILE *file;
    size_t offset, end;
    bool damaged;          /* it has skipped something */
    struct commit cut_off; /* the one that `end` lies in, if any, without its records */
    struct arena arena;    /* for one commit */
};

uint64_t redo_checksum(const void *data, size_t size);

/* All or nothing. */
bool redo_append(struct redo_writer *writer, const struct commit *commit, struct error *error);

/* Has the reader read from `offset` up to `end`. */
void redo_seek(struct redo_reader *reader, size_t offset, size_t end);

/* Reads the next sound commit, which holds until the next call. Returns false at the end. */
bool redo_next(struct redo_reader *reader, struct commit *out);

#endif
