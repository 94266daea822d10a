#include "proxy/am/gate.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/am/nm_private.h"
#include "proxy/am/throttle.h"
#include "proxy/core/state/am_tokens.h"

enum {
    MAX_IDENTIFIER_BYTES = 1024,
    MAX_SEARCHES = 4096,
    MAX_RUNNING = 2, /* of libuv's four workers, so that a hung disk stops no name look-up */
};

/* A stranger learns nothing of the node from these; the log has the cause. */
static const struct outcome unknown_token = {
    .exception = EXCEPTION_INVALID_TOKEN,
    .message = "amrmproxy does not know this AMRM token; its log on this node says why",
};
static const struct outcome come_again = {
    .exception = EXCEPTION_RETRIABLE,
    .message = "amrmproxy cannot look for this AMRM token just now",
};

struct search {
    uv_work_t work;
    struct gate *gate;
    gate_callback *callback;
    void *context;
    struct search *prev, *next;

    /* The worker's, while it runs. */
    struct arena arena;
    struct nm_private_query query;
    enum nm_private_result result;
    struct bytes password;
    struct error error;
};

struct gate {
    uv_loop_t *loop;
    struct arena arena; /* the local dirs, which workers read */
    struct gate_options options;
    struct search *waiting;
    struct search *running;
    int waiting_count;
    int running_count;
    bool destroyed;
    struct throttle unknown;
    struct throttle unreadable;
    struct throttle busy;
};

struct gate *gate_create(uv_loop_t *loop, const struct gate_options *options)
{
    struct gate *gate = alloc_zeroed(1, sizeof(*gate));
    gate->loop = loop;
    gate->options = *options;
    gate->unknown = (struct throttle){.log = options->log, .event = "token_unknown"};
    gate->unreadable = (struct throttle){.log = options->log, .event = "nm_private_unreadable"};
    gate->busy = (struct throttle){.log = options->log, .event = "token_search_refused"};

    const char **copies = arena_alloc(&gate->arena, options->local_dir_count, sizeof(*copies));
    gate->options.local_dirs = copies;
    for (size_t i = 0; i < options->local_dir_count; i++) {
        copies[i] = arena_string(&gate->arena, options->local_dirs[i]);
        struct error error;
        if (!nm_private_check(copies[i], &error)) {
            log_event(options->log, LOG_LEVEL_WARNING, gate->unreadable.event, "%s", error.message);
        }
    }
    return gate;
}

static void free_search(struct search *search)
{
    arena_free(&search->arena);
    free(search);
}

static void free_if_unused(struct gate *gate)
{
    if (gate->running == NULL) {
        arena_free(&gate->arena);
        free(gate);
    }
}

static void run_on_worker(uv_work_t *work)
{
    struct search *search = work->data;
    search->result =
        nm_private_find(&search->query, &search->arena, &search->password, &search->error);
}

static void report(struct gate *gate, const struct search *search)
{
    if (search->result == NM_PRIVATE_FOUND) {
        search->callback(search->context, &(struct outcome){.result = search->password});
        return;
    }
    throttle_warn(search->result == NM_PRIVATE_ABSENT ? &gate->unknown : &gate->unreadable,
                  uv_now(gate->loop), attempt_id_text(search->query.attempt).text,
                  search->error.message);
    search->callback(search->context,
                     search->result == NM_PRIVATE_EXHAUSTED ? &come_again : &unknown_token);
}

static void start_next(struct gate *gate);

static void on_searched(uv_work_t *work, int status)
{
    (void)status;
    struct search *search = work->data;
    struct gate *gate = search->gate;
    DL_DELETE(gate->running, search);
    gate->running_count--;
    if (gate->destroyed) {
        free_if_unused(gate);
    } else {
        report(gate, search);
        start_next(gate);
    }
    free_search(search);
}

static void start_next(struct gate *gate)
{
    struct search *search = gate->waiting;
    if (search == NULL || gate->running_count == MAX_RUNNING) {
        return;
    }
    DL_DELETE(gate->waiting, search);
    gate->waiting_count--;
    DL_APPEND(gate->running, search);
    gate->running_count++;
    uv_queue_work(gate->loop, &search->work, run_on_worker, on_searched);
}

static void search_disks(struct gate *gate, struct bytes identifier, struct attempt_id attempt,
                         gate_callback *callback, void *context)
{
    if (gate->waiting_count == MAX_SEARCHES) {
        throttle_warn(&gate->busy, uv_now(gate->loop), attempt_id_text(attempt).text,
                      "too many searches are waiting; a disk in local_dirs may be slow");
        callback(context, &come_again);
        return;
    }
    struct search *search = alloc_zeroed(1, sizeof(*search));
    search->work.data = search;
    search->gate = gate;
    search->callback = callback;
    search->context = context;
    search->query = (struct nm_private_query){
        .local_dirs = gate->options.local_dirs,
        .local_dir_count = gate->options.local_dir_count,
        .identifier = arena_bytes(&search->arena, identifier),
        .attempt = attempt,
    };
    DL_APPEND(gate->waiting, search);
    gate->waiting_count++;
    start_next(gate);
}

bool gate_attempt_of(struct bytes identifier, struct attempt_id *attempt)
{
    struct arena arena = {0};
    struct amrm_identifier decoded = {0};
    bool valid = identifier.size <= MAX_IDENTIFIER_BYTES &&
                 codec_decode_amrm_identifier(&arena, identifier, &decoded);
    *attempt = decoded.attempt;
    arena_free(&arena);
    return valid;
}

void gate_find_password(struct gate *gate, struct bytes identifier, gate_callback *callback,
                        void *context)
{
    struct attempt_id attempt;
    if (!gate_attempt_of(identifier, &attempt)) {
        throttle_warn(&gate->unknown, uv_now(gate->loop), "a caller",
                      "its token is not an AMRM token");
        callback(context, &unknown_token);
        return;
    }
    struct arena arena = {0};
    identifier = am_tokens_launch_identifier(&arena, identifier);
    const struct am_service *service = &gate->options.service;
    const struct token *known =
        service->find_token(service->context, attempt.application, identifier);
    if (known != NULL) {
        callback(context, &(struct outcome){.result = known->password});
    } else {
        search_disks(gate, identifier, attempt, callback, context);
    }
    arena_free(&arena);
}

void gate_destroy(struct gate *gate)
{
    gate->destroyed = true;
    struct search *search;
    struct search *next;
    DL_FOREACH_SAFE (gate->waiting, search, next) {
        search->callback(search->context, &come_again);
        free_search(search);
    }
    DL_FOREACH (gate->running, search) {
        search->callback(search->context, &come_again);
    }
    free_if_unused(gate);
}
