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
    return digit.size > 0 ? digit.data[0] % STAGE_RMS : 0;
}

static void allocate(struct stage *stage, struct bytes operand)
{
    struct arena *arena = stage->arena;
    struct bytes id = codec_encode_allocate_request(
        arena, &(struct allocate_request){.response_id = stage->response_id});
    stage_am_calls(stage, METHOD_ALLOCATE, arena_join(arena, id, wire_assemble(arena, operand)));
}

static void reply(struct stage *stage, struct bytes line)
{
    int s = take_rm(&line);
    struct bytes result =
        arena_join(stage->arena, stage_plain_result(stage, s), wire_assemble(stage->arena, line));
    stage_rm_replies(stage, s, (struct outcome){.result = result});
}

static void throw_exception(struct stage *stage, struct bytes operand)
{
    int s = take_rm(&operand);
    struct outcome outcome = {.exception = fuzz_text(stage->arena, fuzz_take(&operand, " "))};
    outcome.message = fuzz_text(stage->arena, operand);
    outcome.unsent = operand.size == 0;
    stage_rm_replies(stage, s, outcome);
}

static void list_nodes(struct stage *stage, struct bytes operand)
{
    int s = take_rm(&operand);
    struct node_listing listing;
    if (codec_decode_node_listing(stage->arena, wire_assemble(stage->arena, operand), &listing)) {
        stage->view.generation += inventory_put(stage->inventory, s, listing.nodes);
    }
}

void script_play(struct stage *stage, struct bytes line)
{
    struct arena *arena = stage->arena;
    struct bytes operand = {line.data + 1, line.size - 1};
    switch (line.data[0]) {
    case 'r':
        stage_am_calls(stage, METHOD_REGISTER, wire_assemble(arena, operand));
        break;
    case 'a':
        allocate(stage, operand);
        break;
    case 'f':
        stage_am_calls(stage, METHOD_FINISH, wire_assemble(arena, operand));
        break;
    case '0':
    case '1':
    case '2':
        reply(stage, line);
        break;
    case 'x':
        throw_exception(stage, operand);
        break;
    case 'l':
        list_nodes(stage, operand);
        break;
    case 'w':
        stage_wait(stage, (int64_t)(strtoull(fuzz_text(arena, operand), NULL, 10) % LONGEST_WAIT));
        break;
    case 'q':
        stage->report.queue = fuzz_text(arena, operand);
        break;
    case 't':
        *ARRAY_PUSH(arena, stage->report.tags) = fuzz_text(arena, operand);
        break;
    case 'h':
        stage->am_call.stored_application.submission = wire_assemble(arena, operand);
        break;
    case 'd':
        stage->view.active ^= subcluster_bit(take_rm(&operand));
        stage->view.generation++;
        break;
    case 'n':
        stage->am_call.attempt.number++;
        break;
    case 'k':
        FUZZ_ASSERT(stage_crash(stage));
        break;
    default:
        stage_settle(stage);
    }
}
