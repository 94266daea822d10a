/* bench-load: AMs that keep asks, grants and releases flowing through one scheduler address, and
 * time each allocate. Lines on standard input drive it:
 *
 *   host NAME RACK           a host that tasks may prefer; all come before the first AM
 *   am TOKENS_FILE           an AM, which registers in the next run
 *   run BEATS INTERVAL_MS    every AM allocates so many times; answers with a line of JSON
 *
 * A failed call ends the program. */
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/codec/codec.h"
#include "common/ipc/tokens_file.h"
#include "common/net/client.h"
#include "proxy/sim/model/am_styles.h"

/* The tasks of an AM are fixed in number, so that its cost does not grow as it runs. In each
 * heartbeat, a running one may end and give its place to a new one on other hosts. */
enum { TASKS = 16, ENDING_PERCENT = 20, TASK_MB = 1024, TOKENS_BYTES = 4096 };

struct tally {
    ARRAY(uint64_t) nanoseconds;
    size_t rows;
    size_t grants;
    size_t surplus;
};

struct load {
    uv_loop_t loop;
    struct address address;
    struct arena arena;
    ARRAY(struct am_host) hosts;
    ARRAY(struct master *) masters;

    struct arena call_arena;
    struct arena run_arena;
    uint64_t interval_ms;
    size_t busy; /* AMs with beats left */
    struct tally tally;
};

struct master {
    struct load *load;
    struct client *client;
    uv_timer_t timer;
    struct am_plan plan;
    bool registered;
    int32_t response_id;
    long beats_left;
    uint64_t due_ms;
    uint64_t sent_ns;
};

