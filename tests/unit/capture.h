/* Recordings of Hadoop 3.4.2's own client and server, from tests/unit/captures. All that these
 * functions return lives in the test's arena. */
#ifndef TESTS_UNIT_CAPTURE_H
#define TESTS_UNIT_CAPTURE_H

#include "common/base/arena.h"
#include "common/yarn/token.h"

/* The frames of one connection, in each direction. The client's first is its preamble. */
struct capture {
    ARRAY(struct bytes) client;
    ARRAY(struct bytes) server;
};

struct capture capture_load(const char *name);
struct bytes capture_file(const char *name);

/* The throw-away token that the recordings use. */
struct token capture_token(void);

#endif
