#include "proxy/sim/server/station.h"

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

static int64_t now_of(const struct station *station)
{
    return (int64_t)uv_now(station->loop);
}

static bool strikes(int64_t *counter)
{
    return *counter > 0 && (*counter)-- > 0;
}

static struct outcome serve(struct station *station, const struct rm_caller *caller,
                            enum method method, struct bytes argument, struct arena *arena)
{
    if (strikes(&station->faults.refusals[method])) {
        return (struct outcome){.exception = EXCEPTION_YARN, .message = "Refused by amrmsim"};
    }
    return rm_call(station->rm, caller, method, argument, now_of(station), arena);
}

static void answer(struct station *station, struct server_call *call, enum method method,
                   const struct outcome *outcome)
{
    if (strikes(&station->faults.losses[method])) {
        server_call_hang_up(call);
    } else {
        server_call_answer(call, outcome);
    }
}

static void release(struct station *station, struct held_call *held)
{
    DL_DELETE(station->held, held);
    arena_free(&held->arena);
    free(held);
}

static void advance(struct station *station, struct held_call *held)
{
    if (station->faults.frozen) {
        return;
    }
    if (!held->served) {
        held->outcome = serve(station, &held->caller, held->method, held->argument, &held->arena);
        held->served = true;
        held->due = now_of(station) + station->faults.delay_ms;
    }
    if (now_of(station) >= held->due) {
        answer(station, held->call, held->method, &held->outcome);
        release(station, held);
    }
}

static void hold(struct station *station, struct server_call *call, const struct rm_caller *caller,
                 const struct server_request *request)
{
    struct held_call *held = alloc_zeroed(1, sizeof(*held));
    held->call = call;
    held->caller.connected = true;
    held->caller.user = caller->user ? arena_string(&held->arena, caller->user) : NULL;
    held->caller.token.identifier = arena_bytes(&held->arena, caller->token.identifier);
    held->method = request->method;
    held->argument = arena_bytes(&held->arena, request->argument);
    DL_APPEND(station->held, held);
    advance(station, held);
}

static void on_call(void *context, struct server_call *call, const struct server_request *request)
{
    struct station *station = context;
    struct rm_caller caller = {.user = request->user, .connected = true};
    if (request->token != NULL) {
        caller.token = *request->token;
    }
    if (station->faults.frozen || station->faults.delay_ms > 0) {
        hold(station, call, &caller, request);
        return;
    }
    struct outcome outcome =
        serve(station, &caller, request->method, request->argument, &station->arena);
    answer(station, call, request->method, &outcome);
    arena_reset(&station->arena);
}

static void on_lookup(void *context, struct server_lookup *lookup, struct bytes identifier)
{
    struct station *station = context;
    struct outcome password = rm_password(station->rm, identifier, &station->arena);
    if (password.exception != NULL) {
        server_lookup_refuse(lookup, password.exception, password.message);
    } else {
        server_lookup_found(lookup, password.result);
    }
    arena_reset(&station->arena);
}

static bool listen_on_ports(struct station *station, struct error *error)
{
    for (enum port port = 0; port < PORT_COUNT; port++) {
        struct server_options options = server_default_options();
        options.address = station->addresses[port];
        options.protocol = port == PORT_SCHEDULER ? MASTER_PROTOCOL : CLIENT_PROTOCOL;
        options.limits.connections = CONNECTIONS;
        options.handlers.on_lookup = port == PORT_SCHEDULER ? on_lookup : NULL;
        options.handlers.on_call = on_call;
        options.context = station;
        station->servers[port] = server_start(station->loop, &options, error);
        if (station->servers[port] == NULL) {
            station_stop(station);
            return error_prefix(error, "%s", station->id);
        }
        station->addresses[port] = server_address(station->servers[port]);
    }
    return true;
}

bool station_open(struct station *station, uv_loop_t *loop, const struct subcluster_shape *shape,
                  struct error *error)
{
    *station = (struct station){.id = shape->id, .rm = rm_create(&shape->config), .loop = loop};
    memcpy(station->addresses, shape->addresses, sizeof(station->addresses));
    for (size_t i = 0; i < shape->nodes.count; i++) {
        if (!rm_add_node(station->rm, &shape->nodes.items[i])) {
            return error_set(error, "%s lists %s twice", shape->id, shape->nodes.items[i].host);
        }
    }
    return listen_on_ports(station, error);
}

void station_close(struct station *station)
{
    station_stop(station);
    rm_destroy(station->rm);
    arena_free(&station->arena);
}

bool station_is_up(const struct station *station)
{
    return station->servers[PORT_SCHEDULER] != NULL;
}

void station_stop(struct station *station)
{
    while (station->held != NULL) {
        server_call_hang_up(station->held->call);
        release(station, station->held);
    }
    for (enum port port = 0; port < PORT_COUNT; port++) {
        server_stop(station->servers[port]);
        station->servers[port] = NULL;
    }
    station->faults = (struct station_faults){0};
}

bool station_restart(struct station *station, bool recover, struct error *error)
{
    station_stop(station);
    rm_restart(station->rm, recover, now_of(station));
    return listen_on_ports(station, error);
}

void station_tick(struct station *station)
{
    if (!station_is_up(station) || station->faults.frozen) {
        return;
    }
    struct held_call *held, *next;
    DL_FOREACH_SAFE (station->held, held, next) {
        advance(station, held);
    }
    rm_tick(station->rm, now_of(station));
}
