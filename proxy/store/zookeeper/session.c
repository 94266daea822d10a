/* Left to itself, the client looks names up, waits for a goodbye and writes to stderr, all on the
 * caller's thread. So it is given one numeric address at a time, is closed by a worker, and has its
 * log turned off. With SASL a worker connects it, too. */
#include "proxy/store/zookeeper/session.h"

#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/net/address.h"
#include "common/net/worker.h"
#include "proxy/store/zookeeper/handshake.h"

enum { SESSION_TIMEOUT_MS = 15000, CONNECT_TIMEOUT_MS = 3000, LOGIN_TIMEOUT_MS = 3000 };

struct lookup {
    uv_getaddrinfo_t request;
    struct session *session; /* NULL once nobody waits */
};

/* The client closes its socket when it likes, so the loop watches a duplicate. */
struct socket_watch {
    uv_poll_t poll;
    int descriptor;
};

struct farewell {
    uv_work_t work;
    zhandle_t *client;
};

/* A handshake on the worker. There is one at most, however long the KDC takes. */
struct attempt {
    struct arena arena;
    struct session *session; /* NULL once that is destroyed */
    struct handshake *handshake;
    struct handshake_target target;
    zhandle_t *client;
    struct error error;
};

struct session {
    struct arena arena;
    uv_timer_t timer;
    struct session_events events;
    const char *digest;
    ARRAY(struct address) servers;

    /* Only with SASL. */
    string_array principals;
    struct handshake *handshake;
    struct worker *worker;
    struct attempt *attempt;

    size_t server;  /* the one in use, or being tried */
    size_t untried; /* how many more to try before giving up */
    struct lookup *lookup;
    struct addrinfo *found;
    struct addrinfo *candidate; /* the next of `found` */

    zhandle_t *client;
    struct socket_watch *watch;
    uint64_t connect_by;
    bool connected;
    struct batch *batch;
};

static void try_next(struct session *session, const char *why);
static void on_timer(uv_timer_t *timer);

static void close_client(uv_work_t *work)
{
    zookeeper_close(((struct farewell *)work)->client);
}

static void free_farewell(uv_work_t *work, int status)
{
    (void)status;
    free(work);
}

static void free_watch(uv_handle_t *handle)
{
    close(((struct socket_watch *)handle)->descriptor);
    free(handle);
}

/* Only a client that owes no callback can go to a worker. Any other has its socket cut, so that
 * closing it cannot wait. */
static void drop_client(struct session *session, bool politely)
{
    uv_timer_stop(&session->timer);
    if (session->watch != NULL) {
        if (!politely) {
            shutdown(session->watch->descriptor, SHUT_RDWR);
        }
        uv_close((uv_handle_t *)&session->watch->poll, free_watch);
    }
    if (politely) {
        struct farewell *farewell = alloc_zeroed(1, sizeof(*farewell));
        farewell->client = session->client;
        uv_queue_work(session->timer.loop, &farewell->work, close_client, free_farewell);
    } else if (session->client != NULL) {
        zookeeper_close(session->client);
    }
    session->watch = NULL;
    session->client = NULL;
    session->connected = false;
}

void session_end(struct session *session)
{
    drop_client(session, session->connected && session->batch == NULL);
    if (session->lookup != NULL) {
        session->lookup->session = NULL;
        uv_cancel((uv_req_t *)&session->lookup->request);
    }
    uv_freeaddrinfo(session->found);
    session->found = session->candidate = NULL;
    session->lookup = NULL;
    session->batch = NULL;
}

static void give_up(struct session *session, const char *why)
{
    struct error error;
    error_set(&error, "%s: %s", address_format(&session->servers.items[session->server]).text, why);
    session_end(session);
    session->events.lost(session->events.context, error.message);
}

static void fail(struct session *session, const char *why)
{
    bool was_connected = session->connected;
    drop_client(session, false);
    if (was_connected) {
        give_up(session, why);
    } else {
        try_next(session, why);
    }
}

