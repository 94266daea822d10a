/* The model AM asks as the stock client does. The simulation is only as honest as that. */
#include "common/codec/codec.h"
#include "proxy/sim/model/am.h"
#include "tests/unit/check.h"

static struct model_am *registered_am(struct am_job job)
{
    struct model_am *am = model_am_create(&job);
    struct am_call call;
    CHECK(model_am_next(am, &call) && call.method == METHOD_REGISTER);
    struct register_response response = {.queue = "default"};
    model_am_take(
        am, &(struct outcome){.result = codec_encode_register_response(check_arena(), &response)});
    return am;
}

static struct bytes next_argument(struct model_am *am)
{
    struct am_call call;
    CHECK(model_am_next(am, &call) && call.method == METHOD_ALLOCATE);
    return arena_bytes(check_arena(), call.argument);
}

/* Returns what the AM asked, after answering it with so many containers. */
static struct allocate_request heartbeat(struct model_am *am, int grants)
{
    struct allocate_request request;
    CHECK(codec_decode_allocate_request(check_arena(), next_argument(am), &request));
    struct allocate_response response = {.response_id = request.response_id + 1};
    for (int i = 0; i < grants; i++) {
        *ARRAY_PUSH(check_arena(), response.allocated) = (struct container){
            .id.number = 100 * response.response_id + i, .host = "h", .priority = 1};
    }
    model_am_take(
        am, &(struct outcome){.result = codec_encode_allocate_response(check_arena(), &response)});
    return request;
}

static int32_t only_count(struct allocate_request request)
{
    CHECK_INT(request.asks.count, 1);
    return request.asks.items[0].containers;
}

TEST(the_model_am_sends_a_row_only_when_it_changes_down_to_zero)
{
    struct model_am *am = registered_am((struct am_job){.containers = 3, .memory_mb = 1024});

    CHECK_INT(only_count(heartbeat(am, 0)), 3);
    CHECK_INT(heartbeat(am, 2).asks.count, 0);
    CHECK_INT(only_count(heartbeat(am, 2)), 1);
    struct allocate_request last = heartbeat(am, 0);

    CHECK_INT(only_count(last), 0);
    CHECK_INT(last.releases.count, 1);
    CHECK_INT(model_am_status(am).state, AM_SATISFIED);
    model_am_destroy(am);
}

TEST(a_late_model_am_restates_a_heartbeat_later)
{
    struct model_am *am =
        registered_am((struct am_job){.containers = 3, .memory_mb = 1024, .late = true});
    heartbeat(am, 2);

    CHECK_INT(heartbeat(am, 0).asks.count, 0);
    CHECK_INT(only_count(heartbeat(am, 0)), 1);
    model_am_destroy(am);
}

TEST(the_model_am_retries_a_lost_call_unchanged)
{
    struct model_am *am = registered_am((struct am_job){.containers = 3, .memory_mb = 1024});
    struct bytes lost = next_argument(am);

    model_am_take(am, &(struct outcome){.exception = EXCEPTION_IO, .message = "reset"});

    CHECK_BYTES(next_argument(am), lost);
    model_am_destroy(am);
}
