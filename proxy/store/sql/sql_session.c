#include "proxy/store/sql/sql_session.h"

#include <errmsg.h>
#include <errno.h>
#include <mysqld_error.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <uv.h>

#include "common/base/alloc.h"
#include "proxy/config/text_file.h"
#include "proxy/store/sql/greeting.h"

enum {
    CONNECT_PATIENCE_MS = 5000,
    STATEMENT_PATIENCE_MS = 10000,
    AVOID_MS = 60 * 1000,
    MAX_RESULT_SIZE = 64 * MIB,
    STACK_SIZE = MIB, /* the connector looks names up and shakes hands on a stack of its own */
};

#define NO_TLS "TLS is required, but it offers none"

/* A value that does not fit is refused, and never cut. A wait for a lock ends before our patience
 * does. A daemon that freezes in a transaction soon loses its locks, which Hadoop may wait for. */
#define SESSION_SETTINGS                                                                           \
    "SET SESSION sql_mode = 'STRICT_ALL_TABLES', autocommit = 1, innodb_lock_wait_timeout = 5, "   \
    "lock_wait_timeout = 5, wait_timeout = 30"

/* Calls one of the connector's functions in the form that leaves the waiting to us. */
#define AWAIT(session, result, function, handle, ...)                                              \
    for (int events = (session)->connector.function##_start(result, handle, ##__VA_ARGS__);        \
         events != 0;)                                                                             \
    events = (session)->connector.function##_cont(result, handle, wait_for(session, events))

static uint64_t now_ms(void)
{
    return uv_hrtime() / 1000 / 1000;
}

static const struct jdbc_server *server_of(const struct sql_session *session)
{
    return &session->settings->parsed.servers.items[session->server];
}

/* From then on each of the connector's calls on this connection fails without a wait. */
static void cut_off(const struct sql_session *session)
{
    shutdown(session->connector.mysql_get_socket(session->handle), SHUT_RDWR);
}

static int wait_for(struct sql_session *session, int events)
{
    struct pollfd waits[] = {
        {.fd = session->interruption, .events = POLLIN},
        {.fd = session->connector.mysql_get_socket(session->handle),
         .events = (short)((events & MYSQL_WAIT_READ ? POLLIN : 0) |
                           (events & MYSQL_WAIT_WRITE ? POLLOUT : 0))},
    };
    int ready;
    do {
        ready = poll(waits, COUNT_OF(waits), session->patience_ms);
    } while (ready < 0 && errno == EINTR);
    session->gave_up = ready <= 0 || waits[0].revents != 0;
    if (session->gave_up) {
        cut_off(session);
        return MYSQL_WAIT_TIMEOUT;
    }
    return events & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE);
}

static bool is_interrupted(const struct sql_session *session, int within_ms)
{
    return poll(&(struct pollfd){.fd = session->interruption, .events = POLLIN}, 1, within_ms) > 0;
}

void sql_session_pause(const struct sql_session *session, int ms)
{
    is_interrupted(session, ms);
}

