/* Who may enter: finds the password that goes with an AMRM token's identifier, for a front door to
 * hold the caller to. docs/security.md has the rules. */
#ifndef PROXY_AM_GATE_H
#define PROXY_AM_GATE_H

#include <uv.h>

#include "proxy/am/service.h"

struct gate;

struct gate_options {
    const char *const *local_dirs;
    size_t local_dir_count;
    struct am_service service;
    const struct log *log;
};

/* The result is the password, or else the exception is the one for the caller. It is borrowed. */
typedef void gate_callback(void *context, const struct outcome *outcome);

/* Copies the local dirs, and warns of each that it cannot read. */
struct gate *gate_create(uv_loop_t *loop, const struct gate_options *options);

/* The attempt that an identifier names. False if it is not that of an AMRM token. */
bool gate_attempt_of(struct bytes identifier, struct attempt_id *attempt);

/* Calls back exactly once: at once, or from the loop after a search of the disks. */
void gate_find_password(struct gate *gate, struct bytes identifier, gate_callback *callback,
                        void *context);

/* Ends every search with EXCEPTION_RETRIABLE. The memory is freed as the loop runs on. */
void gate_destroy(struct gate *gate);

#endif
