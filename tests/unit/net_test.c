/* Our client and our server on one loop, over loopback. */
#include <arpa/inet.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/ipc/frame.h"
#include "common/net/client.h"
#include "common/net/connection.h"
#include "common/net/server.h"
#include "tests/unit/capture.h"
#include "tests/unit/check.h"

enum { PATIENCE_MS = 30000, SOON_MS = 20 };

/* The server echoes each argument, unless it is told to hold calls or look-ups. */
struct rig {
    uv_loop_t loop;
    uv_timer_t watchdog;
    struct server_options server_options;
    struct client_options client_options;
    struct server *server;
    struct client *client;
    bool holds_calls;
    bool holds_lookups;
    bool destroys_in_callback;
    ARRAY(struct server_call *) held;
    struct server_lookup *lookup;
    ARRAY(struct outcome) outcomes;
    size_t lookup_count;
    const char *caller;
    const char *refusal;
};

#define RUN_UNTIL(rig, condition)                                                                  \
    while (!(condition)) {                                                                         \
        CHECK(uv_is_active((uv_handle_t *)&(rig)->watchdog));                                      \
        uv_run(&(rig)->loop, UV_RUN_ONCE);                                                         \
    }

static void on_lookup(void *context, struct server_lookup *lookup, struct bytes identifier)
{
    struct rig *rig = context;
    rig->lookup_count++;
    if (rig->holds_lookups) {
        rig->lookup = lookup;
    } else if (bytes_equal(identifier, capture_token().identifier)) {
        server_lookup_found(lookup, capture_token().password);
    } else {
        server_lookup_refuse(lookup, EXCEPTION_INVALID_TOKEN, "no such token");
    }
}

static void on_call(void *context, struct server_call *call, const struct server_request *request)
{
    struct rig *rig = context;
    rig->caller = request->token ? "a token" : arena_string(check_arena(), request->user);
    if (rig->holds_calls) {
        *ARRAY_PUSH(check_arena(), rig->held) = call;
    } else {
        server_call_answer(call, &(struct outcome){.result = request->argument});
    }
}

/* A pass of the loop that ran a timer or a close would otherwise go on to wait for I/O. */
static void wake(struct rig *rig)
{
    uv_stop(&rig->loop);
}

static void on_refusal(void *context, const char *peer, const char *reason)
{
    struct rig *rig = context;
    rig->refusal = arena_format(check_arena(), "%s %s", peer, reason);
}

static void on_outcome(void *context, const struct outcome *outcome)
{
    struct rig *rig = context;
    struct arena *arena = check_arena();
    *ARRAY_PUSH(arena, rig->outcomes) = (struct outcome){
        arena_bytes(arena, outcome->result),
        outcome->exception ? arena_string(arena, outcome->exception) : NULL,
        outcome->exception ? arena_string(arena, outcome->message) : NULL,
        outcome->unsent,
    };
    if (rig->destroys_in_callback) {
        client_destroy(rig->client);
        rig->client = NULL;
    }
    wake(rig);
}

static void on_watchdog(uv_timer_t *timer)
{
    wake(timer->data);
}

static struct rig *rig_create(void)
{
    signal(SIGPIPE, SIG_IGN);
    struct rig *rig = arena_alloc(check_arena(), 1, sizeof(*rig));
    CHECK_INT(uv_loop_init(&rig->loop), 0);
    uv_timer_init(&rig->loop, &rig->watchdog);
    rig->watchdog.data = rig;
    uv_timer_start(&rig->watchdog, on_watchdog, PATIENCE_MS, 0);
    rig->server_options = server_default_options();
    rig->server_options.handlers = (struct server_handlers){on_lookup, on_call, on_refusal};
    rig->server_options.context = rig;
    rig->client_options = client_default_options();
    rig->client_options.token = capture_token();
    return rig;
}

static void rig_start(struct rig *rig)
{
    struct error error;
    rig->server = server_start(&rig->loop, &rig->server_options, &error);
    CHECK(rig->server != NULL);
    rig->client_options.address = server_address(rig->server);
    rig->client = client_create(&rig->loop, &rig->client_options);
}