static bool fail(struct sql_session *session, unsigned code, const char *message)
{
    session->code = code;
    session->lost = (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || code == ER_SERVER_SHUTDOWN ||
                    code == ER_CONNECTION_KILLED;
    if (session->lost && session->gave_up) {
        error_set(&session->error, "no answer for %d s", session->patience_ms / 1000);
    } else {
        error_set(&session->error, "%s", message);
    }
    if (session->lost) {
        session->avoided_until[session->server] = now_ms() + AVOID_MS;
    }
    return error_prefix(&session->error, "%s", address_format(&server_of(session)->address).text);
}

static bool fail_as_handle(struct sql_session *session)
{
    const struct connector *connector = &session->connector;
    return fail(session, connector->mysql_errno(session->handle),
                connector->mysql_error(session->handle));
}

static bool fail_as_statement(struct sql_session *session, MYSQL_STMT *statement)
{
    const struct connector *connector = &session->connector;
    return fail(session, connector->mysql_stmt_errno(statement),
                connector->mysql_stmt_error(statement));
}

/* ---- Statements ---- */

bool sql_session_command(struct sql_session *session, const char *statement)
{
    if (session->lost) {
        return false;
    }
    int failed;
    AWAIT(session, &failed, mysql_real_query, session->handle, statement, strlen(statement));
    return !failed || fail_as_handle(session);
}

static bool execute(struct sql_session *session, struct arena *arena, MYSQL_STMT *statement,
                    const char *text, struct sql_value *values)
{
    const struct connector *connector = &session->connector;
    ARRAY(MYSQL_BIND) binds = {0};
    for (struct sql_value *value = values; value != NULL && value->type != MYSQL_TYPE_NULL;
         value++) {
        const void *data = value->data.size > 0 ? (const void *)value->data.data : "";
        *ARRAY_PUSH(arena, binds) = (MYSQL_BIND){
            .buffer_type = value->type,
            .buffer = value->type == MYSQL_TYPE_LONGLONG ? &value->number : (void *)data,
            .buffer_length = value->data.size,
        };
    }
    int failed;
    AWAIT(session, &failed, mysql_stmt_prepare, statement, text, strlen(text));
    if (!failed && connector->mysql_stmt_param_count(statement) != binds.count) {
        return fail(session, CR_MALFORMED_PACKET, "it misreads a statement");
    }
    if (failed || (binds.count > 0 && connector->mysql_stmt_bind_param(statement, binds.items))) {
        return fail_as_statement(session, statement);
    }
    AWAIT(session, &failed, mysql_stmt_execute, statement);
    return !failed || fail_as_statement(session, statement);
}

/* The binds have no room, so that fetching a row only tells the sizes of its columns. */
static bool copy_row(struct sql_session *session, struct arena *arena, MYSQL_STMT *statement,
                     const MYSQL_BIND *binds, struct sql_row *row, size_t *total)
{
    for (unsigned i = 0; i < SQL_MAX_COLUMNS; i++) {
        size_t size = *binds[i].is_null ? 0 : *binds[i].length;
        *total += size + sizeof(*row);
        if (*total > MAX_RESULT_SIZE) {
            return fail(session, CR_NET_PACKET_TOO_LARGE, "a table holds more than 64 MiB");
        }
        MYSQL_BIND column = {.buffer_type = MYSQL_TYPE_STRING,
                             .buffer = arena_alloc(arena, size + 1, 1),
                             .buffer_length = size + 1};
        if (size > 0 && session->connector.mysql_stmt_fetch_column(statement, &column, i, 0)) {
            return fail_as_statement(session, statement);
        }
        row->columns[i] = (struct bytes){column.buffer, size};
    }
    return true;
}

static bool fetch_rows(struct sql_session *session, struct arena *arena, MYSQL_STMT *statement,
                       struct sql_result *result)
{
    const struct connector *connector = &session->connector;
    unsigned columns = connector->mysql_stmt_field_count(statement);
    if (columns == 0) {
        result->changed = connector->mysql_stmt_affected_rows(statement);
        return true;
    }
    if (columns > SQL_MAX_COLUMNS) {
        return fail(session, CR_MALFORMED_PACKET, "it misreads a statement");
    }
    MYSQL_BIND binds[SQL_MAX_COLUMNS];
    unsigned long sizes[SQL_MAX_COLUMNS] = {0};
    my_bool nulls[SQL_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < SQL_MAX_COLUMNS; i++) {
        binds[i] = (MYSQL_BIND){
            .buffer_type = MYSQL_TYPE_STRING, .length = &sizes[i], .is_null = &nulls[i]};
    }
    if (connector->mysql_stmt_bind_result(statement, binds)) {
        return fail_as_statement(session, statement);
    }
    for (size_t total = 0;;) {
        int status;
        AWAIT(session, &status, mysql_stmt_fetch, statement);
        if (status != 0 && status != MYSQL_DATA_TRUNCATED) {
            return status == MYSQL_NO_DATA || fail_as_statement(session, statement);
        }
        if (!copy_row(session, arena, statement, binds, ARRAY_PUSH(arena, result->rows), &total)) {
            return false;
        }
    }
}

bool sql_session_run(struct sql_session *session, struct arena *arena, const char *statement,
                     struct sql_value *values, struct sql_result *result)
{
    struct sql_result unwanted;
    result = result ?: &unwanted;
    *result = (struct sql_result){0};
    if (session->lost) {
        return false;
    }
    MYSQL_STMT *prepared = session->connector.mysql_stmt_init(session->handle);
    if (prepared == NULL) {
        return fail_as_handle(session);
    }
    bool ok = execute(session, arena, prepared, statement, values) &&
              fetch_rows(session, arena, prepared, result);
    if (session->lost) {
        cut_off(session);
    }
    my_bool ignored;
    AWAIT(session, &ignored, mysql_stmt_close, prepared);
    return ok;
}

bool sql_session_check_writable(struct sql_session *session)
{
    struct arena arena = {0};
    struct sql_result flag;
    bool ok = sql_session_run(session, &arena,
                              "SELECT 1 FROM DUAL WHERE CONCAT(@@read_only) IN ('0', 'OFF')", NULL,
                              &flag);
    arena_free(&arena);
    return ok && ((flag.rows.count > 0 && !server_of(session)->is_replica) ||
                  fail(session, ER_OPTION_PREVENTS_STATEMENT, "it is a replica, or read-only"));
}

/* ---- Connecting ---- */

static bool set_options(const struct sql_session *session)
{
    const struct sql_settings *settings = session->settings;
    my_bool encrypts = settings->parsed.tls != JDBC_TLS_OFF;
    my_bool verifies = settings->parsed.tls == JDBC_TLS_VERIFIED;
    /* The connector waits by itself in a part of the TLS handshake. */
    unsigned connect_seconds = CONNECT_PATIENCE_MS / 1000;
    unsigned seconds = STATEMENT_PATIENCE_MS / 1000;
    const struct {
        enum mysql_option name;
        const void *value; /* NULL leaves the option out */
    } options[] = {
        {MYSQL_OPT_NONBLOCK, &(size_t){STACK_SIZE}},
        {MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP}},
        {MYSQL_OPT_LOCAL_INFILE, &(unsigned){0}},
        {MYSQL_OPT_MAX_ALLOWED_PACKET, &(size_t){MAX_RESULT_SIZE}},
        {MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds},
        {MYSQL_OPT_READ_TIMEOUT, &seconds},
        {MYSQL_OPT_WRITE_TIMEOUT, &seconds},
        {MYSQL_SET_CHARSET_NAME, "utf8mb4"},
        {MYSQL_OPT_SSL_ENFORCE, &encrypts},
        {MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies},
        {MYSQL_OPT_SSL_CA, verifies ? settings->ca_file : NULL},
        {MYSQL_OPT_SSL_CERT, settings->certificate},
        {MYSQL_OPT_SSL_KEY, settings->private_key},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(options); i++) {
        ok = options[i].value == NULL ||
             session->connector.mysql_options(session->handle, options[i].name, options[i].value) ==
                 0;
    }
    return ok;
}

