#include "tests/simulation/constraints.h"

#include "common/yarn/constraint.h"

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

static void put_varint(struct arena *arena, struct bytes *message, size_t value)
{
    do {
        uint8_t byte = (uint8_t)(value > 0x7f ? (value & 0x7f) | 0x80 : value);
        *message = arena_join(arena, *message, (struct bytes){&byte, 1});
        value >>= 7;
    } while (value > 0);
}

static void put_number(struct arena *arena, struct bytes *message, size_t field, size_t value)
{
    put_varint(arena, message, field << 3 | WIRE_NUMBER);
    put_varint(arena, message, value);
}

static void put_bytes(struct arena *arena, struct bytes *message, size_t field, struct bytes value)
{
    put_varint(arena, message, field << 3 | WIRE_BYTES);
    put_varint(arena, message, value.size);
    *message = arena_join(arena, *message, value);
}

/* The field numbers are those of common/codec/constraint.proto. */
struct bytes constraints_encode(struct arena *arena, const struct rule *rule, const char *namespace,
                                const char *tag)
{
    struct bytes target = {0};
    put_number(arena, &target, 1, TARGET_ALLOCATION_TAG);
    put_bytes(arena, &target, 2, bytes_of_string(namespace));
    put_bytes(arena, &target, 3, bytes_of_string(tag));

    bool gathers = rule->kind == RULE_GATHER;
    struct bytes simple = {0};
    put_bytes(arena, &simple, 1,
              bytes_of_string(rule->scope == SCOPE_HOST ? "node" : scope_name(rule->scope)));
    put_bytes(arena, &simple, 2, target);
    put_number(arena, &simple, 3, gathers);
    put_number(arena, &simple, 4, gathers ? INT32_MAX : (size_t)rule->others);

    struct bytes constraint = {0};
    put_bytes(arena, &constraint, 1, simple);
    return constraint;
}
