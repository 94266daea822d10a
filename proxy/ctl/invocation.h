/* One run of amrmproxyctl: what the command line says, and all that lives until the run ends. */
#ifndef PROXY_CTL_INVOCATION_H
#define PROXY_CTL_INVOCATION_H

#include <jansson.h>

#include "proxy/config/settings/settings.h"

#define PROGRAM "amrmproxyctl"

enum { EXIT_USAGE = 2, EXIT_UNREACHABLE = 3, EXIT_CONFLICT = 4 };

/* main.c has their names and descriptions. */
enum flag {
    FLAG_QUEUE,
    FLAG_POLICY,
    FLAG_WEIGHTS,
    FLAG_ROUTER_WEIGHTS,
    FLAG_ROUTER_VERSION,
    FLAG_ORDER,
    FLAG_ALPHA,
    FLAG_START_AT_REGISTER,
    FLAG_SMALL_JOB_CONTAINERS,
    FLAG_REMOVE,
    FLAG_COMMENT,
    FLAG_IF_VERSION,
    FLAG_DRY_RUN,
    FLAG_EMPTY,
    FLAG_HOST,
    FLAG_REASON,
    FLAG_DURATION,
    FLAG_ROUTER,
    FLAG_WAIT,
    FLAG_TIMEOUT,
    FLAG_ALL,
    FLAG_USER,
    FLAG_SUBCLUSTER,
    FLAG_NODE_SCHEME,
    FLAG_NODE_PORT,
    FLAG_CONFIG,
    FLAG_URL,
    FLAG_TOKEN_FILE,
    FLAG_CACERT,
    FLAG_JSON,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_COUNT,
};

struct invocation {
    const char *flags[FLAG_COUNT]; /* NULL if not given; "" for one that takes no value */
    const char *operand;           /* what follows the command's name, or NULL */
    struct arena arena;
    json_t *kept;
    struct settings *settings; /* once they are loaded */
    struct error error;
    int failure; /* the exit status, should the command fail */
};

/* Takes over the reference, which may be NULL, until the run ends. Returns `value`. */
json_t *invocation_keep(struct invocation *run, json_t *value);

/* Loads the node's settings on first need. Fails with NULL. */
const struct settings *invocation_settings(struct invocation *run);

/* Returns false, and makes the message in `error` a fault of the command line. */
bool invocation_misused(struct invocation *run);

/* Reads a whole number from 0 to `max`. `what` names it in the message. */
bool invocation_number(struct invocation *run, const char *what, const char *text, int64_t max,
                       int64_t *out);

/* The text of the file that the operand names, or of standard input for "-" or none. It is for
 * free(). `origin` gets its name for messages. Fails with NULL. */
char *invocation_input(struct invocation *run, size_t max_size, const char **origin);

void invocation_free(struct invocation *run);

#endif
