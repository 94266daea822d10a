#include "proxy/store/common/unregistered.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/net/dial.h"
#include "common/net/handle.h"
#include "common/net/stream.h"

enum { DIAL_MS = 3000, FIRST_PAUSE_MS = 500, LONGEST_PAUSE_MS = 60 * 1000 };

/* A member's scheduler port. */
struct port {
    struct unregistered *owner;
    struct address address;
    bool listed;
    bool unregistered; /* its record says SC_UNREGISTERED */
    bool answers;
    uint32_t pause_ms;
    struct dial *dial;
    uv_timer_t timer;
    struct port *next;
};

struct unregistered {
    uv_loop_t *loop;
    void (*changed)(void *context);
    void *context;
    bool held;
    struct port *ports;
};

struct unregistered *unregistered_create(uv_loop_t *loop, void (*changed)(void *context),
                                         void *context)
{
    struct unregistered *unregistered = alloc_zeroed(1, sizeof(*unregistered));
    *unregistered = (struct unregistered){.loop = loop, .changed = changed, .context = context};
    return unregistered;
}

static void stop_trying(struct port *port)
{
    uv_timer_stop(&port->timer);
    if (port->dial != NULL) {
        dial_cancel(port->dial);
        port->dial = NULL;
    }
}

static void try_port(uv_timer_t *timer);

/* An RM marks the record before it closes its ports, so one that answers is tried again. One that
 * does not is left alone: an RM that takes over registers anew. */
static void conclude(struct port *port, bool answers)
{
    stop_trying(port);
    if (answers) {
        uv_timer_start(&port->timer, try_port,
                       port->pause_ms / 2 + randombytes_uniform(port->pause_ms / 2), 0);
        port->pause_ms = MIN(2 * port->pause_ms, LONGEST_PAUSE_MS);
    }
    if (answers != port->answers) {
        port->answers = answers;
        port->owner->changed(port->owner->context);
    }
}

static void on_dialed(void *context, uv_tcp_t *tcp, int status)
{
    (void)status;
    struct port *port = context;
    port->dial = NULL;
    if (tcp != NULL) {
        stream_discard(tcp);
    }
    conclude(port, tcp != NULL);
}

static void on_silence(uv_timer_t *timer)
{
    conclude(timer->data, false);
}

static void try_port(uv_timer_t *timer)
{
    struct port *port = timer->data;
    port->dial = dial_start(timer->loop, &port->address, false, on_dialed, port);
    uv_timer_start(timer, on_silence, DIAL_MS, 0);
}

static void start_over(struct port *port)
{
    stop_trying(port);
    if (port->unregistered && port->owner->held) {
        port->pause_ms = FIRST_PAUSE_MS;
        try_port(&port->timer);
    }
}

static struct port *find_or_add(struct unregistered *unregistered, const struct address *address)
{
    struct port *port;
    LL_FOREACH (unregistered->ports, port) {
        if (address_equal(&port->address, address)) {
            return port;
        }
    }
    port = alloc_zeroed(1, sizeof(*port));
    port->owner = unregistered;
    port->address = *address;
    uv_timer_init(unregistered->loop, &port->timer);
    port->timer.data = port;
    LL_PREPEND(unregistered->ports, port);
    return port;
}

/* Clears `listed` in the others. */
static void drop_unlisted(struct unregistered *unregistered)
{
    for (struct port **link = &unregistered->ports; *link != NULL;) {
        struct port *port = *link;
        if (port->listed) {
            port->listed = false;
            link = &port->next;
        } else {
            *link = port->next;
            stop_trying(port);
            uv_close((uv_handle_t *)&port->timer, handle_free_owner);
        }
    }
}

void unregistered_follow(struct unregistered *unregistered, struct store_member *members,
                         size_t count)
{
    for (struct store_member *member = members; member < members + count; member++) {
        struct port *port = find_or_add(unregistered, &member->address.scheduler);
        bool is_unregistered = strcmp(member->state, "SC_UNREGISTERED") == 0;
        port->listed = true;
        if (is_unregistered != port->unregistered) {
            port->unregistered = is_unregistered;
            start_over(port);
        }
        /* Until its port has been tried, a member stays as it was, and its asks where they are. */
        member->active = port->answers = is_unregistered ? port->answers : member->active;
    }
    drop_unlisted(unregistered);
}

void unregistered_hold(struct unregistered *unregistered, bool held)
{
    unregistered->held = held;
    for (struct port *port = unregistered->ports; port != NULL; port = port->next) {
        start_over(port);
    }
}

void unregistered_destroy(struct unregistered *unregistered)
{
    drop_unlisted(unregistered);
    free(unregistered);
}
