/* Writing protobuf into an arena, for the codec's own files. */
#ifndef COMMON_CODEC_ENCODER_H
#define COMMON_CODEC_ENCODER_H

#include <protobuf-c/protobuf-c.h>

#include "common/base/arena.h"

struct bytes encoder_pack(struct arena *arena, const ProtobufCMessage *message);

/* The message, followed by fields that are already encoded. */
struct bytes encoder_pack_with(struct arena *arena, const ProtobufCMessage *message,
                               struct bytes unknown);

static inline ProtobufCBinaryData encoder_field(struct bytes bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

/* Each makes an optional field of a generated message present. PUT_TEXT leaves out NULL. */
#define PUT(message, field, value) ((message).has_##field = true, (message).field = (value))
#define PUT_BYTES(message, field, bytes) PUT(message, field, encoder_field(bytes))
#define PUT_TEXT(message, field, text)                                                             \
    ((text) != NULL ? (void)PUT_BYTES(message, field, bytes_of_string(text)) : (void)0)

/* For an enum that has no zero in Hadoop: zero is left out, and the receiver takes its default. */
#define PUT_ENUM(message, field, value)                                                            \
    ((message).has_##field = (value) != 0, (message).field = (int32_t)(value))

/* Fills a repeated field from an ARRAY. `encode` takes the arena and an item's address. */
#define PUT_EACH(arena, message, field, encode, array)                                             \
    do {                                                                                           \
        (message).n_##field = (array).count;                                                       \
        (message).field = arena_alloc(arena, (array).count, sizeof(ProtobufCBinaryData));          \
        for (size_t i = 0; i < (array).count; i++) {                                               \
            (message).field[i] = encoder_field(encode(arena, &(array).items[i]));                  \
        }                                                                                          \
    } while (0)

/* Each writes one field with a number below 16, and returns its end. It needs room for the bytes
 * and ENCODER_FIELD_OVERHEAD more. */
enum { ENCODER_FIELD_OVERHEAD = 11 };
uint8_t *encoder_put_number(uint8_t *at, unsigned field, int64_t value);
uint8_t *encoder_put_bytes(uint8_t *at, unsigned field, struct bytes bytes);

/* The shapes of parts.proto. */
struct bytes encode_envelope(struct arena *arena, struct bytes content);
struct bytes encode_number(struct arena *arena, int32_t value);
struct bytes encode_flag(struct arena *arena, bool value);

/* Items for PUT_EACH that need no encoding. */
struct bytes encode_name(struct arena *arena, const char *const *name);
struct bytes encode_opaque(struct arena *arena, const struct bytes *bytes);

#endif
