/* A file in state_dir that keeps something for the next start. A worker writes it. */
#ifndef PROXY_STORE_COMMON_STATE_FILE_H
#define PROXY_STORE_COMMON_STATE_FILE_H

#include <stdbool.h>
#include <uv.h>

#include "common/base/bytes.h"
#include "common/base/log.h"

struct state_file;

/* A failure to save it is logged as the warning `event`, which must be a constant. */
struct state_file *state_file_create(uv_loop_t *loop, const struct log *log, const char *event,
                                     const char *state_dir, const char *name);

const char *state_file_path(const struct state_file *file);

/* False while a save is under way, or if the last one has failed. */
bool state_file_is_gone(const struct state_file *file);

/* Replaces the file whole with a copy of `text`, or with a later text if that comes first. */
void state_file_save(struct state_file *file, struct bytes text);

/* Writing still ends, as the loop runs on. Takes NULL. */
void state_file_destroy(struct state_file *file);

#endif