static void on_watch(zhandle_t *client, int type, int state, const char *path, void *context)
{
    (void)client;
    (void)state;
    struct session *session = context;
    if (type != ZOO_SESSION_EVENT) {
        session->events.changed(session->events.context, path);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events);

static bool watch_socket(struct session *session, int descriptor, int interest)
{
    if (session->watch == NULL) {
        struct socket_watch *watch = alloc_zeroed(1, sizeof(*watch));
        watch->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
        if (watch->descriptor < 0) {
            free(watch);
            return false;
        }
        uv_poll_init(session->timer.loop, &watch->poll, watch->descriptor);
        watch->poll.data = session;
        session->watch = watch;
    }
    int events = UV_READABLE | ((interest & ZOOKEEPER_WRITE) != 0 ? UV_WRITABLE : 0);
    return uv_poll_start(&session->watch->poll, events, on_ready) == 0;
}

/* When a send fails, the client reports nothing. It would then connect again by itself, on a socket
 * that the loop does not watch. */
static int fault_of(const struct session *session)
{
    if (session->batch != NULL && session->batch->fault != ZOK) {
        return session->batch->fault;
    }
    bool broken = session->connected && zoo_state(session->client) != ZOO_CONNECTED_STATE;
    return broken ? ZCONNECTIONLOSS : ZOK;
}

/* Lets the client do what is due, and waits for what it wants next. */
static void drive(struct session *session)
{
    if (!session->connected && zoo_state(session->client) == ZOO_CONNECTED_STATE) {
        session->connected = true;
        if (session->batch != NULL) {
            batch_send(session->batch, session->client);
        }
    }
    int descriptor = -1;
    int interest = 0;
    struct timeval wait = {0};
    int code = fault_of(session);
    if (code == ZOK) {
        code = zookeeper_interest(session->client, &descriptor, &interest, &wait);
    }
    uint64_t now = uv_now(session->timer.loop);
    if (code == ZOK && !session->connected && now >= session->connect_by) {
        code = ZOPERATIONTIMEOUT;
    }
    if (code == ZOK && !watch_socket(session, descriptor, interest)) {
        code = ZCONNECTIONLOSS;
    }
    if (code != ZOK) {
        fail(session, zerror(code));
        return;
    }
    uint64_t wait_ms = (uint64_t)wait.tv_sec * 1000 + (uint64_t)wait.tv_usec / 1000 + 1;
    uv_timer_start(&session->timer, on_timer,
                   session->connected ? wait_ms : session->connect_by - now, 0);
    if (session->connected && session->batch != NULL && session->batch->unanswered == 0) {
        session->batch = NULL;
        session->events.answered(session->events.context);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct session *session = poll->data;
    int ready = ((events & UV_READABLE) != 0 ? ZOOKEEPER_READ : 0) |
                ((events & UV_WRITABLE) != 0 ? ZOOKEEPER_WRITE : 0);
    int code = status < 0 ? ZCONNECTIONLOSS : zookeeper_process(session->client, ready);
    if (code == ZOK || code == ZNOTHING) {
        drive(session);
    } else {
        fail(session, zerror(code));
    }
}

static void take_client(struct session *session, zhandle_t *client)
{
    session->client = client;
    zoo_set_servers_resolution_delay(client, -1);
    if (session->digest != NULL) {
        zoo_add_auth(client, "digest", session->digest, (int)strlen(session->digest), NULL, NULL);
    }
    session->connect_by = uv_now(session->timer.loop) + CONNECT_TIMEOUT_MS;
    uv_timer_start(&session->timer, on_timer, 0, 0);
}

static void run_attempt(void *context)
{
    struct attempt *attempt = context;
    attempt->client = handshake_run(attempt->handshake, &attempt->target, &attempt->error);
}

static void free_attempt(void *context)
{
    struct attempt *attempt = context;
    arena_free(&attempt->arena);
    free(attempt);
}

/* A client that comes too late for its batch serves the next, or a slow name server would keep the
 * daemon out for good. */
static void on_attempted(void *context)
{
    struct attempt *attempt = context;
    struct session *session = attempt->session;
    if (session == NULL) {
        return;
    }
    session->attempt = NULL;
    uv_timer_stop(&session->timer);
    if (attempt->client != NULL) {
        take_client(session, attempt->client);
    } else if (session->batch != NULL) {
        try_next(session, attempt->error.message);
    }
    free_attempt(attempt);
}

static void start_attempt(struct session *session, struct handshake_target target)
{
    struct attempt *attempt = alloc_zeroed(1, sizeof(*attempt));
    const string_array *principals = &session->principals;
    target.host = arena_string(&attempt->arena, session->servers.items[session->server].host);
    target.principal =
        arena_string(&attempt->arena, principals->items[session->server % principals->count]);
    attempt->session = session;
    attempt->handshake = session->handshake;
    attempt->target = target;
    session->attempt = attempt;
    worker_add(session->worker, run_attempt, on_attempted, attempt);
    uv_timer_start(&session->timer, on_timer, LOGIN_TIMEOUT_MS + CONNECT_TIMEOUT_MS, 0);
}

/* With only a numeric address, the client's own look-up asks no name server. */
static void dial(struct session *session)
{
    struct handshake_target target = {.session_timeout_ms = SESSION_TIMEOUT_MS,
                                      .connect_timeout_ms = CONNECT_TIMEOUT_MS,
                                      .watcher = on_watch,
                                      .context = session};
    memcpy(&target.socket_address, session->candidate->ai_addr, session->candidate->ai_addrlen);
    session->candidate = session->candidate->ai_next;
    snprintf(target.server, sizeof(target.server), "%s:%u",
             address_of_socket(&target.socket_address).host,
             session->servers.items[session->server].port);
    if (session->handshake != NULL) {
        start_attempt(session, target);
        return;
    }
    zhandle_t *client = zookeeper_init(target.server, on_watch, SESSION_TIMEOUT_MS, NULL, session,
                                       ZOO_NO_LOG_CLIENTENV);
    if (client != NULL) {
        take_client(session, client);
    } else {
        give_up(session, "the client cannot start");
    }
}

static void on_lookup(uv_getaddrinfo_t *request, int status, struct addrinfo *found)
{
    struct session *session = ((struct lookup *)request)->session;
    free(request);
    if (session == NULL) {
        uv_freeaddrinfo(found);
        return;
    }
    uv_freeaddrinfo(session->found);
    session->lookup = NULL;
    session->found = session->candidate = found;
    try_next(session, status < 0 ? uv_strerror(status) : "");
}

/* Goes on to the server's next address, or else to the next server. */
static void try_next(struct session *session, const char *why)
{
    if (session->candidate != NULL) {
        dial(session);
        return;
    }
    if (session->untried == 0) {
        give_up(session, why);
        return;
    }
    session->untried--;
    session->server = (session->server + 1) % session->servers.count;
    struct lookup *lookup = alloc_zeroed(1, sizeof(*lookup));
    lookup->session = session;
    int status = uv_getaddrinfo(session->timer.loop, &lookup->request, on_lookup,
                                session->servers.items[session->server].host, NULL,
                                &(struct addrinfo){.ai_socktype = SOCK_STREAM});
    if (status < 0) {
        free(lookup);
        give_up(session, uv_strerror(status));
        return;
    }
    session->lookup = lookup;
}

static void on_timer(uv_timer_t *timer)
{
    struct session *session = timer->data;
    if (session->client != NULL) {
        drive(session);
    } else if (session->attempt != NULL) {
        give_up(session, "the login waits for the KDC or DNS, which does not answer");
    } else {
        session->untried = session->servers.count;
        try_next(session, "");
    }
}

void session_send(struct session *session, struct batch *batch)
{
    session->batch = batch;
    if (session->connected) {
        batch_send(batch, session->client);
    }
    uv_timer_start(&session->timer, on_timer, 0, 0);
}

static bool parse_servers(struct session *session, const char *servers, struct error *error)
{
    struct arena *arena = &session->arena;
    char *rest = NULL;
    for (const char *server = strtok_r(arena_string(arena, servers), ",", &rest); server != NULL;
         server = strtok_r(NULL, ",", &rest)) {
        if (!address_parse(ARRAY_PUSH(arena, session->servers), server, error)) {
            return error_prefix(error, "zookeeper.address");
        }
    }
    return session->servers.count > 0 || error_set(error, "zookeeper.address names no server");
}

static void free_session(uv_handle_t *timer)
{
    struct session *session = timer->data;
    arena_free(&session->arena);
    free(session);
}

static bool prepare_sasl(struct session *session, uv_loop_t *loop,
                         const struct zookeeper_settings *settings, struct error *error)
{
    if (settings->login.principal == NULL) {
        return true;
    }
    session->handshake = handshake_create(&settings->login, error);
    if (session->handshake == NULL) {
        return false;
    }
    session->worker = worker_create(loop);
    for (size_t i = 0; i < settings->server_principal.count; i++) {
        const char *name = arena_string(&session->arena, settings->server_principal.items[i]);
        *ARRAY_PUSH(&session->arena, session->principals) = name;
    }
    return true;
}

struct session *session_create(uv_loop_t *loop, const struct zookeeper_settings *settings,
                               const char *digest, struct session_events events,
                               struct error *error)
{
    struct session *session = alloc_zeroed(1, sizeof(*session));
    if (!parse_servers(session, settings->address, error) ||
        !prepare_sasl(session, loop, settings, error)) {
        arena_free(&session->arena);
        free(session);
        return NULL;
    }
    zoo_set_debug_level(0); /* off */
    session->events = events;
    session->digest = digest != NULL ? arena_string(&session->arena, digest) : NULL;
    session->server = randombytes_uniform((uint32_t)session->servers.count);
    uv_timer_init(loop, &session->timer);
    session->timer.data = session;
    return session;
}

static void discard_attempt(void *context)
{
    struct attempt *attempt = context;
    if (attempt->client != NULL) {
        zookeeper_close(attempt->client);
    }
    free_attempt(attempt);
}

static void discard_handshake(void *context)
{
    handshake_destroy(context);
}

void session_destroy(struct session *session)
{
    session_end(session);
    if (session->attempt != NULL) {
        session->attempt->session = NULL;
        worker_add(session->worker, discard_attempt, NULL, session->attempt);
    }
    if (session->handshake != NULL) {
        worker_add(session->worker, discard_handshake, NULL, session->handshake);
    }
    worker_destroy(session->worker);
    uv_close((uv_handle_t *)&session->timer, free_session);
}
