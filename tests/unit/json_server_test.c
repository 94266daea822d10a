/* The JSON server's translations of what amrmsim never sends or reads. */
#include <stdlib.h>

#include "common/codec/codec.h"
#include "common/codec/encoder.h"
#include "proxy/am/json_records.h"
#include "tests/unit/check.h"

#define CONTAINER "container_e9000_1700000000000_0007_02_000003"

static const char *no_level(void *context, struct container_id container)
{
    (void)context;
    (void)container;
    return NULL;
}

/* One member of the reply, as text. */
static const char *member_of(const struct allocate_response *response, const char *name)
{
    json_t *reply = json_results_write(check_arena(), &(struct am_service){.level_met = no_level},
                                       &(struct event){.method = METHOD_ALLOCATE},
                                       codec_encode_allocate_response(check_arena(), response));
    char *text = json_dumps(json_object_get(reply, name), JSON_COMPACT | JSON_SORT_KEYS);
    const char *result = arena_string(check_arena(), text ? text : "");
    free(text);
    json_decref(reply);
    return result;
}

TEST(a_json_request_becomes_a_scheduling_request_with_our_tags)
{
    struct http_request http = {
        .route = &(struct http_route){.max_body = 1000},
        .body = bytes_of_string(
            "{\"response_id\": 4, \"add\": [{\"id\": 1, \"count\": 2, \"memory_mb\": 512,"
            " \"resources\": {\"yarn.io/gpu\": 1, \"disk\": \"4Gi\"}, \"label\": \"ssd\","
            " \"rules\": [{\"kind\": \"gather\", \"scope\": \"rack\", \"priority\": 5,"
            " \"tag\": null, \"at_most\": null,"
            " \"required\": false, \"delay\": \"30s\"}], \"packing\": \"pack\","
            " \"gang\": {\"size\": 4, \"timeout\": \"2m\", \"soft\": true},"
            " \"ladder\": {}, \"tiers\": [\"a\", \"b\"]}]}"),
    };
    struct bytes argument = {0};
    struct allocate_request call;
    CHECK(json_calls_read(&http, METHOD_ALLOCATE, &argument));
    CHECK(codec_decode_allocate_request(&http.arena, argument, &call));

    const char *text = "";
    for (size_t r = 0; r < call.scheduling_requests.count; r++) {
        const struct scheduling_request *request = &call.scheduling_requests.items[r];
        text = resource_text(&http.arena, &request->capability);
        for (size_t i = 0; i < request->tags.count; i++) {
            text = arena_format(&http.arena, "%s %s", text, request->tags.items[i]);
        }
    }
    CHECK_STRING(text,
                 "<memory:512, vCores:1, yarn.io/gpu:1, disk:4Gi> amrmproxy:label=ssd "
                 "amrmproxy:gather=rack:priority=5:prefer=30s amrmproxy:packing=pack "
                 "amrmproxy:ladder=none amrmproxy:gang=4:timeout=2m:soft amrmproxy:tiers=a+b");
    arena_free(&http.arena);
}

TEST(a_json_reply_has_a_kept_container_with_its_token_and_custom_resources)
{
    struct allocate_response response = {0};
    struct token token = {bytes_of_string("who"), bytes_of_string("key"), "ContainerToken",
                          "a:45454"};
    struct container *kept = ARRAY_PUSH(check_arena(), response.previous_containers);
    *kept = (struct container){
        .host = "a",
        .port = 45454,
        .allocation_request_id = -1,
        .resource = {.memory_mb = 512, .vcores = 1},
        .token = codec_encode_token(check_arena(), &token),
    };
    *ARRAY_PUSH(check_arena(), kept->resource.custom) = (struct custom_resource){"disk", "Gi", 4};
    CHECK(container_id_parse(CONTAINER, &kept->id));

    CHECK_STRING(member_of(&response, "kept"),
                 "[{\"allocation_request_id\":null,"
                 "\"host\":\"a\",\"id\":\"" CONTAINER "\",\"memory_mb\":512,\"met\":null,"
                 "\"port\":45454,\"priority\":0,"
                 "\"resources\":{\"disk\":\"4Gi\"},\"token\":{\"identifier\":\"d2hv\","
                 "\"kind\":\"ContainerToken\",\"password\":\"a2V5\",\"service\":\"a:45454\"},"
                 "\"vcores\":1}]");
}

TEST(a_json_reply_says_what_will_be_preempted_and_what_would_do_instead)
{
    struct arena *arena = check_arena();
    struct allocate_response response = {0};
    struct ask ask = {
        .resource_name = RESOURCE_ANY,
        .capability = &(struct resource){.memory_mb = 512, .vcores = 1},
        .containers = 3,
    };
    CHECK(container_id_parse(CONTAINER, ARRAY_PUSH(arena, response.preemption.negotiable)));
    *ARRAY_PUSH(arena, response.preemption.resources) =
        encode_envelope(arena, codec_encode_ask(arena, &ask));

    CHECK_STRING(member_of(&response, "preemption"),
                 "{\"instead\":[{\"count\":3,\"memory_mb\":512,\"resources\":{},\"vcores\":1}],"
                 "\"negotiable\":[\"" CONTAINER "\"],\"strict\":[]}");
}