/* Held calls are answered last, when their server is long gone. */
static void rig_stop(struct rig *rig)
{
    client_destroy(rig->client);
    server_stop(rig->server);
    uv_close((uv_handle_t *)&rig->watchdog, NULL);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    CHECK_INT(uv_loop_close(&rig->loop), 0);
    for (size_t i = 0; i < rig->held.count; i++) {
        server_call_answer(rig->held.items[i], &(struct outcome){0});
    }
}

static void start_call(struct rig *rig, struct bytes argument)
{
    size_t before = rig->outcomes.count;
    client_call(rig->client, METHOD_ALLOCATE, argument, on_outcome, rig);
    CHECK_INT(rig->outcomes.count, before);
}

static struct outcome next_outcome(struct rig *rig)
{
    size_t before = rig->outcomes.count;
    RUN_UNTIL(rig, rig->outcomes.count > before);
    return rig->outcomes.items[before];
}

static struct outcome call(struct rig *rig, struct bytes argument)
{
    start_call(rig, argument);
    return next_outcome(rig);
}

static void check_echo(struct rig *rig, struct bytes argument)
{
    struct outcome outcome = call(rig, argument);
    CHECK_STRING(outcome.message, NULL);
    CHECK_BYTES(outcome.result, argument);
}

static struct server_call *take_held(struct rig *rig)
{
    RUN_UNTIL(rig, rig->held.count > 0);
    return rig->held.items[--rig->held.count];
}

static void check_refusal(struct rig *rig, const char *part)
{
    RUN_UNTIL(rig, rig->refusal != NULL);
    CHECK_CONTAINS(rig->refusal, part);
    rig->refusal = NULL;
}

static int connect_and_send(struct rig *rig, struct bytes bytes)
{
    struct sockaddr_in place;
    uv_ip4_addr("127.0.0.1", server_address(rig->server).port, &place);
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_INT(connect(descriptor, (struct sockaddr *)&place, sizeof(place)), 0);
    CHECK_INT(write(descriptor, bytes.data, bytes.size), bytes.size);
    return descriptor;
}

static struct bytes noise(size_t size)
{
    uint64_t seed = size;
    uint8_t *data = arena_alloc(check_arena(), size, 1);
    for (size_t i = 0; i < size; i++) {
        data[i] = (uint8_t)check_random(&seed);
    }
    return (struct bytes){data, size};
}

TEST(calls_of_any_size_pass_at_every_level_over_one_connection)
{
    for (unsigned level = PROTECTION_AUTHENTICATION; level <= PROTECTION_PRIVACY; level *= 2) {
        struct rig *rig = rig_create();
        rig->client_options.protections = level;
        rig_start(rig);
        check_echo(rig, noise(level == PROTECTION_AUTHENTICATION ? 8 << 20 : 3 << 19));
        for (size_t size = 0; size < 20; size++) {
            check_echo(rig, noise(size));
        }
        CHECK_STRING(rig->caller, "a token");
        CHECK_INT(rig->lookup_count, 1);
        rig_stop(rig);
    }
}

TEST(a_simple_server_on_a_given_socket_is_reached_by_name_and_learns_the_user)
{
    struct rig *rig = rig_create();
    struct error error;
    int descriptor = address_listen(&rig->server_options.address, &error);
    rig->server_options.descriptor = descriptor;
    rig->server_options.handlers.on_lookup = NULL;
    rig_start(rig);
    client_destroy(rig->client);
    struct client_options options = client_default_options();
    options.address = (struct address){"localhost", address_of_listener(descriptor).port};
    options.user = "alice";
    rig->client = client_create(&rig->loop, &options);
    check_echo(rig, BYTES("hello"));
    CHECK_STRING(rig->caller, "alice");
    rig_stop(rig);
}

TEST(a_port_in_use_is_named)
{
    struct rig *rig = rig_create();
    rig_start(rig);
    struct error error;
    rig->server_options.address = server_address(rig->server);
    CHECK(server_start(&rig->loop, &rig->server_options, &error) == NULL);
    CHECK_CONTAINS(error.message, address_format(&rig->server_options.address).text);
    rig_stop(rig);
}

