#include "common/net/dial.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/alloc.h"

/* At any time one thing is under way: the look-up, a connect, or the close of a failed handle. */
struct dial {
    uv_loop_t *loop;
    int priority;
    dial_callback *callback; /* NULL once cancelled */
    void *context;
    uv_getaddrinfo_t lookup;
    uv_connect_t connect;
    uv_tcp_t *tcp; /* NULL during the look-up */
    struct addrinfo *places;
    const struct addrinfo *next_place;
    int status;
};

static void try_next_place(struct dial *dial);

static void finish(struct dial *dial, uv_tcp_t *tcp)
{
    if (dial->callback != NULL) {
        dial->callback(dial->context, tcp, dial->status);
    }
    uv_freeaddrinfo(dial->places);
    free(dial);
}

static void on_closed(uv_handle_t *handle)
{
    struct dial *dial = handle->data;
    free(handle);
    if (dial->callback != NULL && dial->next_place != NULL) {
        try_next_place(dial);
    } else {
        finish(dial, NULL);
    }
}

static void close_handle(struct dial *dial)
{
    if (!uv_is_closing((uv_handle_t *)dial->tcp)) {
        uv_close((uv_handle_t *)dial->tcp, on_closed);
    }
}

static void set_priority(const uv_tcp_t *tcp, int priority)
{
    uv_os_fd_t descriptor;
    if (uv_fileno((const uv_handle_t *)tcp, &descriptor) == 0) {
        setsockopt(descriptor, SOL_SOCKET, SO_PRIORITY, &priority, sizeof(priority));
    }
}

static void on_connected(uv_connect_t *request, int status)
{
    struct dial *dial = request->handle->data;
    dial->status = status;
    if (status < 0 || dial->callback == NULL) {
        close_handle(dial);
        return;
    }
    uv_tcp_nodelay(dial->tcp, true);
    set_priority(dial->tcp, 0);
    finish(dial, dial->tcp);
}

/* Even with no place to try it opens and closes a handle, so that the failure comes from the loop.
 */
static void try_next_place(struct dial *dial)
{
    dial->tcp = alloc_zeroed(1, sizeof(*dial->tcp));
    const struct addrinfo *place = dial->next_place;
    /* The socket has to exist before it connects. Where it cannot be made, the connect fails too.
     */
    if (place == NULL || uv_tcp_init_ex(dial->loop, dial->tcp, (unsigned)place->ai_family) != 0) {
        uv_tcp_init(dial->loop, dial->tcp);
    }
    dial->tcp->data = dial;
    set_priority(dial->tcp, dial->priority);
    if (place != NULL) {
        dial->next_place = place->ai_next;
        dial->status = uv_tcp_connect(&dial->connect, dial->tcp, place->ai_addr, on_connected);
    }
    if (dial->status < 0) {
        close_handle(dial);
    }
}

static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *places)
{
    struct dial *dial = request->data;
    dial->status = status;
    dial->next_place = dial->places = places;
    if (dial->callback != NULL) {
        try_next_place(dial);
    } else {
        finish(dial, NULL);
    }
}

struct dial *dial_start(uv_loop_t *loop, const struct address *address, bool as_an_am,
                        dial_callback *callback, void *context)
{
    struct dial *dial = alloc_zeroed(1, sizeof(*dial));
    *dial = (struct dial){loop, as_an_am ? 0 : DIAL_DIRECT_PRIORITY, callback, context,
                          .lookup = {.data = dial}};
    char port[NI_MAXSERV];
    snprintf(port, sizeof(port), "%u", address->port);

    /* A numeric address cannot block, and should not queue behind slow work. */
    const struct addrinfo numeric = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    struct addrinfo *places;
    if (getaddrinfo(address->host, port, &numeric, &places) == 0) {
        dial->next_place = dial->places = places;
        try_next_place(dial);
        return dial;
    }
    const struct addrinfo named = {.ai_socktype = SOCK_STREAM};
    dial->status = uv_getaddrinfo(loop, &dial->lookup, on_resolved, address->host, port, &named);
    if (dial->status < 0) {
        try_next_place(dial);
    }
    return dial;
}

void dial_cancel(struct dial *dial)
{
    dial->callback = NULL;
    if (dial->tcp != NULL) {
        close_handle(dial);
    } else {
        uv_cancel((uv_req_t *)&dial->lookup);
    }
}
