/* The first packet of a MySQL or MariaDB server, as far as it says whether the server offers TLS.
 */
#ifndef PROXY_STORE_SQL_GREETING_H
#define PROXY_STORE_SQL_GREETING_H

#include "common/base/arena.h"

enum { GREETING_MAX_SIZE = 1024 };

enum greeting {
    GREETING_INCOMPLETE,
    GREETING_MALFORMED,
    GREETING_ERROR, /* the server takes no client, and says why */
    GREETING_WITHOUT_TLS,
    GREETING_WITH_TLS,
};

/* `received` is all that the server has sent so far. */
enum greeting greeting_parse(struct bytes received);

#endif
