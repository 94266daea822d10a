#include <sodium/utils.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "tests/unit/check.h"
#include "tests/unit/codec_samples.h"

/* Declares `name`, decoded from bytes that must be such a record. */
#define DECODED(record, name, encoded)                                                             \
    struct record name;                                                                            \
    CHECK(codec_decode_##record(check_arena(), encoded, &name))
#define ENCODED(record, value) codec_encode_##record(check_arena(), &(value))
#define REFUSED(record, encoded)                                                                   \
    CHECK(!codec_decode_##record(check_arena(), encoded, &(struct record){0}))
#define PUSH(array) (*ARRAY_PUSH(check_arena(), array))

/* Field 99 as a number, and field 100 as text. */
#define FUTURE_FIELDS "9806 2a a206 02 6869"

static const struct container_id CONTAINER = {{{1700000000000, 7}, 1}, (INT64_C(17) << 40) + 2};
static const char CONTAINER_TEXT[] = "container_e17_1700000000000_0007_01_000002";
static const struct resource SMALL = {.memory_mb = 1024, .vcores = 1};

static struct bytes hex(const char *digits)
{
    size_t size = strlen(digits) / 2;
    uint8_t *data = arena_alloc(check_arena(), size, 1);
    CHECK_INT(sodium_hex2bin(data, size, digits, strlen(digits), " ", &size, NULL), 0);
    return (struct bytes){data, size};
}

static const char *text_of(const struct resource *resource)
{
    return resource_text(check_arena(), resource);
}

TEST(hadoops_asks_decode_and_share_their_size)
{
    DECODED(allocate_request, request, hex(SAMPLE_ASKS));
    CHECK_NEAR(request.progress, 0.5, 0);
    CHECK_STRING(request.tracking_url, NULL);
    const char *names[] = {"127.0.0.1", "/default-rack", "*"};
    CHECK_INT(request.asks.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct ask *ask = &request.asks.items[i];
        CHECK_STRING(ask->resource_name, names[i]);
        CHECK_INT(ask->priority, 1);
        CHECK_INT(ask->containers, 2);
        CHECK_INT(ask->allocation_request_id, 77);
        CHECK_STRING(text_of(ask->capability), "<memory:1024, vCores:1>");
        CHECK(ask->capability == request.asks.items[0].capability);
    }
}

TEST(hadoops_grants_decode)
{
    DECODED(allocate_response, response, hex(SAMPLE_GRANTS));
    CHECK_INT(response.response_id, 1);
    CHECK_INT(response.cluster_nodes, 3);
    CHECK(response.has_headroom && response.has_priority && !response.has_load);
    CHECK_STRING(text_of(&response.headroom), "<memory:65536, vCores:32>");
    CHECK_INT(response.amrm_token.identifier.size, 0);
    CHECK_INT(response.allocated.count, 2);
    const struct container *container = &response.allocated.items[0];
    CHECK_STRING(container_id_text(container->id).text, CONTAINER_TEXT);
    CHECK_STRING(container->host, "127.0.0.1");
    CHECK_INT(container->port, 45454);
    CHECK_INT(container->allocation_request_id, 77);
    DECODED(token, token, container->token);
    CHECK_STRING(token.kind, "ContainerToken");
    CHECK_INT(response.nm_tokens.count, 1);
    CHECK_STRING(response.nm_tokens.items[0].token.service, "127.0.0.1:45454");
}

TEST(the_completions_of_a_response_are_found_without_decoding)
{
    struct allocate_response response = {.response_id = 34, .cluster_nodes = 300};
    *ARRAY_PUSH(check_arena(), response.completed) = (struct completion){.exit_status = -100};
    *ARRAY_PUSH(check_arena(), response.completed) =
        (struct completion){.diagnostics = arena_format(check_arena(), "%200s", "long")};
    *ARRAY_PUSH(check_arena(), response.allocated) = (struct container){.host = "a"};
    completion_array found = {0};
    codec_find_completions(check_arena(), ENCODED(allocate_response, response), &found);
    CHECK_INT(found.count, 2);
    for (size_t i = 0; i < found.count; i++) {
        CHECK_BYTES(found.items[i].raw, ENCODED(completion, response.completed.items[i]));
    }
}

TEST(an_ask_keeps_the_least_and_the_greatest_numbers)
{
    static const int32_t numbers[] = {INT32_MIN, -1, 0, 127, 128, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct ask ask = {.priority = numbers[i],
                          .containers = numbers[i],
                          .capability = &(struct resource){0},
                          .resource_name = arena_format(check_arena(), "%200s", "long")};
        DECODED(ask, again, ENCODED(ask, ask));
        CHECK_INT(again.priority, numbers[i]);
        CHECK_INT(again.containers, numbers[i]);
        CHECK_STRING(again.resource_name, ask.resource_name);
        CHECK(!again.relax_locality);
    }
}

TEST(hadoops_completion_and_rolled_token_decode)
{
    DECODED(allocate_response, response, hex(SAMPLE_COMPLETION));
    CHECK_INT(response.completed.count, 1);
    CHECK_INT(response.completed.items[0].exit_status, EXIT_STATUS_ABORTED);
    CHECK_STRING(response.completed.items[0].diagnostics, "released");
    CHECK_STRING(response.amrm_token.kind, AMRM_TOKEN_KIND);
    DECODED(amrm_identifier, identifier, response.amrm_token.identifier);
    CHECK(attempt_id_equal(identifier.attempt, CONTAINER.attempt));
    CHECK_INT(identifier.key_id, -5);
    CHECK_BYTES(ENCODED(amrm_identifier, identifier), response.amrm_token.identifier);
}

TEST(hadoops_submission_and_report_decode)
{
    DECODED(submission, submission, hex(SAMPLE_SUBMISSION));
    CHECK_STRING(submission.name, "uam");
    CHECK_STRING(submission.queue, "root.default");
    CHECK(submission.unmanaged && submission.keep_containers);
    CHECK_INT(submission.max_attempts, 1);
    DECODED(report, report, hex(SAMPLE_REPORT));
    CHECK(application_id_equal(report.id, submission.id));
    CHECK_INT(report.attempt, 1);
    CHECK_INT(report.state, YARN_ACCEPTED);
    CHECK_STRING(report.user, "alice");
    CHECK_STRING(report.type, "YARN");
    CHECK_INT(report.amrm_token.password.size, 20);
}

#define CHECK_UNCHANGED(record, digits)                                                            \
    do {                                                                                           \
        DECODED(record, decoded, hex(digits));                                                     \
        CHECK_BYTES(ENCODED(record, decoded), hex(digits));                                        \
    } while (0)

TEST(hadoops_calls_are_encoded_again_byte_for_byte)
{
    CHECK_UNCHANGED(register_request, SAMPLE_REGISTER_REQUEST);
    CHECK_UNCHANGED(allocate_request, SAMPLE_ASKS);
    CHECK_UNCHANGED(allocate_request, SAMPLE_RELEASE);
    CHECK_UNCHANGED(finish_request, SAMPLE_FINISH_REQUEST);
    CHECK_UNCHANGED(application_request, SAMPLE_REPORT_REQUEST);
    CHECK_UNCHANGED(allocate_response, SAMPLE_GRANTS);
    CHECK_UNCHANGED(allocate_response, SAMPLE_COMPLETION);
}

TEST(an_ask_takes_nothing_from_a_neighbour_that_differs_in_one_field)
{
    const struct ask usual = {
        .execution_type = EXECUTION_GUARANTEED, .resource_name = "*", .capability = &SMALL};
    struct ask others[] = {usual, usual, usual, usual, usual, usual, usual};
    others[0].priority = 2;
    others[1].allocation_request_id = 7;
    others[2].execution_type = EXECUTION_OPPORTUNISTIC;
    others[3].enforce_execution_type = true;
    others[4].label = "gpu";
    others[5].unknown = hex(FUTURE_FIELDS);
    others[6].capability = &(struct resource){.memory_mb = 2048};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct allocate_request request = {0};
        PUSH(request.asks) = usual;
        PUSH(request.asks) = others[i];
        PUSH(request.asks) = usual;
        DECODED(allocate_request, again, ENCODED(allocate_request, request));
        for (size_t row = 0; row < request.asks.count; row++) {
            CHECK_BYTES(ENCODED(ask, again.asks.items[row]), ENCODED(ask, request.asks.items[row]));
        }
    }
}

TEST(a_container_and_an_nm_token_made_from_members_are_what_hadoop_makes)
{
    DECODED(allocate_response, response, hex(SAMPLE_GRANTS));
    response.allocated.items[0].raw.size = 0;
    response.nm_tokens.items[0].raw.size = 0;
    CHECK_BYTES(ENCODED(allocate_response, response), hex(SAMPLE_GRANTS));
}

TEST(what_hadoop_needs_is_encoded_even_when_it_is_empty)
{
    struct allocate_request request = {0};
    CHECK_BYTES(ENCODED(allocate_request, request), hex("2000 2d00000000"));
    struct allocate_response response = {0};
    CHECK_BYTES(ENCODED(allocate_response, response), hex("1000 3800"));
    struct token token = {0};
    CHECK_BYTES(ENCODED(token, token), hex("0a00 1200 1a00 2200"));
    struct completion completion = {0};
    CHECK_BYTES(ENCODED(completion, completion), hex("0a0c 12080a04080010001000 1800 1003 2000"));
    struct submission submission = {0};
    CHECK_BYTES(ENCODED(submission, submission),
                hex("0a18 0a0408001000 22020800 2a00 3800 4000 4a0408001000 5800"));
}

TEST(absent_fields_take_hadoops_defaults)
{
    DECODED(ask, ask, BYTES(""));
    CHECK(ask.relax_locality && !ask.enforce_execution_type);
    CHECK_INT(ask.allocation_request_id, -1);
    CHECK_INT(ask.execution_type, EXECUTION_GUARANTEED);
    CHECK_STRING(ask.resource_name, "");
    CHECK_STRING(ask.label, NULL);
    CHECK_STRING(text_of(ask.capability), "<memory:0, vCores:0>");
    DECODED(container, container, BYTES(""));
    CHECK_INT(container.allocation_request_id, -1);
    CHECK_INT(container.execution_type, EXECUTION_GUARANTEED);
    CHECK_INT(container.token.size, 0);
    DECODED(scheduling_request, scheduling, BYTES(""));
    CHECK_INT(scheduling.allocation_request_id, 0);
    DECODED(completion, completion, BYTES(""));
    CHECK_INT(completion.exit_status, -1000);
    DECODED(submission, submission, BYTES(""));
    CHECK_STRING(submission.queue, "default");
    CHECK_STRING(submission.type, "YARN");
}

TEST(an_empty_label_and_an_unknown_execution_type_survive)
{
    struct ask sent = {.capability = &SMALL, .label = "", .execution_type = 9};
    DECODED(ask, ask, ENCODED(ask, sent));
    CHECK_STRING(ask.label, "");
    CHECK_INT(ask.execution_type, 9);
    CHECK(!ask.relax_locality);
}

TEST(unknown_fields_travel)
{
    CHECK_UNCHANGED(allocate_request, "2001 2d00000000" FUTURE_FIELDS);
    CHECK_UNCHANGED(allocate_response, "1001 3800" FUTURE_FIELDS);
    CHECK_UNCHANGED(container, FUTURE_FIELDS);
    struct ask sent = {.capability = &SMALL, .unknown = hex(FUTURE_FIELDS)};
    DECODED(ask, ask, ENCODED(ask, sent));
    CHECK_BYTES(ask.unknown, hex(FUTURE_FIELDS));
    DECODED(register_response, original, hex(SAMPLE_REGISTER_RESPONSE));
    DECODED(register_response, response, ENCODED(register_response, original));
    CHECK_STRING(response.queue, "root.default");
    CHECK_STRING(text_of(&response.maximum), "<memory:8192, vCores:4>");
    CHECK_BYTES(response.unknown, hex("12080000000000000000 1a0908011205616c696365"));
}

static struct resource with_amounts(const char *const *names, size_t count)
{
    struct resource resource = SMALL;
    for (size_t i = 0; i < count; i++) {
        PUSH(resource.custom) = (struct custom_resource){names[i], "k", (int64_t)i};
    }
    return resource;
}

TEST(memory_and_cores_come_from_their_own_fields_and_the_last_amount_of_a_name_counts)
{
    struct resource sent = with_amounts((const char *[]){"memory-mb", "gpu", "vcores", "gpu"}, 4);
    DECODED(resource, resource, ENCODED(resource, sent));
    CHECK_STRING(text_of(&resource), "<memory:1024, vCores:1, gpu:3k>");
}

TEST(rows_of_different_sizes_keep_their_own)
{
    struct allocate_request sent = {0};
    struct resource large = {.memory_mb = 2048, .vcores = 1};
    PUSH(sent.asks).capability = &SMALL;
    PUSH(sent.asks).capability = &large;
    DECODED(allocate_request, request, ENCODED(allocate_request, sent));
    CHECK_INT(request.asks.items[0].capability->memory_mb, 1024);
    CHECK_INT(request.asks.items[1].capability->memory_mb, 2048);
}

TEST(the_rarer_parts_of_a_request_round_trip)
{
    struct allocate_request sent = {.tracking_url = "http://am/"};
    PUSH(sent.blacklist_additions) = "bad";
    PUSH(sent.blacklist_removals) = "good";
    PUSH(sent.updates) = (struct container_update){CONTAINER, 4, 1, SMALL, {0}};
    struct scheduling_request placed = {.execution_type = EXECUTION_OPPORTUNISTIC,
                                        .containers = 5,
                                        .capability = SMALL,
                                        .constraint = BYTES("\xff opaque")};
    PUSH(placed.tags) = "web";
    PUSH(sent.scheduling_requests) = placed;

    DECODED(allocate_request, request, ENCODED(allocate_request, sent));
    CHECK_BYTES(ENCODED(allocate_request, request), ENCODED(allocate_request, sent));
    CHECK_STRING(request.tracking_url, "http://am/");
    CHECK_STRING(request.blacklist_additions.items[0], "bad");
    CHECK_STRING(request.blacklist_removals.items[0], "good");
    CHECK_STRING(container_id_text(request.updates.items[0].id).text, CONTAINER_TEXT);
    CHECK_INT(request.updates.items[0].version, 4);
    CHECK_INT(request.updates.items[0].capability.memory_mb, 1024);
    CHECK_INT(request.scheduling_requests.items[0].containers, 5);
    CHECK_STRING(request.scheduling_requests.items[0].tags.items[0], "web");
    CHECK_BYTES(request.scheduling_requests.items[0].constraint, placed.constraint);
}

TEST(the_rarer_parts_of_a_response_round_trip)
{
    struct allocate_response sent = {
        .command = AM_COMMAND_RESYNC,
        .collector_info = BYTES("collector"),
        .has_load = true,
        .pending_containers = 6,
        .active_cores = 8,
    };
    PUSH(sent.preemption.strict) = CONTAINER;
    PUSH(sent.preemption.negotiable).number = 5;
    PUSH(sent.preemption.resources) = BYTES("wanted");
    PUSH(sent.updated_nodes) = (struct node_report){.host = "n1", .state = NODE_LOST};
    PUSH(sent.update_errors) = (struct update_error){"stale", {.id = CONTAINER}, 2, {0}};
    PUSH(sent.updated_containers) = (struct updated_container){3, {.version = 4}, {0}};
    PUSH(sent.previous_containers).host = "n2";
    PUSH(sent.rejected_scheduling_requests) = BYTES("rejected");

    DECODED(allocate_response, response, ENCODED(allocate_response, sent));
    CHECK_INT(response.command, AM_COMMAND_RESYNC);
    CHECK_BYTES(response.collector_info, BYTES("collector"));
    CHECK(response.has_load && !response.has_headroom && !response.has_priority);
    CHECK_INT(response.pending_containers, 6);
    CHECK_INT(response.active_cores, 8);
    CHECK_STRING(container_id_text(response.preemption.strict.items[0]).text, CONTAINER_TEXT);
    CHECK_INT(response.preemption.negotiable.items[0].number, 5);
    CHECK_BYTES(response.preemption.resources.items[0], BYTES("wanted"));
    CHECK_INT(response.updated_nodes.items[0].state, NODE_LOST);
    CHECK_STRING(response.update_errors.items[0].reason, "stale");
    CHECK_INT(response.update_errors.items[0].update.id.number, CONTAINER.number);
    CHECK_INT(response.updated_containers.items[0].type, 3);
    CHECK_INT(response.updated_containers.items[0].container.version, 4);
    CHECK_STRING(response.previous_containers.items[0].host, "n2");
    CHECK_BYTES(response.rejected_scheduling_requests.items[0], BYTES("rejected"));
}

TEST(a_report_round_trips)
{
    DECODED(report, sent, hex(SAMPLE_REPORT));
    sent.priority = 3;
    sent.label = "gpu";
    sent.usage.containers = 9;
    sent.final_status = FINAL_KILLED;
    PUSH(sent.tags) = "nightly";
    DECODED(report, report, ENCODED(report, sent));
    CHECK_INT(report.attempt, 1);
    CHECK_INT(report.priority, 3);
    CHECK_STRING(report.label, "gpu");
    CHECK_INT(report.usage.containers, 9);
    CHECK_INT(report.final_status, FINAL_KILLED);
    CHECK_STRING(report.tags.items[0], "nightly");
    CHECK_BYTES(report.amrm_token.password, sent.amrm_token.password);
}

TEST(the_small_results_have_hadoops_field_numbers)
{
    CHECK_UNCHANGED(finish_response, "0801");
    CHECK_UNCHANGED(kill_response, "0801");
    CHECK_UNCHANGED(new_application, "0a0408071009 120408201002");
    struct queue_info queue = {"q", .allocated_containers = 1, .pending_containers = 2, 3};
    CHECK_BYTES(ENCODED(queue_info, queue), hex("0a11 0a0171 2802 520a 4003 6000 800101 880102"));
    CHECK_UNCHANGED(queue_info, "0a11 0a0171 2802 520a 4003 6000 800101 880102");
    DECODED(node_listing, listing, hex("0a10 0a050a016e1001 1a022f72 3802 520178"));
    CHECK_INT(listing.nodes.count, 1);
    CHECK_STRING(listing.nodes.items[0].host, "n");
    CHECK_STRING(listing.nodes.items[0].rack, "/r");
    CHECK_INT(listing.nodes.items[0].state, NODE_RUNNING);
    CHECK_STRING(listing.nodes.items[0].labels.items[0], "x");
}

TEST(a_nul_is_refused_in_a_name_and_becomes_a_space_in_diagnostics)
{
    REFUSED(ask, hex("1203 2a0078"));
    REFUSED(ask, hex("3201 00"));
    REFUSED(allocate_request, hex("1a05 0a03 610062"));
    DECODED(finish_request, request, hex("0a04 61006200"));
    CHECK_STRING(request.diagnostics, "a b ");
}

TEST(damage_at_any_depth_refuses_the_whole_record)
{
    REFUSED(allocate_request, hex("0a05 1201"));           /* a row that is cut short */
    REFUSED(allocate_request, hex("0a06 1a04 1a02 1001")); /* an amount without a name */
    REFUSED(allocate_request, hex("1206 1204 0a02 0880")); /* an unfinished number in an id */
    REFUSED(allocate_request, hex("3a02 0801"));           /* an update of no container */
    REFUSED(allocate_request, hex("8000 01"));             /* field number 0 */
    REFUSED(amrm_identifier, hex("1001"));
}

TEST(custom_resources_are_limited_in_number)
{
    const char *names[CODEC_MAX_CUSTOM_RESOURCES + 1];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        names[i] = arena_format(check_arena(), "kind%zu", i);
    }
    struct resource most = with_amounts(names, CODEC_MAX_CUSTOM_RESOURCES);
    DECODED(resource, resource, ENCODED(resource, most));
    CHECK_INT(resource.custom.count, CODEC_MAX_CUSTOM_RESOURCES);
    struct resource too_many = with_amounts(names, COUNT_OF(names));
    REFUSED(resource, ENCODED(resource, too_many));
}