static void use_token(struct rig *rig, const struct token *token)
{
    client_destroy(rig->client);
    rig->client_options.token = *token;
    rig->client = client_create(&rig->loop, &rig->client_options);
}

TEST(bad_credentials_get_hadoops_exceptions_and_a_good_token_then_works)
{
    struct token good = capture_token();
    const struct {
        struct token token;
        const char *exception;
        const char *reason;
    } cases[] = {
        {{good.identifier, .password = BYTES("guess")}, EXCEPTION_SASL, "password is wrong"},
        {{BYTES("other"), .password = good.password}, EXCEPTION_INVALID_TOKEN, "no such token"},
        {{.kind = ""}, EXCEPTION_ACCESS_CONTROL, "SIMPLE authentication is not enabled"},
    };
    struct rig *rig = rig_create();
    rig_start(rig);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        use_token(rig, &cases[i].token);
        CHECK_STRING(call(rig, BYTES("x")).exception, cases[i].exception);
        CHECK_INT(rig->outcomes.items[i].unsent, cases[i].token.identifier.size > 0);
        check_refusal(rig, cases[i].reason);
    }
    CHECK_STRING(rig->caller, NULL);
    use_token(rig, &good);
    check_echo(rig, BYTES("x"));
    rig_stop(rig);
}

TEST(a_look_up_may_end_late_or_after_its_client_has_gone)
{
    struct rig *rig = rig_create();
    rig->holds_lookups = true;
    rig_start(rig);
    struct client *leaver = client_create(&rig->loop, &rig->client_options);
    client_call(leaver, METHOD_ALLOCATE, BYTES("x"), on_outcome, rig);
    RUN_UNTIL(rig, rig->lookup_count == 1);
    client_destroy(leaver);
    RUN_UNTIL(rig, !server_lookup_is_wanted(rig->lookup));
    server_lookup_found(rig->lookup, capture_token().password);

    start_call(rig, BYTES("late"));
    RUN_UNTIL(rig, rig->lookup_count == 2);
    server_lookup_found(rig->lookup, capture_token().password);
    CHECK_BYTES(next_outcome(rig).result, BYTES("late"));
    CHECK_INT(rig->outcomes.count, 1);
    rig_stop(rig);
}

TEST(calls_may_be_answered_out_of_order_and_with_exceptions)
{
    struct rig *rig = rig_create();
    rig->holds_calls = true;
    rig_start(rig);
    struct rig *other = arena_alloc(check_arena(), 1, sizeof(*other));
    client_call(rig->client, METHOD_ALLOCATE, BYTES("first"), on_outcome, other);
    start_call(rig, BYTES("second"));
    RUN_UNTIL(rig, rig->held.count == 2);
    server_call_answer(take_held(rig),
                       &(struct outcome){.exception = EXCEPTION_YARN, .message = "no room"});
    CHECK_STRING(next_outcome(rig).message, "no room");
    CHECK_STRING(rig->outcomes.items[0].exception, EXCEPTION_YARN);
    CHECK_INT(other->outcomes.count, 0);
    rig_stop(rig);
}

TEST(the_owner_can_close_a_connection_and_the_client_comes_again)
{
    struct rig *rig = rig_create();
    rig->holds_calls = true;
    rig_start(rig);
    start_call(rig, BYTES("x"));
    server_call_hang_up(take_held(rig));
    CHECK_STRING(next_outcome(rig).exception, EXCEPTION_IO);
    CHECK(!rig->outcomes.items[0].unsent);

    start_call(rig, BYTES("x"));
    server_call_answer(take_held(rig), &(struct outcome){.result = BYTES("again")});
    CHECK_BYTES(next_outcome(rig).result, BYTES("again"));
    RUN_UNTIL(rig, rig->server->connection_count == 1);
    rig_stop(rig);
}

TEST(either_side_closes_an_idle_connection_and_the_next_call_works)
{
    for (int by_server = 0; by_server < 2; by_server++) {
        struct rig *rig = rig_create();
        rig->client_options.idle_ms = by_server ? 2 * PATIENCE_MS : SOON_MS;
        rig->server_options.limits.idle_ms = by_server ? 10 * SOON_MS : 2 * PATIENCE_MS;
        rig_start(rig);
        check_echo(rig, BYTES("one"));
        RUN_UNTIL(rig, rig->server->connection_count == 0);
        uv_run(&rig->loop, UV_RUN_NOWAIT);
        check_echo(rig, BYTES("two"));
        CHECK_INT(rig->lookup_count, 2);
        rig_stop(rig);
    }
}

