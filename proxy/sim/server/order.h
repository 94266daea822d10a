/* One line that a person or a test gives to `amrmsim serve`: a command, then name=value pairs.
 *
 * The getters never fail outright. The first fault is kept and a harmless value is returned, so a
 * command reads all its arguments and then asks order_is_sound. */
#ifndef PROXY_SIM_SERVER_ORDER_H
#define PROXY_SIM_SERVER_ORDER_H

#include "common/base/arena.h"
#include "common/base/error.h"

struct order_argument {
    const char *name;
    const char *value;
    bool read;
};

struct order {
    const char *command; /* NULL for a blank line */
    ARRAY(struct order_argument) arguments;
    bool failed;
    struct error error;
};

/* Cuts `line` up in place. */
void order_parse(struct order *order, struct arena *arena, char *line);

/* Keeps the message unless there is an earlier one. */
void order_fail(struct order *order, const char *format, ...) __attribute__((format(printf, 2, 3)));

const char *order_text(struct order *order, const char *name, const char *otherwise);
const char *order_required(struct order *order, const char *name);

/* A whole number from `least` to INT32_MAX. */
int32_t order_number(struct order *order, const char *name, int32_t least, int32_t otherwise);
bool order_flag(struct order *order, const char *name, bool otherwise);

/* False after a fault, or if an argument was never read. */
bool order_is_sound(struct order *order);

#endif
