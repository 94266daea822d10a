/* Keeps the applications' records across a restart of the daemon. A write never fails in the
 * caller's eyes: if the disk refuses it, the journal logs that, makes sure that the application is
 * not restored from older records, and asks for all of them once there is room. */
#ifndef PROXY_JOURNAL_JOURNAL_H
#define PROXY_JOURNAL_JOURNAL_H

#include <uv.h>

#include "common/base/error.h"
#include "proxy/core/step/event.h"
#include "proxy/journal/redo.h"

#define JOURNAL_FILE "journal.db"

struct journal;

struct journal_options {
    const char *folder;
    const struct log *log; /* outlives the journal */

    /* Takes an application that was stored whole, with borrowed records, and returns its owner.
     * With NULL and a message, the application is dropped. It must not call the journal. */
    void *(*restore)(void *context, int slot, struct application_id id,
                     const struct record *records, size_t count, struct error *error);
    void *context;

    /* Must pass every record of the owner's application to journal_store, or call journal_forget,
     * before it returns. */
    void (*store_all)(void *owner);
};

/* Restores what it can. Fails with NULL, before it restores anything, if another daemon has the
 * folder, or if the journal may not be opened or is of a newer format. Damage and a full disk are
 * only logged. */
struct journal *journal_open(uv_loop_t *loop, const struct journal_options *options,
                             struct error *error);

/* Returns the slot number for a new application, and writes nothing. There must be a free one. */
int journal_admit(struct journal *journal, struct application_id id, void *owner);

/* Commits one step's records. After it returns, the step's calls and answer may leave. */
void journal_store(struct journal *journal, int number, const struct record *records, size_t count);

/* Deletes the records of an application that has ended, and frees its slot. */
void journal_forget(struct journal *journal, int number);

/* Stores what is still behind, if the disk lets it. It happens by itself too, every second. */
void journal_catch_up(struct journal *journal);

/* False from a failed write, or the loss of a file, until the journal has caught up. It looks for
 * such a loss now; by itself it does so every second, while it holds an application. */
bool journal_is_healthy(struct journal *journal);

/* The records stay for the next start. Its memory is freed as the loop runs on. Takes NULL. */
void journal_close(struct journal *journal);

#endif
