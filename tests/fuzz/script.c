#include "tests/fuzz/script.h"

#include <stdlib.h>

#include "common/codec/codec.h"
#include "common/ipc/frame.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/wire.h"

enum { LONGEST_WAIT = 10000000 };

static int take_rm(struct bytes *operand)
{
    struct bytes digit = bytes_take(operand, 1);
    return digit.size > 0 ? digit.data[0] % HARNESS_RMS : 0;
}

static void allocate(struct harness *harness, struct bytes operand)
{
    struct arena *arena = harness->arena;
    struct bytes id = codec_encode_allocate_request(
        arena, &(struct allocate_request){.response_id = harness->response_id});
    harness_am_calls(harness, METHOD_ALLOCATE,
                     arena_join(arena, id, wire_assemble(arena, operand)));
}

static void reply(struct harness *harness, struct bytes line)
{
    int s = take_rm(&line);
    struct bytes result = arena_join(harness->arena, harness_plain_result(harness, s),
                                     wire_assemble(harness->arena, line));
    harness_rm_replies(harness, s, (struct outcome){.result = result});
}

static void throw_exception(struct harness *harness, struct bytes operand)
{
    int s = take_rm(&operand);
    struct outcome outcome = {.exception = fuzz_text(harness->arena, fuzz_take(&operand, " "))};
    outcome.message = fuzz_text(harness->arena, operand);
    outcome.unsent = operand.size == 0;
    harness_rm_replies(harness, s, outcome);
}

static void list_nodes(struct harness *harness, struct bytes operand)
{
    int s = take_rm(&operand);
    struct node_listing listing;
    if (codec_decode_node_listing(harness->arena, wire_assemble(harness->arena, operand),
                                  &listing)) {
        harness->view.generation += inventory_put(harness->inventory, s, listing.nodes);
    }
}

void script_play(struct harness *harness, struct bytes line)
{
    struct arena *arena = harness->arena;
    struct bytes operand = {line.data + 1, line.size - 1};
    switch (line.data[0]) {
    case 'r':
        harness_am_calls(harness, METHOD_REGISTER, wire_assemble(arena, operand));
        break;
    case 'a':
        allocate(harness, operand);
        break;
    case 'f':
        harness_am_calls(harness, METHOD_FINISH, wire_assemble(arena, operand));
        break;
    case '0':
    case '1':
    case '2':
        reply(harness, line);
        break;
    case 'x':
        throw_exception(harness, operand);
        break;
    case 'l':
        list_nodes(harness, operand);
        break;
    case 'w':
        harness_wait(harness,
                     (int64_t)(strtoull(fuzz_text(arena, operand), NULL, 10) % LONGEST_WAIT));
        break;
    case 'q':
        harness->report.queue = fuzz_text(arena, operand);
        break;
    case 't':
        *ARRAY_PUSH(arena, harness->report.tags) = fuzz_text(arena, operand);
        break;
    case 'h':
        harness->am_call.stored_application.submission = wire_assemble(arena, operand);
        break;
    case 'd':
        harness->view.active ^= subcluster_bit(take_rm(&operand));
        harness->view.generation++;
        break;
    case 'n':
        harness->am_call.attempt.number++;
        break;
    case 'k':
        FUZZ_ASSERT(harness_crash(harness));
        break;
    default:
        harness_settle(harness);
    }
}
