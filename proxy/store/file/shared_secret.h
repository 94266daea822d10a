/* The federation's secret, in a file beside the policy file, so that the daemons which share the
 * one share the other. */
#ifndef PROXY_STORE_FILE_SHARED_SECRET_H
#define PROXY_STORE_FILE_SHARED_SECRET_H

#include "proxy/store/store.h"

/* Reads the secret, having made it if there was none. The result is as for `take_secret`, and
 * points into the arena. It blocks. */
struct store_result shared_secret_fetch(struct arena *arena, const char *policy_file,
                                        const char *state_dir);

#endif
