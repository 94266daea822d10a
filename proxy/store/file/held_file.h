/* The policy file as the store has last found it good, and all that reads and writes it. Every
 * function may block. One thread at a time may use it. */
#ifndef PROXY_STORE_FILE_HELD_FILE_H
#define PROXY_STORE_FILE_HELD_FILE_H

#include "proxy/store/file/history.h"

#define NO_POLICIES "{\n  \"queues\": {}\n}\n"

struct held_file {
    /* The user sets these three before each use. */
    const char *path;
    struct policy_scope scope;
    struct policy_file *found; /* replaced with what the file holds, if that is new and good */

    struct history history;
    char *text;         /* of the file when it was last good, or NULL */
    struct error fault; /* why the file is not that text, or empty */
};

/* Fails if the file is at fault. */
bool held_file_read(struct held_file *held);

enum store_status held_file_put_policies(struct held_file *held, const struct store_edit *edit,
                                         struct error *error);
enum store_status held_file_set_drain(struct held_file *held, const struct store_drain *change,
                                      struct error *error);

/* As operator_file_visit, and takes the lock for a change. */
enum store_status held_file_operators(struct held_file *held, const struct store_operator *change,
                                      json_t **out, struct error *error);

/* Makes the file if it is missing, with the last good policies and drains. */
bool held_file_ensure(struct held_file *held, struct error *error);

#endif
