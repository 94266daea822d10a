/* MariaDB Connector/C, loaded at run time, so that it takes no memory on a node with another store.
 */
#ifndef PROXY_STORE_SQL_CONNECTOR_H
#define PROXY_STORE_SQL_CONNECTOR_H

#include <mysql.h>

#include "common/base/error.h"

#define CONNECTOR_FUNCTIONS(X)                                                                     \
    X(mysql_close)                                                                                 \
    X(mysql_errno)                                                                                 \
    X(mysql_error)                                                                                 \
    X(mysql_get_server_info)                                                                       \
    X(mysql_get_socket)                                                                            \
    X(mysql_get_ssl_cipher)                                                                        \
    X(mysql_init)                                                                                  \
    X(mysql_options)                                                                               \
    X(mysql_real_connect_cont)                                                                     \
    X(mysql_real_connect_start)                                                                    \
    X(mysql_real_query_cont)                                                                       \
    X(mysql_real_query_start)                                                                      \
    X(mysql_server_init)                                                                           \
    X(mysql_stmt_affected_rows)                                                                    \
    X(mysql_stmt_bind_param)                                                                       \
    X(mysql_stmt_bind_result)                                                                      \
    X(mysql_stmt_close_cont)                                                                       \
    X(mysql_stmt_close_start)                                                                      \
    X(mysql_stmt_errno)                                                                            \
    X(mysql_stmt_error)                                                                            \
    X(mysql_stmt_execute_cont)                                                                     \
    X(mysql_stmt_execute_start)                                                                    \
    X(mysql_stmt_fetch_column)                                                                     \
    X(mysql_stmt_fetch_cont)                                                                       \
    X(mysql_stmt_fetch_start)                                                                      \
    X(mysql_stmt_field_count)                                                                      \
    X(mysql_stmt_init)                                                                             \
    X(mysql_stmt_param_count)                                                                      \
    X(mysql_stmt_prepare_cont)                                                                     \
    X(mysql_stmt_prepare_start)

struct connector {
#define CONNECTOR_MEMBER(name) __typeof__(name) *(name);
    CONNECTOR_FUNCTIONS(CONNECTOR_MEMBER)
};

/* The library then stays for as long as the process does. */
bool connector_load(struct connector *connector, struct error *error);

#endif
