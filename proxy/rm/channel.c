#include "proxy/rm/channel.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/net/handle.h"

enum {
    SOLE_RM_CALL_MS = 120000,   /* with nowhere else to go, a late reply beats a second call */
    CLIENT_PORT_IDLE_MS = 2000, /* it is needed in bursts, and every daemon shares it */
};

/* A client for one of the RM's two ports, and what it was made with. */
struct port {
    struct client *client;
    size_t rm;
    unsigned revision; /* of the group */
    struct bytes name; /* the token's identifier, or the user */
    struct bytes password;
};

struct channel {
    const struct transport *transport;
    int subcluster;
    struct rm_group *group;
    channel_callback *callback;
    void *context;
    struct port scheduler_port;
    struct port client_port;
    uv_timer_t no_address; /* fails a call that has nowhere to go */

    /* The call in flight. */
    struct port *port; /* NULL if there is none */
    enum method method;
    struct bytes argument; /* kept only if another RM may have to hear it */
    size_t untried;
    uint64_t give_up_at;
};

struct channel *channel_create(const struct transport *transport, int subcluster,
                               channel_callback *callback, void *context)
{
    struct channel *channel = alloc_zeroed(1, sizeof(*channel));
    channel->transport = transport;
    channel->subcluster = subcluster;
    channel->group = &transport->directory->groups[subcluster];
    channel->callback = callback;
    channel->context = context;
    uv_timer_init(transport->loop, &channel->no_address);
    channel->no_address.data = channel;
    return channel;
}

static void disconnect(struct port *port)
{
    client_destroy(port->client);
    port->client = NULL;
}

/* A connection is authenticated once, so a call under another name needs a new one. */
static void set_identity(struct port *port, struct bytes name, struct bytes password)
{
    if (!bytes_equal(port->name, name) || !bytes_equal(port->password, password)) {
        disconnect(port);
        bytes_assign(&port->name, name);
        bytes_assign(&port->password, password);
    }
}

static struct client *create_client(const struct channel *channel, const struct port *port)
{
    const struct rm_group *group = channel->group;
    struct client_options options = client_default_options();
    options.protections = channel->transport->protections;
    if (port == &channel->scheduler_port) {
        options.address = group->rms[port->rm].scheduler;
        options.token = (struct token){port->name, port->password, AMRM_TOKEN_KIND, ""};
    } else {
        options.address = group->rms[port->rm].client;
        options.authenticator = channel->transport->kerberos;
        options.user = port->name.size > 0 ? (const char *)port->name.data : NULL;
        options.idle_ms = CLIENT_PORT_IDLE_MS;
    }
    options.call_ms = SOLE_RM_CALL_MS;
    if (group->count > 1) {
        /* A frozen RM still accepts connections. Leave time to greet each of the others. */
        options.call_ms = (uint64_t)channel->transport->view->timing.rm_timeout;
        options.connect_ms = options.call_ms / group->count + 1;
        /* A long list is no sign of a frozen RM, and must not move the AMs to the standby. */
        options.call_ms =
            channel->method == METHOD_APPLICATIONS ? SOLE_RM_CALL_MS : options.call_ms;
    }
    return client_create(channel->transport->loop, &options);
}

static void on_outcome(void *context, const struct outcome *outcome);

static void send_to(struct channel *channel, size_t rm, struct bytes argument)
{
    struct port *port = channel->port;
    if (port->client == NULL || port->rm != rm || port->revision != channel->group->revision) {
        disconnect(port);
        port->revision = channel->group->revision;
        port->rm = rm;
        port->client = create_client(channel, port);
    }
    channel->untried--;
    client_call(port->client, channel->method, argument, on_outcome, channel);
}

static void note_answer(const struct channel *channel, size_t rm)
{
    struct rm_group *group = channel->group;
    group->active = rm;
    group->answered_at = (int64_t)uv_now(channel->transport->loop);
    group->unreachable = false;
    if (group->announced != rm) {
        group->announced = rm;
        log_event(channel->transport->log, LOG_LEVEL_INFO, "rm_changed", "%s: now using %s",
                  channel->transport->view->subclusters->names[channel->subcluster],
                  address_format(&group->rms[rm].scheduler).text);
    }
}

/* Returns true if the call has gone on to the next RM. */
static bool fail_over(struct channel *channel, const struct outcome *outcome)
{
    struct rm_group *group = channel->group;
    if (channel->port->revision != group->revision) {
        return false;
    }
    size_t rm = channel->port->rm;
    bool standby = outcome_is(outcome, EXCEPTION_STANDBY);
    if (!standby && !outcome_is(outcome, EXCEPTION_IO)) {
        note_answer(channel, rm);
        return false;
    }
    /* Many calls fail together, and only the first may move everybody on. */
    size_t next = (rm + 1) % group->count;
    if (group->active == rm) {
        group->active = next;
    }
    if (!(standby || outcome->unsent) || channel->untried == 0 ||
        uv_now(channel->transport->loop) >= channel->give_up_at) {
        group->unreachable = true;
        return false;
    }
    send_to(channel, next, channel->argument);
    return true;
}

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct channel *channel = context;
    if (!fail_over(channel, outcome)) {
        channel->port = NULL;
        bytes_free(&channel->argument);
        channel->callback(channel->context, channel->subcluster, outcome);
    }
}

static void on_no_address(uv_timer_t *timer)
{
    const struct channel *channel = timer->data;
    struct outcome failure = {
        .exception = EXCEPTION_IO,
        .message = "the sub-cluster has no address, as it is no longer a member",
        .unsent = true,
    };
    channel->callback(channel->context, channel->subcluster, &failure);
}

void channel_call(struct channel *channel, const struct rm_call *call)
{
    assert(channel->port == NULL);
    const struct transport *transport = channel->transport;
    if (channel->group->count == 0) {
        uv_timer_start(&channel->no_address, on_no_address, 1, 0);
        return;
    }
    if (method_is_master(call->method)) {
        channel->port = &channel->scheduler_port;
        set_identity(channel->port, call->token.identifier, call->token.password);
    } else {
        /* Under Kerberos, a call that names no user is the principal's own. */
        const char *user = call->user || transport->kerberos ? call->user : transport->own_user;
        struct bytes terminated = {(const uint8_t *)user, user ? strlen(user) + 1 : 0};
        channel->port = &channel->client_port;
        set_identity(channel->port, terminated, (struct bytes){0});
    }
    if (call->method == METHOD_ALLOCATE) {
        /* A running application rarely needs the client port, whose connection is a tenth of its
         * memory. */
        disconnect(&channel->client_port);
    }
    channel->method = call->method;
    channel->untried = channel->group->count;
    channel->give_up_at = uv_now(transport->loop) + (uint64_t)transport->view->timing.rm_timeout;
    if (channel->untried > 1) {
        channel->argument = bytes_clone(call->argument);
    }
    send_to(channel, channel->group->active, call->argument);
}

static void free_port(struct port *port)
{
    disconnect(port);
    bytes_free(&port->name);
    bytes_free(&port->password);
}

void channel_destroy(struct channel *channel)
{
    if (channel != NULL) {
        free_port(&channel->scheduler_port);
        free_port(&channel->client_port);
        bytes_free(&channel->argument);
        uv_close((uv_handle_t *)&channel->no_address, handle_free_owner);
    }
}