static struct bytes repeated(struct bytes piece, size_t count)
{
    uint8_t *data = arena_alloc(check_arena(), count, piece.size);
    for (size_t i = 0; i < count; i++) {
        memcpy(data + i * piece.size, piece.data, piece.size);
    }
    return (struct bytes){data, count * piece.size};
}

TEST(the_memory_limit_admits_a_huge_job_and_refuses_a_flood_of_empty_rows)
{
    DECODED(allocate_request, request, repeated(hex(SAMPLE_ASKS), 70000));
    CHECK_INT(request.asks.count, 210000);
    arena_free(check_arena());
    struct error error;
    CHECK(!codec_read_allocate_request(check_arena(), repeated(hex("0a00"), 100000), &request,
                                       &error));
    CHECK_CONTAINS(error.message, "64 for each of its own");
    CHECK(!codec_read_allocate_request(check_arena(), hex("0a01"), &request, &error));
    CHECK_STRING(error.message, "it is malformed");
}

static struct bytes damaged(const char *sample, uint64_t *seed)
{
    struct bytes bytes = hex(sample);
    for (uint64_t changes = 1 + check_random(seed) % 3; changes > 0; changes--) {
        ((uint8_t *)bytes.data)[check_random(seed) % bytes.size] = (uint8_t)check_random(seed);
    }
    if (check_random(seed) % 8 == 0) {
        bytes.size = check_random(seed) % bytes.size;
    }
    return bytes;
}

