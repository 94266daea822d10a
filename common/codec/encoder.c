#include "common/codec/encoder.h"

#include <string.h>

#include "common/codec/parts.pb-c.h"

struct bytes encoder_pack_with(struct arena *arena, const ProtobufCMessage *message,
                               struct bytes unknown)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *data = arena_alloc(arena, size + unknown.size, 1);
    protobuf_c_message_pack(message, data);
    if (unknown.size > 0) {
        memcpy(data + size, unknown.data, unknown.size);
    }
    return (struct bytes){data, size + unknown.size};
}

struct bytes encoder_pack(struct arena *arena, const ProtobufCMessage *message)
{
    return encoder_pack_with(arena, message, (struct bytes){0});
}

static uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at++ = (uint8_t)value;
    return at;
}

uint8_t *encoder_put_number(uint8_t *at, unsigned field, int64_t value)
{
    *at++ = (uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_VARINT);
    return put_varint(at, (uint64_t)value);
}

uint8_t *encoder_put_bytes(uint8_t *at, unsigned field, struct bytes bytes)
{
    *at++ = (uint8_t)(field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    at = put_varint(at, bytes.size);
    return bytes.size > 0 ? mempcpy(at, bytes.data, bytes.size) : at;
}

struct bytes encode_envelope(struct arena *arena, struct bytes content)
{
    Yarn__Envelope message = YARN__ENVELOPE__INIT;
    PUT_BYTES(message, content, content);
    return encoder_pack(arena, &message.base);
}

struct bytes encode_number(struct arena *arena, int32_t value)
{
    Yarn__Number message = YARN__NUMBER__INIT;
    PUT(message, value, value);
    return encoder_pack(arena, &message.base);
}

struct bytes encode_flag(struct arena *arena, bool value)
{
    Yarn__Flag message = YARN__FLAG__INIT;
    PUT(message, value, value);
    return encoder_pack(arena, &message.base);
}

struct bytes encode_name(struct arena *arena, const char *const *name)
{
    (void)arena;
    return bytes_of_string(*name);
}

struct bytes encode_opaque(struct arena *arena, const struct bytes *bytes)
{
    (void)arena;
    return *bytes;
}
