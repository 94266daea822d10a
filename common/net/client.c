#include "common/net/client.h"

#include <inttypes.h>
#include <pwd.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/ipc/digest.h"
#include "common/ipc/initiator.h"
#include "common/net/dial.h"
#include "common/net/handle.h"
#include "common/net/stream.h"

struct call {
    int32_t id;
    enum method method;
    struct bytes argument; /* a copy, until it is sent */
    uint64_t deadline;
    client_callback *callback;
    void *context;
    struct call *prev, *next;
};

enum state { CLOSED, DIALLING, SHAKING_HANDS, READY, DESTROYED };

struct client {
    struct client_options options;
    enum state state;
    uv_timer_t timer;
    struct dial *dial;          /* while DIALLING */
    uv_tcp_t *tcp;              /* while SHAKING_HANDS or READY */
    struct initiator initiator; /* of the last connection */
    uint64_t active_at;         /* the dial's start; when READY, the last call, reply or ping */
    struct call *calls;         /* the oldest first */
    uint32_t calls_made;
};

struct client_options client_default_options(void)
{
    return (struct client_options){
        .protections = PROTECTION_ANY,
        .frame_bytes = (size_t)128 << 20,
        .connect_ms = 20000,
        .call_ms = 120000,
        .ping_ms = 60000,
        .idle_ms = 10000,
    };
}

static uint64_t now(const struct client *client)
{
    return uv_now(client->timer.loop);
}

static void disconnect(struct client *client)
{
    if (client->state == DIALLING) {
        dial_cancel(client->dial);
    } else if (client->state == SHAKING_HANDS || client->state == READY) {
        stream_discard(client->tcp);
        initiator_end_handshake(&client->initiator);
    }
    uv_timer_stop(&client->timer);
    client->state = CLOSED;
}

static void end_call(struct client *client, struct call *call, const struct outcome *outcome)
{
    if (client->state != DESTROYED) {
        call->callback(call->context, outcome);
    }
    bytes_free(&call->argument);
    free(call);
}

static void end_calls(struct client *client, const struct outcome *outcome)
{
    /* A call that a callback makes belongs to the next connection. */
    struct call *calls = client->calls;
    client->calls = NULL;
    struct call *call;
    struct call *next;
    DL_FOREACH_SAFE (calls, call, next) {
        end_call(client, call, outcome);
    }
}

static void fail(struct client *client, const struct outcome *outcome)
{
    struct outcome failure = *outcome;
    failure.unsent = client->state != READY;
    disconnect(client);
    end_calls(client, &failure);
}

static void fail_io(struct client *client, const char *what, const char *cause)
{
    struct error error;
    error_set(&error, "%s %s: %s", what, address_format(&client->options.address).text, cause);
    fail(client, &(struct outcome){.exception = EXCEPTION_IO, .message = error.message});
}

static void fail_late(struct client *client, const char *what, uint64_t limit_ms)
{
    struct error cause;
    error_set(&cause, "timed out after %" PRIu64 " ms", limit_ms);
    fail_io(client, what, cause.message);
}

static void on_timer(uv_timer_t *timer);

static uint64_t next_due(const struct client *client)
{
    const struct client_options *options = &client->options;
    uint64_t due = client->active_at;
    if (client->state != READY) {
        due += options->connect_ms;
    } else {
        due += client->calls ? options->ping_ms : options->idle_ms;
    }
    return client->calls != NULL ? MIN(due, client->calls->deadline) : due;
}

static void arm_timer(struct client *client)
{
    alarm_set(&client->timer, on_timer, next_due(client));
}

static void on_timer(uv_timer_t *timer)
{
    struct client *client = timer->data;
    if (now(client) < next_due(client)) {
        arm_timer(client);
    } else if (client->calls == NULL) {
        disconnect(client);
    } else if (client->state != READY) {
        fail_late(client, "cannot connect to", now(client) - client->active_at);
    } else if (client->calls->deadline <= now(client)) {
        fail_late(client, "no reply from", client->options.call_ms);
    } else {
        struct arena arena = {0};
        stream_write(client->tcp, initiator_ping(&client->initiator, &arena));
        arena_free(&arena);
        client->active_at = now(client);
        arm_timer(client);
    }
}

static void send_call(struct client *client, const struct call *call, struct bytes argument)
{
    static struct arena arena; /* keeps its block for the next call */
    stream_write(client->tcp,
                 initiator_call(&client->initiator, &arena, call->id, call->method, argument));
    arena_reset(&arena);
    client->active_at = now(client);
}

static void on_ready(struct client *client)
{
    client->state = READY;
    struct call *call;
    DL_FOREACH (client->calls, call) {
        send_call(client, call, call->argument);
        bytes_free(&call->argument);
    }
    arm_timer(client);
}

static void on_reply(struct client *client, int32_t id, const struct outcome *outcome)
{
    struct call *call;
    DL_SEARCH_SCALAR(client->calls, call, id, id);
    if (call == NULL) {
        fail_io(client, "bad reply from", "it answers no call");
        return;
    }
    DL_DELETE(client->calls, call);
    client->active_at = now(client);
    arm_timer(client);
    end_call(client, call, outcome);
}

static void act_on(struct client *client, const struct initiator_event *event);