TEST(an_unanswered_call_outlasts_pings_and_then_times_out)
{
    struct rig *rig = rig_create();
    rig->holds_calls = true;
    rig->client_options.ping_ms = 1;
    rig->client_options.call_ms = 10 * SOON_MS;
    rig_start(rig);
    struct outcome outcome = call(rig, BYTES("x"));
    CHECK_STRING(outcome.exception, EXCEPTION_IO);
    CHECK_CONTAINS(outcome.message, "timed out");
    CHECK_STRING(rig->refusal, NULL);
    rig_stop(rig);
}

TEST(a_silent_or_absent_server_fails_the_call)
{
    struct rig *rig = rig_create();
    struct error error;
    int silent = address_listen(&rig->server_options.address, &error);
    rig->client_options.address = address_of_listener(silent);
    rig->client_options.connect_ms = 10 * SOON_MS;
    rig->client = client_create(&rig->loop, &rig->client_options);
    CHECK_CONTAINS(call(rig, BYTES("x")).message, "timed out");
    /* The port stays ours, but takes no more connections. */
    shutdown(silent, SHUT_RDWR);
    CHECK_CONTAINS(call(rig, BYTES("x")).message, "cannot connect to 127.0.0.1:");
    CHECK(rig->outcomes.items[0].unsent && rig->outcomes.items[1].unsent);
    close(silent);
    rig_stop(rig);
}

TEST(no_callback_follows_a_destroy_at_any_stage)
{
    for (int passes = 0; passes < 16; passes++) {
        struct rig *rig = rig_create();
        rig->holds_calls = true;
        rig_start(rig);
        if (passes % 2) {
            client_destroy(rig->client);
            strcpy(rig->client_options.address.host, "localhost");
            rig->client = client_create(&rig->loop, &rig->client_options);
        }
        start_call(rig, BYTES("x"));
        for (int i = 0; i < passes / 2; i++) {
            uv_run(&rig->loop, UV_RUN_NOWAIT);
        }
        rig_stop(rig);
        CHECK_INT(rig->outcomes.count, 0);
    }
}

TEST(no_callback_follows_a_destroy_in_a_callback)
{
    for (int refused = 0; refused < 2; refused++) {
        struct rig *rig = rig_create();
        rig->destroys_in_callback = true;
        rig->client_options.token.password.size -= (size_t)refused;
        rig_start(rig);
        start_call(rig, BYTES("one"));
        call(rig, BYTES("two"));
        rig_stop(rig);
        CHECK_INT(rig->outcomes.count, 1);
    }
}

TEST(a_malformed_frame_closes_only_its_own_connection)
{
    struct rig *rig = rig_create();
    rig_start(rig);
    check_echo(rig, BYTES("before"));
    int broken = connect_and_send(rig, BYTES("hrpc\x09\0\xdf\0\0\0\3\xff\xff\xff"));
    shutdown(broken, SHUT_WR);
    check_refusal(rig, "header is malformed");
    check_echo(rig, BYTES("after"));
    CHECK_INT(rig->lookup_count, 1);
    close(broken);
    rig_stop(rig);
}

TEST(half_open_connections_give_way_to_a_good_client)
{
    struct rig *rig = rig_create();
    rig->server_options.limits.connections = 3;
    rig_start(rig);
    int loiterers[10];
    for (size_t i = 0; i < COUNT_OF(loiterers); i++) {
        loiterers[i] = connect_and_send(rig, BYTES("hr"));
        if (i >= 4) {
            check_echo(rig, BYTES("x"));
        }
    }
    check_refusal(rig, "too many connections");
    CHECK_INT(rig->server->connection_count, 3);
    CHECK_INT(rig->lookup_count, 1);
    for (size_t i = 0; i < COUNT_OF(loiterers); i++) {
        close(loiterers[i]);
    }
    rig_stop(rig);
}

