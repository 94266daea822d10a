/* Tells when a path may name other contents: after a write, and after the file, a folder above it
 * or a symbolic link on the way is replaced, removed or created. */
#ifndef PROXY_CONFIG_FILE_WATCH_H
#define PROXY_CONFIG_FILE_WATCH_H

#include <stdbool.h>
#include <uv.h>

#include "common/base/log.h"

struct file_watch;

/* `changed` comes from the loop, once for a burst of changes. The absolute path is copied, and need
 * not exist. Read the file after this call, so that no change falls between. */
struct file_watch *file_watch_start(uv_loop_t *loop, const char *path, const struct log *log,
                                    void (*changed)(void *context), void *context);

/* The kernel does not report what another machine writes to a network file system. To notice that,
 * a polling watch also looks twice a second. A new watch does not poll. */
void file_watch_poll(struct file_watch *watch, bool polling);

/* The memory is freed as the loop runs on. Takes NULL. */
void file_watch_stop(struct file_watch *watch);

#endif