static void on_prepared(void *context, const char *exception, const char *message)
{
    struct client *client = context;
    if (exception != NULL) {
        /* The message goes with the mechanism. */
        struct error error;
        error_set(&error, "%s", message);
        fail(client, &(struct outcome){.exception = exception, .message = error.message});
        return;
    }
    struct arena arena = {0};
    struct initiator_event event = initiator_resume(&client->initiator, &arena);
    act_on(client, &event);
    arena_free(&arena);
}

static void act_on(struct client *client, const struct initiator_event *event)
{
    stream_write(client->tcp, event->output);
    if (event->kind == INITIATOR_PAUSED) {
        const struct initiator *initiator = &client->initiator;
        struct mechanism *mechanism = initiator->options.mechanism;
        mechanism->prepare(mechanism, initiator->protocol, initiator->server_id, on_prepared,
                           client);
    } else if (event->kind == INITIATOR_READY) {
        on_ready(client);
    } else if (event->kind == INITIATOR_REPLY) {
        on_reply(client, event->call_id, &event->outcome);
    } else if (event->kind == INITIATOR_FAILED) {
        fail(client, &event->outcome);
    }
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    struct client *client = stream->data;
    if (size < 0) {
        fail_io(client, "lost the connection to",
                size == UV_EOF ? "the server closed it" : uv_strerror((int)size));
    }
    static struct arena arena; /* keeps its block, as reads never nest */
    struct bytes input = {(const uint8_t *)buffer->base, size > 0 ? (size_t)size : 0};
    while (!uv_is_closing((uv_handle_t *)stream)) {
        struct initiator_event event = initiator_read(&client->initiator, &arena, &input);
        if (event.kind == INITIATOR_DRAINED) {
            break;
        }
        act_on(client, &event);
        arena_reset(&arena);
    }
    arena_reset(&arena);
}

static struct initiator_options choose_authentication(const struct client *client)
{
    const struct client_options *options = &client->options;
    struct initiator_options chosen = {
        .context = {.protocol = method_protocol(client->calls->method)},
        .frame_bytes = options->frame_bytes,
    };
    randombytes_buf(chosen.client_id, sizeof(chosen.client_id));
    if (options->token.identifier.size > 0) {
        struct digest_nonce cnonce = digest_fresh_nonce();
        chosen.mechanism = digest_client_create(&options->token, options->protections, &cnonce);
    } else if (options->authenticator != NULL) {
        chosen.mechanism = options->authenticator->create_mechanism(
            options->authenticator, &options->address, options->protections);
        chosen.context.user = options->user;
    } else {
        chosen.context.user = options->user;
        chosen.context.real_user = options->real_user;
    }
    return chosen;
}

static void on_dialled(void *context, uv_tcp_t *tcp, int status)
{
    struct client *client = context;
    if (tcp == NULL) {
        client->state = CLOSED;
        fail_io(client, "cannot connect to", uv_strerror(status));
        return;
    }
    client->state = SHAKING_HANDS;
    client->tcp = tcp;
    tcp->data = client;
    uv_read_start((uv_stream_t *)tcp, stream_share_buffer, on_read);

    struct arena arena = {0};
    struct initiator_options options = choose_authentication(client);
    initiator_free(&client->initiator);
    struct initiator_event event = initiator_start(&client->initiator, &arena, &options);
    act_on(client, &event);
    arena_free(&arena);
}

void client_call(struct client *client, enum method method, struct bytes argument,
                 client_callback *callback, void *context)
{
    struct call *call = alloc_zeroed(1, sizeof(*call));
    *call = (struct call){
        .id = (int32_t)(client->calls_made++ & INT32_MAX),
        .method = method,
        .deadline = now(client) + client->options.call_ms,
        .callback = callback,
        .context = context,
    };
    DL_APPEND(client->calls, call);
    if (client->state == READY) {
        send_call(client, call, argument);
    } else {
        call->argument = bytes_clone(argument);
    }
    if (client->state == CLOSED) {
        client->state = DIALLING;
        client->active_at = now(client);
        client->dial = dial_start(client->timer.loop, &client->options.address,
                                  client->options.as_an_am, on_dialled, client);
    }
    arm_timer(client);
}

struct client *client_create(uv_loop_t *loop, const struct client_options *options)
{
    struct client *client = alloc_zeroed(1, sizeof(*client));
    client->options = *options;
    client->options.user = options->user ? alloc_string(options->user) : NULL;
    client->options.real_user = options->real_user ? alloc_string(options->real_user) : NULL;
    client->options.token = (struct token){.identifier = bytes_clone(options->token.identifier),
                                           .password = bytes_clone(options->token.password)};
    uv_timer_init(loop, &client->timer);
    client->timer.data = client;
    return client;
}

static void on_destroyed(uv_handle_t *timer)
{
    struct client *client = timer->data;
    initiator_free(&client->initiator);
    bytes_free(&client->options.token.identifier);
    bytes_free(&client->options.token.password);
    free((char *)client->options.user);
    free((char *)client->options.real_user);
    free(client);
}

void client_destroy(struct client *client)
{
    if (client == NULL) {
        return;
    }
    disconnect(client);
    client->state = DESTROYED;
    end_calls(client, NULL);
    uv_close((uv_handle_t *)&client->timer, on_destroyed);
}

const char *client_own_user(struct arena *arena)
{
    const struct passwd *entry = getpwuid(geteuid());
    return entry != NULL ? arena_string(arena, entry->pw_name)
                         : arena_format(arena, "%ju", (uintmax_t)geteuid());
}