TEST(a_slow_handshake_is_cut_off)
{
    struct rig *rig = rig_create();
    rig->server_options.limits.handshake_ms = SOON_MS;
    rig_start(rig);
    int slow = connect_and_send(rig, BYTES("hr"));
    check_refusal(rig, "took too long");
    char answer[256];
    ssize_t size = read(slow, answer, sizeof(answer));
    CHECK(size > 0 && memmem(answer, (size_t)size, "limit is 20 ms", 14) != NULL);
    close(slow);
    rig_stop(rig);
}

TEST(a_tokens_oldest_connection_gives_way_to_its_newest)
{
    struct rig *rig = rig_create();
    rig->server_options.limits.token_connections = 1;
    rig_start(rig);
    check_echo(rig, BYTES("old"));
    struct client *old = rig->client;
    rig->client = client_create(&rig->loop, &rig->client_options);
    check_echo(rig, BYTES("new"));
    check_refusal(rig, "its token has too many");
    client_destroy(old);
    rig_stop(rig);
}

TEST(too_large_a_call_and_too_many_calls_are_refused)
{
    struct rig *rig = rig_create();
    rig->holds_calls = true;
    rig->server_options.limits.frame_bytes = 1000;
    rig->server_options.limits.calls = 2;
    rig_start(rig);
    CHECK_CONTAINS(call(rig, noise(1000)).message, "limit of 1000 bytes");
    check_refusal(rig, "limit of 1000 bytes");
    start_call(rig, BYTES("one"));
    start_call(rig, BYTES("two"));
    CHECK_STRING(call(rig, BYTES("three")).exception, EXCEPTION_RETRIABLE);
    CHECK_INT(rig->held.count, 2);
    rig_stop(rig);
}

TEST(a_client_that_reads_no_replies_is_dropped)
{
    struct rig *rig = rig_create();
    rig->holds_calls = true;
    rig->server_options.handlers.on_lookup = NULL;
    rig->server_options.limits.unread_bytes = 1000;
    rig_start(rig);
    struct capture capture = capture_load("uam-simple-proxyuser");
    int deaf = connect_and_send(
        rig, frame_join(check_arena(), capture.client.items, capture.client.count));
    RUN_UNTIL(rig, rig->held.count == 3);
    const size_t size = 16 << 20;
    struct outcome large = {.result = {arena_alloc(check_arena(), size, 1), size}};
    while (rig->held.count > 0) {
        server_call_answer(take_held(rig), &large);
    }
    check_refusal(rig, "does not read");
    close(deaf);
    rig_stop(rig);
}

TEST(unread_replies_count_against_the_bytes_of_all_connections)
{
    struct rig *rig = rig_create();
    rig->holds_calls = true;
    rig->server_options.handlers.on_lookup = NULL;
    rig->server_options.limits.buffer_bytes = 1000;
    rig->server_options.limits.unread_bytes = SIZE_MAX;
    rig_start(rig);
    struct capture capture = capture_load("uam-simple-proxyuser");
    int deaf = connect_and_send(
        rig, frame_join(check_arena(), capture.client.items, capture.client.count));
    const size_t size = 16 << 20;
    struct outcome large = {.result = {arena_alloc(check_arena(), size, 1), size}};
    server_call_answer(take_held(rig), &large);
    int other = connect_and_send(rig, BYTES("hr"));
    check_refusal(rig, "all connections are past the limit of 1000 bytes");
    CHECK_INT(rig->server->connection_count, 1);
    close(other);
    close(deaf);
    rig_stop(rig);
}

TEST(addresses_are_read_and_written_alike)
{
    static const char *const good[] = {"rm-1.example.com:8030", "10.0.0.1:0", "[::1]:65535"};
    static const char *const bad[] = {"",      "rm",     "rm:",    ":80",     "rm:65536",
                                      "rm:-1", "rm:80x", "::1:80", "[::1]80", "http://rm:80"};
    struct address address;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        CHECK(address_parse(&address, good[i], &error));
        CHECK_STRING(address_format(&address).text, good[i]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        CHECK(!address_parse(&address, bad[i], &error));
        CHECK_CONTAINS(error.message, bad[i]);
    }
}
