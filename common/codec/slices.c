/* Taking an allocate call or its answer apart without decoding it, which protobuf-c cannot do. Any
 * selection of a message's fields is a message of the same type. */
#include <string.h>

#include "common/codec/master.pb-c.h"
#include "common/codec/parts.h"

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };
enum {
    TAG_ASK = 1 << 3 | WIRE_BYTES,
    TAG_RELEASE = 2 << 3 | WIRE_BYTES,
    TAG_BLACKLIST = 3 << 3 | WIRE_BYTES,
    TAG_UPDATE = 7 << 3 | WIRE_BYTES,
    TAG_SCHEDULING_REQUEST = 10 << 3 | WIRE_BYTES
};
enum { TAG_COMPLETION = 4 << 3 | WIRE_BYTES }; /* in a response */

/* A long blacklist takes slices of its own. A short one stays with the other fields, or a call that
 * repeats the field could take a slice for every two bytes. */
enum { LONG_BLACKLIST_BYTES = 32 * 1024 };

struct field {
    enum field_kind { FIELD_OTHER, FIELD_ROW, FIELD_LONG_BLACKLIST } kind;
    size_t content; /* where it starts, after the tag and the length */
    size_t end;
};

/* Leaves `*at` past the end if the bytes end first. */
static uint64_t read_varint(struct bytes encoded, size_t *at)
{
    uint64_t value = 0;
    for (unsigned shift = 0; *at < encoded.size && shift < 64; shift += 7) {
        uint8_t byte = encoded.data[(*at)++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    *at = encoded.size + 1;
    return 0;
}

static enum field_kind kind_of(uint64_t tag, uint64_t size)
{
    if (tag == TAG_BLACKLIST && size > LONG_BLACKLIST_BYTES) {
        return FIELD_LONG_BLACKLIST;
    }
    bool is_row =
        tag == TAG_ASK || tag == TAG_RELEASE || tag == TAG_UPDATE || tag == TAG_SCHEDULING_REQUEST;
    return is_row ? FIELD_ROW : FIELD_OTHER;
}

/* What is malformed counts as one last field that is no row, so the decoder gets to refuse it. */
static struct field field_at(struct bytes encoded, size_t at)
{
    uint64_t tag = read_varint(encoded, &at);
    uint64_t size = UINT64_MAX;
    switch (tag & 7) {
    case WIRE_VARINT:
        read_varint(encoded, &at);
        size = 0;
        break;
    case WIRE_64_BITS:
        size = sizeof(uint64_t);
        break;
    case WIRE_BYTES:
        size = read_varint(encoded, &at);
        break;
    case WIRE_32_BITS:
        size = sizeof(uint32_t);
        break;
    default:
        break;
    }
    if (at > encoded.size || size > encoded.size - at) {
        return (struct field){FIELD_OTHER, encoded.size, encoded.size};
    }
    return (struct field){kind_of(tag, size), at, at + size};
}

/* Copies the fields of a kind from `*at` on, until they take `enough` bytes. Rows also end where a
 * long blacklist begins. */
static struct bytes gather(struct arena *arena, struct bytes encoded, size_t *at,
                           enum field_kind kind, size_t enough)
{
    ARRAY(struct bytes) runs = {0};
    size_t size = 0;
    for (bool in_run = false; *at < encoded.size && size < enough;) {
        struct field field = field_at(encoded, *at);
        if (kind == FIELD_ROW && field.kind == FIELD_LONG_BLACKLIST) {
            break;
        }
        if (field.kind == kind) {
            if (!in_run) {
                ARRAY_PUSH(arena, runs)->data = encoded.data + *at;
            }
            runs.items[runs.count - 1].size += field.end - *at;
            size += field.end - *at;
        }
        in_run = field.kind == kind;
        *at = field.end;
    }
    uint8_t *data = arena_alloc(arena, size, 1);
    for (size_t i = 0, used = 0; i < runs.count; used += runs.items[i++].size) {
        memcpy(data + used, runs.items[i].data, runs.items[i].size);
    }
    return (struct bytes){data, size};
}

static struct bytes slice_blacklist(struct arena *arena, struct bytes encoded,
                                    struct slice_cursor *cursor, size_t enough)
{
    struct bytes to_its_end = {encoded.data, cursor->blacklist_end};
    size_t start = cursor->at;
    while (cursor->at < to_its_end.size && cursor->at - start < enough) {
        cursor->at = field_at(to_its_end, cursor->at).end;
    }
    struct bytes names = {encoded.data + start, cursor->at - start};
    Yarn__AllocateRequest message = YARN__ALLOCATE_REQUEST__INIT;
    PUT_BYTES(message, blacklist, names);
    return encoder_pack(arena, &message.base);
}

struct bytes codec_slice_rows(struct arena *arena, struct bytes encoded,
                              struct slice_cursor *cursor, size_t enough)
{
    if (cursor->at >= cursor->blacklist_end) {
        struct field next = field_at(encoded, cursor->at);
        if (next.kind != FIELD_LONG_BLACKLIST) {
            return gather(arena, encoded, &cursor->at, FIELD_ROW, enough);
        }
        *cursor = (struct slice_cursor){.at = next.content, .blacklist_end = next.end};
    }
    return slice_blacklist(arena, encoded, cursor, enough);
}

struct bytes codec_without_rows(struct arena *arena, struct bytes encoded)
{
    return gather(arena, encoded, &(size_t){0}, FIELD_OTHER, SIZE_MAX);
}

void codec_find_completions(struct arena *arena, struct bytes response, completion_array *out)
{
    for (size_t at = 0; at < response.size;) {
        struct field field = field_at(response, at);
        if (response.data[at] == TAG_COMPLETION) {
            ARRAY_PUSH(arena, *out)->raw =
                (struct bytes){response.data + field.content, field.end - field.content};
        }
        at = field.end;
    }
}
