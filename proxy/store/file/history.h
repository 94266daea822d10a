/* The file store's last versions, kept in the state folder. The newest is the one in force. */
#ifndef PROXY_STORE_FILE_HISTORY_H
#define PROXY_STORE_FILE_HISTORY_H

#include "proxy/config/policy_file.h"
#include "proxy/store/store.h"

struct history {
    char *path;
    const struct log *log;
    json_t *entries; /* as in struct store_result */
};

/* A damaged file is logged, and the history starts anew. */
void history_load(struct history *history, const char *state_dir, const struct log *log);

/* 0 while it is empty. */
int64_t history_version(const struct history *history);

/* Those of the newest version, or NULL. */
const json_t *history_tiers(const struct history *history);

/* Whether these are the newest version's policies. */
bool history_ends_with(const struct history *history, const struct policy_file *file);

/* Adds the next version. `comment` may be NULL. A failure to save it is logged. */
void history_add(struct history *history, const struct policy_file *file, const char *source,
                 const char *comment);

void history_free(struct history *history);

#endif