/* Leaves the greeting in the socket, for the connector. */
static enum greeting peek_at_greeting(struct sql_session *session, int fd)
{
    uint8_t buffer[GREETING_MAX_SIZE];
    enum greeting greeting = GREETING_INCOMPLETE;
    for (int wanted = 1; greeting == GREETING_INCOMPLETE;) {
        setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &wanted, sizeof(wanted));
        wait_for(session, MYSQL_WAIT_READ);
        ssize_t size = recv(fd, buffer, sizeof(buffer), MSG_PEEK | MSG_DONTWAIT);
        if (session->gave_up || size < wanted) {
            break;
        }
        greeting = greeting_parse((struct bytes){buffer, (size_t)size});
        wanted = (int)size + 1;
    }
    setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &(int){1}, sizeof(int));
    return greeting;
}

/* Why the connector must not get this greeting, or NULL. Unless it is to verify a certificate, it
 * logs in without TLS where none is offered, and no option keeps it from that. It also crashes if
 * the first packet is a progress report. */
static const char *refusal_of(const struct sql_session *session, enum greeting greeting)
{
    if (greeting == GREETING_INCOMPLETE) {
        return "it closes the connection before its greeting";
    }
    if (greeting == GREETING_MALFORMED) {
        return "its greeting is not that of MySQL or MariaDB";
    }
    bool needs_tls = session->settings->parsed.tls >= JDBC_TLS_REQUIRED;
    return greeting == GREETING_WITHOUT_TLS && needs_tls ? NO_TLS : NULL;
}

/* The connector first waits for its socket to connect, and is told of that only after a greeting
 * that will do. Otherwise it goes on to the host's next address, if there is one. */
