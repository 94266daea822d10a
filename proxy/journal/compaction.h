/* Copies a redo log without the records that later ones have replaced or deleted. Each function
 * fails with a message, and `from->damaged` tells whether the log was at fault. */
#ifndef PROXY_JOURNAL_COMPACTION_H
#define PROXY_JOURNAL_COMPACTION_H

#include "proxy/journal/redo.h"

/* Copies up to `end`. The first `compacted` bytes must be what an earlier call wrote. Only the keys
 * behind them are held in memory. */
bool compaction_copy(struct redo_reader *from, size_t compacted, size_t end, struct redo_writer *to,
                     struct error *error);

/* Goes on up to a later `end`, and leaves nothing out. */
bool compaction_copy_tail(struct redo_reader *from, size_t end, struct redo_writer *to,
                          struct error *error);

#endif
