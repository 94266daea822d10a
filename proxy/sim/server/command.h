/* One line that a person or a test gives to `amrmsim serve`: a command, then name=value pairs.
 *
 * The getters never fail outright. The first fault is kept and a harmless value is returned, so a
 * command reads all its arguments and then asks command_is_valid. */
#ifndef PROXY_SIM_SERVER_COMMAND_H
#define PROXY_SIM_SERVER_COMMAND_H

#include "common/base/arena.h"
#include "common/base/error.h"

struct command_argument {
    const char *name;
    const char *value;
    bool read;
};

struct command {
    const char *name; /* NULL for a blank line */
    ARRAY(struct command_argument) arguments;
    bool failed;
    struct error error;
};

/* Cuts `line` up in place. */
void command_parse(struct command *command, struct arena *arena, char *line);

/* Keeps the message unless there is an earlier one. */
void command_fail(struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

const char *command_text(struct command *command, const char *name, const char *otherwise);
const char *command_required(struct command *command, const char *name);

/* A whole number from `least` to INT32_MAX. */
int32_t command_number(struct command *command, const char *name, int32_t least, int32_t otherwise);
bool command_flag(struct command *command, const char *name, bool otherwise);

/* False after a fault, or if an argument was never read. */
bool command_is_valid(struct command *command);

#endif
