#include "proxy/am/relay.h"

#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/ipc/wire.h"
#include "common/net/dial.h"
#include "common/net/stream.h"

enum { MAX_RELAYS = 128 };

/* Each handle's `data` is the relay, and NULL once that is closed. */
struct relay {
    struct relays *relays;
    uv_tcp_t *am;
    uv_tcp_t *rm;      /* NULL until it is connected */
    struct dial *dial; /* and NULL from then on */
    struct relay *prev, *next;
};

static void discard(uv_tcp_t *tcp)
{
    if (tcp != NULL) {
        tcp->data = NULL;
        stream_discard(tcp);
    }
}

static void close_relay(struct relay *relay)
{
    if (relay->dial != NULL) {
        dial_cancel(relay->dial);
    }
    discard(relay->am);
    discard(relay->rm);
    DL_DELETE(relay->relays->list, relay);
    relay->relays->count--;
    free(relay);
}

static uv_stream_t *other_end(const struct relay *relay, const uv_stream_t *end)
{
    return (uv_stream_t *)(end == (const uv_stream_t *)relay->am ? relay->rm : relay->am);
}

static void on_read(uv_stream_t *source, ssize_t size, const uv_buf_t *buffer);

static void on_written(uv_write_t *request, int status)
{
    struct relay *relay = request->handle->data;
    if (relay != NULL && (status < 0 || uv_read_start(other_end(relay, request->handle),
                                                      stream_allocate, on_read) != 0)) {
        close_relay(relay);
    }
    free(request->data);
    free(request);
}

/* An end is not read while its last piece is being written, so a relay holds two at most. */
static void on_read(uv_stream_t *source, ssize_t size, const uv_buf_t *buffer)
{
    struct relay *relay = source->data;
    uv_write_t *request = alloc_zeroed(1, sizeof(*request));
    request->data = buffer->base;
    uv_buf_t piece = {.base = buffer->base, .len = (size_t)size};
    if (size > 0 && uv_write(request, other_end(relay, source), &piece, 1, on_written) == 0) {
        uv_read_stop(source);
        DL_DELETE(relay->relays->list, relay);
        DL_APPEND(relay->relays->list, relay);
        return;
    }
    free(buffer->base);
    free(request);
    if (size != 0) {
        close_relay(relay);
    }
}

/* Says what the AM has said to the daemon before it got the daemon's offer. */
static void open_handshake(uv_tcp_t *rm)
{
    struct arena arena = {0};
    struct wire wire = {0};
    struct wire_preamble preamble = {
        .magic = WIRE_MAGIC, .version = IPC_VERSION, .opening = WIRE_OPENS_SASL};
    struct negotiation negotiate = {.state = NEGOTIATION_NEGOTIATE};
    stream_write(rm, (struct bytes){(const uint8_t *)&preamble, sizeof(preamble)});
    stream_write(rm, wire_write_negotiation(&wire, &arena, &negotiate));
    arena_free(&arena);
}

static void on_connected(void *context, uv_tcp_t *rm, int status)
{
    struct relay *relay = context;
    relay->dial = NULL;
    relay->rm = rm;
    if (status == 0) {
        rm->data = relay;
        open_handshake(rm);
    }
    if (status != 0 || uv_read_start((uv_stream_t *)rm, stream_allocate, on_read) != 0 ||
        uv_read_start((uv_stream_t *)relay->am, stream_allocate, on_read) != 0) {
        close_relay(relay);
    }
}

void relay_start(struct relays *relays, uv_loop_t *loop, int descriptor, const struct address *rm)
{
    struct relay *relay = alloc_zeroed(1, sizeof(*relay));
    relay->relays = relays;
    relay->am = alloc_zeroed(1, sizeof(*relay->am));
    uv_tcp_init(loop, relay->am);
    relay->am->data = relay;
    DL_APPEND(relays->list, relay);
    relays->count++;
    if (uv_tcp_open(relay->am, descriptor) != 0) {
        close(descriptor);
        close_relay(relay);
        return;
    }
    relay->dial = dial_start(loop, rm, false, on_connected, relay);
    if (relays->count > MAX_RELAYS) {
        close_relay(relays->list);
    }
}

void relay_close_all(struct relays *relays)
{
    struct relay *relay;
    struct relay *next;
    DL_FOREACH_SAFE (relays->list, relay, next) {
        close_relay(relay);
    }
}
