/* The store that is Hadoop's SQL federation store, in MySQL or MariaDB. docs/sql.md describes it.
 */
#ifndef PROXY_STORE_SQL_SQL_H
#define PROXY_STORE_SQL_SQL_H

#include "proxy/store/store.h"

/* False, with a message, in a build without MariaDB Connector/C, or on a node without it. */
bool sql_store_is_available(struct error *error);

/* It does not wait for the database. Its first snapshot is the one that the last run kept, or else
 * comes once a server has answered. Fails with NULL if the store is not available, or if the
 * password file cannot be read. */
struct store *sql_store_open(const struct store_options *options, struct error *error);

#endif