static int wait_to_log_in(struct sql_session *session, int events, const char **refusal)
{
    int ready = wait_for(session, events);
    int fd = session->connector.mysql_get_socket(session->handle);
    struct sockaddr_storage peer;
    bool has_just_connected =
        ready == MYSQL_WAIT_WRITE &&
        session->connector.mysql_get_server_info(session->handle) == NULL &&
        getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof(peer)}) == 0;
    if (!has_just_connected) {
        return ready;
    }
    *refusal = refusal_of(session, peek_at_greeting(session, fd));
    if (*refusal != NULL) {
        cut_off(session);
        return MYSQL_WAIT_TIMEOUT;
    }
    return ready;
}

static bool log_in(struct sql_session *session, const char *password)
{
    const struct sql_settings *settings = session->settings;
    const struct address *address = &server_of(session)->address;
    session->lost = session->gave_up = false;
    session->patience_ms = CONNECT_PATIENCE_MS;
    session->handle = session->connector.mysql_init(NULL);
    if (session->handle == NULL || !set_options(session)) {
        return fail(session, CR_UNKNOWN_ERROR, "the connector refuses its options");
    }
    MYSQL *connected;
    const char *refusal = NULL;
    int events = session->connector.mysql_real_connect_start(
        &connected, session->handle, address->host, settings->user, password,
        settings->parsed.database, address->port, NULL, CLIENT_FOUND_ROWS);
    while (events != 0) {
        events = session->connector.mysql_real_connect_cont(
            &connected, session->handle, wait_to_log_in(session, events, &refusal));
    }
    if (connected == NULL) {
        return refusal != NULL ? fail(session, CR_SERVER_HANDSHAKE_ERR, refusal)
                               : fail_as_handle(session);
    }
    /* This holds even with a connector that did not wait to connect. */
    if (settings->parsed.tls >= JDBC_TLS_REQUIRED &&
        session->connector.mysql_get_ssl_cipher(session->handle) == NULL) {
        return fail(session, CR_SSL_CONNECTION_ERROR, NO_TLS);
    }
    session->patience_ms = STATEMENT_PATIENCE_MS;
    return sql_session_command(session, SESSION_SETTINGS) &&
           sql_session_command(session, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
}

bool sql_session_open(struct sql_session *session, const char *password, bool for_writing)
{
    if (session->handle != NULL && !session->lost &&
        (!for_writing || sql_session_check_writable(session))) {
        return true;
    }
    sql_session_close(session);
    size_t count = session->settings->parsed.servers.count;
    bool avoided[JDBC_MAX_SERVERS];
    for (size_t i = 0; i < count; i++) {
        avoided[i] = now_ms() < session->avoided_until[i];
    }
    struct error all = {0};
    bool answered = false;
    for (size_t turn = 0; turn < 2 * count && !is_interrupted(session, 0); turn++) {
        session->server = turn % count;
        if (avoided[session->server] != (turn >= count)) {
            continue;
        }
        if (log_in(session, password)) {
            answered = true;
            if (!for_writing || sql_session_check_writable(session)) {
                return true;
            }
        }
        error_append(&all, "%s%s", all.message[0] != '\0' ? "; " : "", session->error.message);
        sql_session_close(session);
    }
    session->error = all;
    session->lost = !answered;
    return false;
}

/* Its farewell is a few bytes, for which a socket that has had its answers has room. */
void sql_session_close(struct sql_session *session)
{
    if (session->handle == NULL) {
        return;
    }
    if (session->lost) {
        cut_off(session);
    }
    session->connector.mysql_close(session->handle);
    session->handle = NULL;
}

bool sql_session_init(struct sql_session *session, const struct sql_settings *settings,
                      struct error *error)
{
    *session = (struct sql_session){.settings = settings};
    if (!connector_load(&session->connector, error)) {
        return false;
    }
    session->interruption = eventfd(0, EFD_CLOEXEC);
    return session->interruption >= 0 ||
           error_set(error, "cannot open the SQL store: %s", strerror(errno));
}

void sql_session_interrupt(struct sql_session *session)
{
    eventfd_write(session->interruption, 1);
}

void sql_session_free(struct sql_session *session)
{
    sql_session_close(session);
    close(session->interruption);
}
