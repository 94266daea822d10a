#include "common/net/stream.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

struct queued_write {
    uv_write_t request;
    char data[];
};

void stream_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle;
    *buffer = (uv_buf_t){.base = alloc_resize(NULL, suggested, 1), .len = suggested};
}

void stream_share_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char shared[64 * 1024];
    (void)handle, (void)suggested;
    *buffer = (uv_buf_t){.base = shared, .len = sizeof(shared)};
}

static void break_off(uv_stream_t *stream)
{
    uv_os_fd_t descriptor;
    if (uv_fileno((uv_handle_t *)stream, &descriptor) == 0) {
        shutdown(descriptor, SHUT_RDWR);
    }
}

static void on_written(uv_write_t *request, int status)
{
    if (status < 0) {
        break_off(request->handle);
    }
    free(request);
}

void stream_write(uv_tcp_t *tcp, struct bytes bytes)
{
    if (bytes.size == 0) {
        return;
    }
    uv_stream_t *stream = (uv_stream_t *)tcp;
    uv_buf_t buffer = {.base = (char *)bytes.data, .len = bytes.size};
    int result = uv_try_write(stream, &buffer, 1);
    size_t written = result > 0 ? (size_t)result : 0;
    if (written == bytes.size) {
        return;
    }
    buffer.len -= written;
    struct queued_write *queued = alloc_resize(NULL, 1, sizeof(*queued) + buffer.len);
    buffer.base = memcpy(queued->data, bytes.data + written, buffer.len);
    if (uv_write(&queued->request, stream, &buffer, 1, on_written) != 0) {
        break_off(stream);
        free(queued);
    }
}

static void on_ended(uv_shutdown_t *request, int status)
{
    (void)status;
    free(request);
}

void stream_end(uv_tcp_t *tcp)
{
    uv_shutdown_t *request = alloc_zeroed(1, sizeof(*request));
    if (uv_shutdown(request, (uv_stream_t *)tcp, on_ended) != 0) {
        free(request);
    }
}

static void on_discarded(uv_handle_t *handle)
{
    free(handle);
}

void stream_discard(uv_tcp_t *tcp)
{
    uv_close((uv_handle_t *)tcp, on_discarded);
}
