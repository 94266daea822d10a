/* Tells when a path may name other contents: after a write, and after the file, a folder above it
 * or a symbolic link on the way is replaced, removed or created. It looks twice a second, which
 * also shows what another machine writes to a network file system. */
#ifndef PROXY_CONFIG_FILE_WATCH_H
#define PROXY_CONFIG_FILE_WATCH_H

#include <uv.h>

struct file_watch;

/* `changed` comes from the loop, once for a burst of changes. The absolute path is copied, and need
 * not exist. Read the file after this call, so that no change falls between. */
struct file_watch *file_watch_start(uv_loop_t *loop, const char *path,
                                    void (*changed)(void *context), void *context);

/* The memory is freed as the loop runs on. Takes NULL. */
void file_watch_stop(struct file_watch *watch);

#endif
