/* The commits that have yet to reach the database. One costs a single write here, and a record that
 * changes many times before they are moved costs SQLite one. docs/journal.md has the format. */
#ifndef PROXY_JOURNAL_REDO_H
#define PROXY_JOURNAL_REDO_H

#include "common/base/error.h"
#include "proxy/core/step/event.h"

/* Takes a slot from one revision to another. */
struct commit {
    struct application_id id;
    uint64_t base;     /* the revision that it builds on; with 0, what the slot held goes first */
    uint64_t revision; /* with 0, the slot is left empty */
    const struct record *records;
    size_t count;
};

/* All the commits of one slot, as one. It has the last record of each key, in the keys' order. */
struct summary {
    bool present;
    struct commit commit;
    struct latest *table; /* the records by key, while the file is being read */
};

struct summaries {
    ARRAY(struct summary) slots;
    size_t bytes; /* of the file, up to the first commit that is cut off or damaged */
};

struct redo {
    const char *path; /* borrowed; NULL until redo_open */
    int file;         /* -1 if it is not open */
    size_t bytes;
    struct arena arena; /* for one commit */
};

/* Creates the file if need be. Nothing may be appended before redo_cut has told where it ends. */
bool redo_open(struct redo *redo, const char *path, struct error *error);

/* Takes a zeroed one too. */
void redo_close(struct redo *redo);

/* Whether its path still names the open file, and that has not been cut short. */
bool redo_is_in_place(const struct redo *redo);

/* Gives all the commits of `from` to `to`, which must be empty. */
bool redo_hand_over(struct redo *from, struct redo *to, struct error *error);

/* All or nothing. */
bool redo_append(struct redo *redo, int slot, const struct commit *commit, struct error *error);

/* Fills `out` from `arena`. */
bool redo_read(const struct redo *redo, struct arena *arena, struct summaries *out,
               struct error *error);

/* Keeps only the first `bytes`. */
bool redo_cut(struct redo *redo, size_t bytes, struct error *error);

#endif