static _Noreturn void fail(const char *what, const char *why)
{
    fprintf(stderr, "bench-load: %s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

static struct task new_task(struct am_plan *plan)
{
    return am_styles_with_places(plan, (struct task){.priority = 1}, TASK_MAX_PLACES);
}

static void replace_ended_tasks(struct am_plan *plan)
{
    for (size_t i = 0; i < plan->tasks.tasks.count; i++) {
        struct task *task = &plan->tasks.tasks.items[i];
        if (task->state == TASK_RUNNING && rng_chance(&plan->rng, ENDING_PERCENT)) {
            am_tasks_move(&plan->tasks, task, TASK_DONE);
            *task = new_task(plan);
            task->state = TASK_DONE;
            am_tasks_move(&plan->tasks, task, TASK_WAITING);
        }
    }
}

static void on_due(uv_timer_t *timer);

/* An AM keeps its phase, and skips the beats that a slow call has overrun. */
static void await_beat(struct master *master)
{
    struct load *load = master->load;
    uint64_t now = uv_now(&load->loop);
    while (master->due_ms < now) {
        master->due_ms += load->interval_ms;
    }
    uv_timer_start(&master->timer, on_due, master->due_ms - now, 0);
    master->due_ms += load->interval_ms;
}

static void on_registered(void *context, const struct outcome *outcome)
{
    struct master *master = context;
    if (outcome->exception != NULL) {
        fail(outcome->exception, outcome->message);
    }
    master->registered = true;
    await_beat(master);
}

static void take_grant(struct master *master, const struct container *container)
{
    struct am_plan *plan = &master->plan;
    const char *rack = am_styles_rack_of(plan, container->host);
    if (am_tasks_assign(&plan->tasks, container, rack, false)) {
        master->load->tally.grants++;
    } else {
        am_tasks_reject(&plan->tasks, container, rack);
        master->load->tally.surplus++;
    }
}

static void on_allocated(void *context, const struct outcome *outcome)
{
    struct master *master = context;
    struct load *load = master->load;
    *ARRAY_PUSH(&load->run_arena, load->tally.nanoseconds) = uv_hrtime() - master->sent_ns;
    if (outcome->exception != NULL) {
        fail(outcome->exception, outcome->message);
    }
    struct allocate_response response;
    if (!codec_decode_allocate_response(&load->call_arena, outcome->result, &response)) {
        fail("allocate", "the reply is malformed");
    }
    master->response_id = response.response_id;
    for (size_t i = 0; i < response.allocated.count; i++) {
        take_grant(master, &response.allocated.items[i]);
    }
    arena_reset(&load->call_arena);
    if (--master->beats_left > 0) {
        await_beat(master);
    } else {
        load->busy--;
    }
}

static void on_due(uv_timer_t *timer)
{
    struct master *master = timer->data;
    struct arena *arena = &master->load->call_arena;
    if (master->registered) {
        struct allocate_request request = {.response_id = master->response_id};
        replace_ended_tasks(&master->plan);
        am_tasks_flush(&master->plan.tasks, arena, &request);
        master->load->tally.rows += request.asks.count;
        struct bytes argument = codec_encode_allocate_request(arena, &request);
        master->sent_ns = uv_hrtime();
        client_call(master->client, METHOD_ALLOCATE, argument, on_allocated, master);
    } else {
        struct register_request request = {.host = "localhost", .port = -1, .tracking_url = ""};
        client_call(master->client, METHOD_REGISTER, codec_encode_register_request(arena, &request),
                    on_registered, master);
    }
    arena_reset(arena);
}

static struct token read_token(struct arena *arena, const char *path)
{
    FILE *stream = fopen(path, "rb");
    if (stream == NULL) {
        fail(path, "it cannot be opened");
    }
    uint8_t buffer[TOKENS_BYTES];
    struct bytes contents = {.data = buffer, .size = fread(buffer, 1, sizeof(buffer), stream)};
    fclose(stream);
    struct tokens_file file;
    struct error error = {"it has no token"};
    if (!tokens_file_parse(&file, arena, contents, &error) || file.tokens.count == 0) {
        fail(path, error.message);
    }
    return file.tokens.items[0];
}

static void add_master(struct load *load, const char *tokens_path)
{
    struct client_options options = client_default_options();
    options.address = load->address;
    /* As Hadoop's client does by default. Else it would encrypt for some contenders only. */
    options.protections = PROTECTION_AUTHENTICATION;
    options.token = read_token(&load->arena, tokens_path);

    struct master *master = arena_alloc(&load->arena, 1, sizeof(*master));
    master->load = load;
    master->client = client_create(&load->loop, &options);
    uv_timer_init(&load->loop, &master->timer);
    master->timer.data = master;
    master->plan = (struct am_plan){
        .job = {.hosts = load->hosts.items, .host_count = load->hosts.count},
        .rng = rng_seeded(load->masters.count + 1),
        .tasks.size = {.memory_mb = TASK_MB, .vcores = 1},
    };
    for (int i = 0; i < TASKS; i++) {
        am_tasks_add(&master->plan.tasks, new_task(&master->plan));
    }
    *ARRAY_PUSH(&load->arena, load->masters) = master;
}

static int compare_times(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void print_tally(struct tally *tally)
{
    uint64_t *times = tally->nanoseconds.items;
    size_t calls = tally->nanoseconds.count;
    qsort(times, calls, sizeof(*times), compare_times);
    printf("{\"calls\": %zu, \"rows\": %zu, \"grants\": %zu, \"surplus\": %zu, "
           "\"p50_ns\": %" PRIu64 ", \"p99_ns\": %" PRIu64 "}\n",
           calls, tally->rows, tally->grants, tally->surplus, times[calls / 2],
           times[calls * 99 / 100]);
    fflush(stdout);
}

static void run(struct load *load, long beats, long interval_ms)
{
    if (load->masters.count == 0 || beats < 1 || interval_ms < 1) {
        fail("run", "it needs an AM, a beat and an interval");
    }
    /* Notices the connections that have closed since the last run. */
    uv_run(&load->loop, UV_RUN_NOWAIT);
    load->interval_ms = (uint64_t)interval_ms;
    load->busy = load->masters.count;
    for (size_t i = 0; i < load->masters.count; i++) {
        struct master *master = load->masters.items[i];
        master->beats_left = beats;
        master->due_ms = uv_now(&load->loop) + i * load->interval_ms / load->masters.count;
        await_beat(master);
    }
    while (load->busy > 0) {
        uv_run(&load->loop, UV_RUN_ONCE);
    }
    print_tally(&load->tally);
    load->tally = (struct tally){0};
    arena_free(&load->run_arena);
}

static void obey(struct load *load, const char *command, char *rest)
{
    if (strcmp(command, "am") == 0 && load->hosts.count > 0) {
        add_master(load, rest);
        return;
    }
    const char *first = strsep(&rest, " ");
    if (strcmp(command, "host") == 0 && rest != NULL) {
        *ARRAY_PUSH(&load->arena, load->hosts) =
            (struct am_host){arena_string(&load->arena, first), arena_string(&load->arena, rest)};
    } else if (strcmp(command, "run") == 0 && rest != NULL) {
        run(load, strtol(first, NULL, 10), strtol(rest, NULL, 10));
    } else {
        fail(command, "this command is unknown, incomplete or out of turn");
    }
}

int main(int argc, char **argv)
{
    struct load load = {0};
    struct error error = {"bench-load HOST:PORT"};
    if (argc != 2 || !address_parse(&load.address, argv[1], &error)) {
        fail("usage", error.message);
    }
    signal(SIGPIPE, SIG_IGN);
    uv_loop_init(&load.loop);
    for (char line[PATH_MAX]; fgets(line, sizeof(line), stdin) != NULL;) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line;
        const char *command = strsep(&rest, " ");
        if (rest == NULL) {
            fail(command, "its arguments are missing");
        }
        obey(&load, command, rest);
    }
    return EXIT_SUCCESS;
}
