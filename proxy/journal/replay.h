/* What a run of commits leaves in each slot, and a log with only that. A zeroed struct has seen
 * none. */
#ifndef PROXY_JOURNAL_REPLAY_H
#define PROXY_JOURNAL_REPLAY_H

#include "common/base/hash.h"
#include "proxy/journal/redo.h"

/* The last record of one key. */
struct replay_record {
    struct record record;
    size_t position; /* its commit's offset plus its index there, which no other record has */
    UT_hash_handle hh;
};

struct replay_slot {
    bool present;
    bool incomplete; /* a commit builds on one that the replay has not seen */
    struct application_id id;
    uint64_t revision;
    size_t start; /* the offset of the last commit that built on nothing */
    struct replay_record *records;
    struct arena arena;
};

struct replay {
    bool omits_values;
    bool damaged; /* a file that it was read from is */
    struct commit cut_off;
    ARRAY(struct replay_slot) slots;
    struct arena arena;
};

/* The address holds until a higher slot is asked for. */
struct replay_slot *replay_slot(struct replay *replay, int number);

/* Copies what it keeps. */
void replay_add(struct replay *replay, const struct commit *commit);

struct replay_record *replay_find(const struct replay_slot *slot, struct bytes key);

/* The slot as one commit, with its records in the order of their keys. It borrows from the slot. */
struct commit replay_commit(struct replay *replay, int number);

void replay_clear_slot(struct replay_slot *slot);
void replay_free(struct replay *replay);

/* Compaction copies a redo log without the records that later ones have replaced or deleted. Both
 * functions fail with a message, and `from->damaged` tells whether the log was at fault. This one
 * copies up to `end`. The first `compacted` bytes must be what an earlier call wrote. Only the keys
 * behind them are held in memory. */
bool compaction_copy(struct redo_reader *from, size_t compacted, size_t end, struct redo_writer *to,
                     struct error *error);

/* Goes on up to a later `end`, and leaves nothing out. */
bool compaction_copy_tail(struct redo_reader *from, size_t end, struct redo_writer *to,
                          struct error *error);

#endif
