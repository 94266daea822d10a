/* A connection to one of the database's servers. Its calls block, so they are for a worker. None
 * waits long for a silent server, and the loop can end the wait at once. */
#ifndef PROXY_STORE_SQL_SQL_SESSION_H
#define PROXY_STORE_SQL_SQL_SESSION_H

#include "proxy/config/settings/settings.h"
#include "proxy/store/sql/connector.h"

enum { SQL_MAX_COLUMNS = 4 };

struct sql_session {
    struct connector connector;
    const struct sql_settings *settings;
    int interruption; /* a descriptor that is readable once the store closes */
    MYSQL *handle;    /* or NULL */
    size_t server;    /* its index in the settings */
    int patience_ms;
    bool gave_up; /* on a wait */
    uint64_t avoided_until[JDBC_MAX_SERVERS];

    /* About the last failure. */
    struct error error;
    unsigned code; /* the server's */
    bool lost;     /* there is no connection any more */
};

/* What takes the place of a question mark. */
struct sql_value {
    enum enum_field_types type;
    struct bytes data;
    int64_t number;
};

#define SQL_TEXT(text)                                                                             \
    {                                                                                              \
        .type = MYSQL_TYPE_STRING, .data = bytes_of_string(text)                                   \
    }
#define SQL_BLOB(blob)                                                                             \
    {                                                                                              \
        .type = MYSQL_TYPE_BLOB, .data = (blob)                                                    \
    }
#define SQL_NUMBER(integer)                                                                        \
    {                                                                                              \
        .type = MYSQL_TYPE_LONGLONG, .number = (integer)                                           \
    }
#define SQL_VALUES(...) ((struct sql_value[]){__VA_ARGS__, {.type = MYSQL_TYPE_NULL}})

/* A zero follows each column, so that one with text is a string. NULL reads as empty. */
struct sql_row {
    struct bytes columns[SQL_MAX_COLUMNS];
};

struct sql_result {
    ARRAY(struct sql_row) rows;
    uint64_t changed; /* how many rows */
};

static inline const char *sql_row_text(const struct sql_row *row, int column)
{
    return (const char *)row->columns[column].data;
}

/* It connects to nothing, and borrows the settings. */
bool sql_session_init(struct sql_session *session, const struct sql_settings *settings,
                      struct error *error);
void sql_session_free(struct sql_session *session);

/* Fails what waits, and all that comes later. Any thread may call it. */
void sql_session_interrupt(struct sql_session *session);

/* Connects, unless it has a connection that will do. It tries the servers in their order, but last
 * those that have just failed. */
bool sql_session_open(struct sql_session *session, const char *password, bool for_writing);

/* A transaction that is under way is rolled back. */
void sql_session_close(struct sql_session *session);

/* Fails if the server is a replica, by the URL or by its own word. */
bool sql_session_check_writable(struct sql_session *session);

/* For a statement that has neither values nor rows. */
bool sql_session_command(struct sql_session *session, const char *statement);

/* `values` is from SQL_VALUES, or NULL. The rows are in the arena. `result` may be NULL. */
bool sql_session_run(struct sql_session *session, struct arena *arena, const char *statement,
                     struct sql_value *values, struct sql_result *result);

/* Waits, unless it is interrupted. */
void sql_session_pause(const struct sql_session *session, int ms);

#endif
