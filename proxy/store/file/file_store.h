/* The store that is one JSON file, which operators may edit by hand and daemons may share. */
#ifndef PROXY_STORE_FILE_FILE_STORE_H
#define PROXY_STORE_FILE_FILE_STORE_H

#include "proxy/config/policy/policy_file.h"
#include "proxy/store/store.h"

/* Reads the file that a store with these settings would, and changes nothing. It ends as
 * policy_file_read does. */
bool file_store_peek(const struct settings *settings, struct policy_scope scope,
                     struct policy_file *out, struct error *error);

/* `scope` outlives the store, and may change. It blocks. A bad file shows in the store's health,
 * and the last good policies and drains in state_dir hold. Without those it fails with NULL. */
struct store *file_store_open(const struct store_options *options, const struct policy_scope *scope,
                              struct error *error);

/* Goes on with the file that new settings name. The history stays. */
void file_store_follow(struct store *base, const struct settings *settings);

#endif
