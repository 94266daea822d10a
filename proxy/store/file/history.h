/* The file store's last versions and its drains, kept in the state folder. The newest version is
 * the one in force. One thread at a time may use it. */
#ifndef PROXY_STORE_FILE_HISTORY_H
#define PROXY_STORE_FILE_HISTORY_H

#include "proxy/config/policy/policy_file.h"
#include "proxy/store/store.h"

struct history {
    char *path;
    json_t *entries; /* as in struct store_result */
    json_t *drains;
    bool saved; /* the file has been given all of that */
};

/* If the file is damaged, it fails, and the history starts anew. */
bool history_load(struct history *history, const char *state_dir, struct error *error);

/* 0 while it is empty. */
int64_t history_version(const struct history *history);

/* Those of the newest version, or NULL. */
json_t *history_queues(const struct history *history);
json_t *history_tiers(const struct history *history);
const char *history_author(const struct history *history);

/* Takes the file's drains, and its policies as the next version if they differ or come from an
 * `edit`, which is NULL otherwise. `author` is that of the policies, or NULL. */
void history_take(struct history *history, const struct policy_file *file,
                  const struct store_edit *edit, const char *author);

/* Writes the file, if it is behind or gone. */
bool history_save(struct history *history, struct error *error);

void history_free(struct history *history);

#endif