/* Whatever is accepted must encode to bytes that decode to the same again. */
#define CHECK_SURVIVES_DAMAGE(record, sample)                                                      \
    do {                                                                                           \
        int accepted = 0;                                                                          \
        for (uint64_t round = 0; round < 2000; round++) {                                          \
            uint64_t seed = round;                                                                 \
            struct record first;                                                                   \
            if (codec_decode_##record(check_arena(), damaged(sample, &seed), &first)) {            \
                DECODED(record, second, ENCODED(record, first));                                   \
                DECODED(record, third, ENCODED(record, second));                                   \
                CHECK_BYTES(ENCODED(record, third), ENCODED(record, second));                      \
                accepted++;                                                                        \
            }                                                                                      \
            arena_reset(check_arena());                                                            \
        }                                                                                          \
        CHECK(accepted > 0 && accepted < 2000);                                                    \
    } while (0)

TEST(damaged_calls_are_refused_or_stable)
{
    CHECK_SURVIVES_DAMAGE(register_request, SAMPLE_REGISTER_REQUEST);
    CHECK_SURVIVES_DAMAGE(register_response, SAMPLE_REGISTER_RESPONSE);
    CHECK_SURVIVES_DAMAGE(allocate_request, SAMPLE_ASKS);
    CHECK_SURVIVES_DAMAGE(allocate_request, SAMPLE_RELEASE);
    CHECK_SURVIVES_DAMAGE(allocate_response, SAMPLE_GRANTS);
    CHECK_SURVIVES_DAMAGE(allocate_response, SAMPLE_COMPLETION);
    CHECK_SURVIVES_DAMAGE(finish_request, SAMPLE_FINISH_REQUEST);
    CHECK_SURVIVES_DAMAGE(submission, SAMPLE_SUBMISSION);
    CHECK_SURVIVES_DAMAGE(report, SAMPLE_REPORT);
}

TEST(a_report_that_cannot_be_read_does_not_hide_the_others)
{
    struct application_listing listing = {0};
    for (int i = 0; i < 3; i++) {
        *ARRAY_PUSH(check_arena(), listing.applications) =
            (struct report){.user = i == 1 ? "a|b" : "ana", .host = "x|y"};
    }
    struct bytes encoded = codec_encode_application_listing(check_arena(), &listing);
    for (uint8_t *bar; (bar = memchr(encoded.data, '|', encoded.size)) != NULL;) {
        *bar = '\0';
    }

    CHECK(codec_decode_application_listing(check_arena(), encoded, &listing));

    CHECK_INT(listing.applications.count, 2);
    CHECK_INT(listing.unreadable, 1);
    CHECK_STRING(listing.applications.items[1].host, "x y");
}
