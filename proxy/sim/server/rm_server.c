#include "proxy/sim/server/rm_server.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/base/alloc.h"

/* Every AM of a benchmark connects to every RM. */
enum { CONNECTIONS = 65536 };

/* A call that waits, for a thaw before it is served or for its delay afterwards. */
struct held_call {
    struct server_call *call;
    struct arena arena;
    struct rm_caller caller;
    enum method method;
    struct bytes argument;
    bool served;
    struct outcome outcome;
    int64_t due;
    struct held_call *prev, *next;
};

static int64_t now_of(const struct rm_server *rm_server)
{
    return (int64_t)uv_now(rm_server->loop);
}

static bool strikes(int64_t *counter)
{
    return *counter > 0 && (*counter)-- > 0;
}

static struct outcome serve(struct rm_server *rm_server, const struct rm_caller *caller,
                            enum method method, struct bytes argument, struct arena *arena)
{
    if (strikes(&rm_server->faults.refusals[method])) {
        return (struct outcome){.exception = EXCEPTION_YARN, .message = "Refused by amrmsim"};
    }
    return rm_call(rm_server->rm, caller, method, argument, now_of(rm_server), arena);
}

static void answer(struct rm_server *rm_server, struct server_call *call, enum method method,
                   const struct outcome *outcome)
{
    if (strikes(&rm_server->faults.losses[method])) {
        server_call_hang_up(call);
    } else {
        server_call_answer(call, outcome);
    }
}

static void release(struct rm_server *rm_server, struct held_call *held)
{
    DL_DELETE(rm_server->held, held);
    arena_free(&held->arena);
    free(held);
}

static void advance(struct rm_server *rm_server, struct held_call *held)
{
    if (rm_server->faults.frozen) {
        return;
    }
    if (!held->served) {
        held->outcome = serve(rm_server, &held->caller, held->method, held->argument, &held->arena);
        held->served = true;
        held->due = now_of(rm_server) + rm_server->faults.delay_ms;
    }
    if (now_of(rm_server) >= held->due) {
        answer(rm_server, held->call, held->method, &held->outcome);
        release(rm_server, held);
    }
}

static void hold(struct rm_server *rm_server, struct server_call *call,
                 const struct rm_caller *caller, const struct server_request *request)
{
    struct held_call *held = alloc_zeroed(1, sizeof(*held));
    held->call = call;
    held->caller.connected = true;
    held->caller.user = caller->user ? arena_string(&held->arena, caller->user) : NULL;
    held->caller.token.identifier = arena_bytes(&held->arena, caller->token.identifier);
    held->method = request->method;
    held->argument = arena_bytes(&held->arena, request->argument);
    DL_APPEND(rm_server->held, held);
    advance(rm_server, held);
}

static void on_call(void *context, struct server_call *call, const struct server_request *request)
{
    struct rm_server *rm_server = context;
    struct rm_caller caller = {.user = request->user, .connected = true};
    if (request->token != NULL) {
        caller.token = *request->token;
    }
    if (rm_server->faults.frozen || rm_server->faults.delay_ms > 0) {
        hold(rm_server, call, &caller, request);
        return;
    }
    struct outcome outcome =
        serve(rm_server, &caller, request->method, request->argument, &rm_server->arena);
    answer(rm_server, call, request->method, &outcome);
    arena_reset(&rm_server->arena);
}

static void on_lookup(void *context, struct server_lookup *lookup, struct bytes identifier)
{
    struct rm_server *rm_server = context;
    struct outcome password = rm_password(rm_server->rm, identifier, &rm_server->arena);
    if (password.exception != NULL) {
        server_lookup_refuse(lookup, password.exception, password.message);
    } else {
        server_lookup_found(lookup, password.result);
    }
    arena_reset(&rm_server->arena);
}

static bool listen_on_ports(struct rm_server *rm_server, struct error *error)
{
    for (enum port port = 0; port < PORT_COUNT; port++) {
        struct server_options options = server_default_options();
        options.address = rm_server->addresses[port];
        options.protocol = port == PORT_SCHEDULER ? MASTER_PROTOCOL : CLIENT_PROTOCOL;
        options.limits.connections = CONNECTIONS;
        options.handlers.on_lookup = port == PORT_SCHEDULER ? on_lookup : NULL;
        options.handlers.on_call = on_call;
        options.context = rm_server;
        rm_server->servers[port] = server_start(rm_server->loop, &options, error);
        if (rm_server->servers[port] == NULL) {
            rm_server_stop(rm_server);
            return error_prefix(error, "%s", rm_server->id);
        }
        rm_server->addresses[port] = server_address(rm_server->servers[port]);
    }
    return true;
}

bool rm_server_open(struct rm_server *rm_server, uv_loop_t *loop,
                    const struct subcluster_spec *spec, struct error *error)
{
    *rm_server = (struct rm_server){.id = spec->id, .rm = rm_create(&spec->config), .loop = loop};
    memcpy(rm_server->addresses, spec->addresses, sizeof(rm_server->addresses));
    for (size_t i = 0; i < spec->nodes.count; i++) {
        if (!rm_add_node(rm_server->rm, &spec->nodes.items[i])) {
            return error_set(error, "%s lists %s twice", spec->id, spec->nodes.items[i].host);
        }
    }
    return listen_on_ports(rm_server, error);
}

void rm_server_close(struct rm_server *rm_server)
{
    rm_server_stop(rm_server);
    rm_destroy(rm_server->rm);
    arena_free(&rm_server->arena);
}

bool rm_server_is_up(const struct rm_server *rm_server)
{
    return rm_server->servers[PORT_SCHEDULER] != NULL;
}

void rm_server_stop(struct rm_server *rm_server)
{
    while (rm_server->held != NULL) {
        server_call_hang_up(rm_server->held->call);
        release(rm_server, rm_server->held);
    }
    for (enum port port = 0; port < PORT_COUNT; port++) {
        server_stop(rm_server->servers[port]);
        rm_server->servers[port] = NULL;
    }
    rm_server->faults = (struct rm_server_faults){0};
}

bool rm_server_restart(struct rm_server *rm_server, bool recover, struct error *error)
{
    rm_server_stop(rm_server);
    rm_restart(rm_server->rm, recover, now_of(rm_server));
    return listen_on_ports(rm_server, error);
}

void rm_server_tick(struct rm_server *rm_server)
{
    if (!rm_server_is_up(rm_server) || rm_server->faults.frozen) {
        return;
    }
    struct held_call *held, *next;
    DL_FOREACH_SAFE (rm_server->held, held, next) {
        advance(rm_server, held);
    }
    rm_tick(rm_server->rm, now_of(rm_server));
}
