/* Reading and writing a TCP connection, with no buffer kept while it is idle. */
#ifndef COMMON_NET_STREAM_H
#define COMMON_NET_STREAM_H

#include <uv.h>

#include "common/base/bytes.h"

/* A uv_alloc_cb. The read callback frees the buffer. */
void stream_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer);

/* A uv_alloc_cb for a read callback that is done with the bytes when it returns. All such reads
 * share one buffer, so they must be on one thread. */
void stream_share_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer);

/* Writes at once what the socket takes, and queues a copy of the rest. A failure shows as the end
 * of the connection in the read callback, so that callers have one place to handle it. */
void stream_write(uv_tcp_t *tcp, struct bytes bytes);

/* Sends the end of the stream behind all that was written. Reading goes on. */
void stream_end(uv_tcp_t *tcp);

/* Closes a handle from the heap, and frees it as the loop runs on. */
void stream_discard(uv_tcp_t *tcp);

#endif
