#include "common/ipc/channel.h"

#include "common/base/alloc.h"

/* Room for the header, the padding and the signature around a frame of the largest size. */
enum { WRAP_OVERHEAD = 1024 };

static bool is_sasl_header(const struct channel *channel, struct arena *arena, struct bytes header)
{
    struct reply_header reply;
    bool decoded = channel->is_server ? envelope_decode_stamp(arena, header, &reply.stamp)
                                      : envelope_decode_reply(arena, header, &reply);
    return decoded && reply.stamp.call_id == CALL_ID_SASL;
}

static bool unwrap(struct channel *channel, struct bytes frame, struct error *error)
{
    struct arena *arena = &channel->wrap_arena;
    struct bytes header;
    struct bytes body;
    struct negotiation wrap;
    if (!frame_take_message(&frame, &header) || !is_sasl_header(channel, arena, header) ||
        !frame_take_message(&frame, &body) || !envelope_decode_negotiation(arena, body, &wrap) ||
        wrap.state != NEGOTIATION_WRAP) {
        return error_set(error, "an unprotected frame came on a protected connection");
    }
    if (!channel->seal->unwrap(channel->seal, arena, wrap.token, &channel->unwrapped)) {
        return error_set(error, "a protected frame failed its integrity check");
    }
    return true;
}

static enum frame_status read_within(struct frame_reader *reader, struct bytes *input, size_t limit,
                                     struct bytes *frame, struct error *error)
{
    enum frame_status status = frame_read(reader, input, limit, frame);
    if (status == FRAME_REFUSED) {
        error_set(error, "a frame is larger than the limit of %zu bytes", limit);
    }
    return status;
}

enum frame_status channel_read(struct channel *channel, struct bytes *input, size_t limit,
                               struct bytes *frame, struct error *error)
{
    if (channel->seal == NULL) {
        return read_within(&channel->outer, input, limit, frame, error);
    }
    for (;;) {
        enum frame_status status =
            read_within(&channel->inner, &channel->unwrapped, limit, frame, error);
        if (status != FRAME_INCOMPLETE) {
            return status;
        }
        channel->unwrapped = (struct bytes){0};
        arena_free(&channel->wrap_arena);
        struct bytes wrapped;
        status = read_within(&channel->outer, input, limit + WRAP_OVERHEAD, &wrapped, error);
        if (status != FRAME_READY) {
            return status;
        }
        if (!unwrap(channel, wrapped, error)) {
            return FRAME_REFUSED;
        }
    }
}

struct bytes channel_write_negotiation(const struct channel *channel, struct arena *arena,
                                       const struct negotiation *negotiation)
{
    struct reply_header reply = {.stamp = {CALL_ID_SASL, .retry_count = RETRY_COUNT_NONE}};
    struct bytes messages[] = {
        channel->is_server ? envelope_encode_reply(arena, &reply)
                           : envelope_encode_stamp(arena, &reply.stamp),
        envelope_encode_negotiation(arena, negotiation),
    };
    return frame_build(arena, messages, COUNT_OF(messages));
}

struct bytes channel_write(struct channel *channel, struct arena *arena,
                           const struct bytes *messages, size_t count)
{
    struct bytes frame = frame_build(arena, messages, count);
    if (channel->seal == NULL) {
        return frame;
    }
    struct negotiation wrap = {.state = NEGOTIATION_WRAP};
    if (!channel->seal->wrap(channel->seal, arena, frame, &wrap.token)) {
        return frame_build(arena, NULL, 0);
    }
    return channel_write_negotiation(channel, arena, &wrap);
}

void channel_free(struct channel *channel)
{
    if (channel->seal != NULL) {
        channel->seal->destroy(channel->seal);
    }
    frame_reader_free(&channel->outer);
    frame_reader_free(&channel->inner);
    arena_free(&channel->wrap_arena);
}
