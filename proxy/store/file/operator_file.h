/* The operators' tokens, in FILE.operators beside the policy file, so that daemons which share the
 * one share the other. It counts only while it is the daemon's user's alone, so its digests need no
 * key. */
#ifndef PROXY_STORE_FILE_OPERATOR_FILE_H
#define PROXY_STORE_FILE_OPERATOR_FILE_H

#include "proxy/store/store.h"

#define OPERATOR_FILE_KEY ""

/* Reads the operators into `out`, for json_decref either way, and saves `change` unless that is
 * NULL. For a change, the caller holds the policy file's lock. It blocks. */
enum store_status operator_file_visit(const char *policy_file, const struct store_operator *change,
                                      json_t **out, struct error *error);

#endif
