#include "proxy/am/token_lookup.h"

#include <stdlib.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "proxy/am/log_throttle.h"
#include "proxy/am/nm_private.h"
#include "proxy/core/state/am_tokens.h"

enum {
    MAX_IDENTIFIER_BYTES = 1024,
    MAX_SEARCHES = 4096,
    MAX_RUNNING = 2, /* of libuv's four workers, so that a hung disk stops no name look-up */
};

/* A stranger learns nothing of the node from these; the log has the cause. */
#define UNKNOWN_TOKEN "amrmproxy does not know this AMRM token; its log on this node says why"
static const struct outcome unknown_token = {.exception = EXCEPTION_INVALID_TOKEN,
                                             .message = UNKNOWN_TOKEN};
static const struct outcome perhaps_rolled = {.exception = EXCEPTION_INVALID_TOKEN,
                                              .message = UNKNOWN_TOKEN};
static const struct outcome come_again = {
    .exception = EXCEPTION_RETRIABLE,
    .message = "amrmproxy cannot look for this AMRM token just now",
};

struct search {
    uv_work_t work;
    struct token_lookup *lookup;
    token_lookup_callback *callback;
    void *context;
    struct search *prev, *next;

    /* The worker's, while it runs. */
    struct arena arena;
    struct nm_private_query query;
    enum nm_private_result result;
    struct nm_private_token token;
    bool am_has_real_token; /* though not the one that is sought */
    struct error error;
};

struct token_lookup {
    uv_loop_t *loop;
    struct arena arena; /* the local dirs, which workers read */
    struct token_lookup_options options;
    struct search *waiting;
    struct search *running;
    int waiting_count;
    int running_count;
    bool destroyed;
    struct log_throttle unknown;
    struct log_throttle unreadable;
    struct log_throttle busy;
};

struct token_lookup *token_lookup_create(uv_loop_t *loop,
                                         const struct token_lookup_options *options)
{
    struct token_lookup *lookup = alloc_zeroed(1, sizeof(*lookup));
    lookup->loop = loop;
    lookup->options = *options;
    lookup->unknown = (struct log_throttle){.log = options->log, .event = "token_unknown"};
    lookup->unreadable =
        (struct log_throttle){.log = options->log, .event = "nm_private_unreadable"};
    lookup->busy = (struct log_throttle){.log = options->log, .event = "token_search_refused"};

    const char **copies = arena_alloc(&lookup->arena, options->local_dir_count, sizeof(*copies));
    lookup->options.local_dirs = copies;
    for (size_t i = 0; i < options->local_dir_count; i++) {
        copies[i] = arena_string(&lookup->arena, options->local_dirs[i]);
        struct error error;
        if (!nm_private_check(copies[i], &error)) {
            log_event(options->log, LOG_LEVEL_WARNING, lookup->unreadable.event, "%s",
                      error.message);
        }
    }
    return lookup;
}

static void free_search(struct search *search)
{
    arena_free(&search->arena);
    free(search);
}

static void free_if_unused(struct token_lookup *lookup)
{
    if (lookup->running == NULL) {
        arena_free(&lookup->arena);
        free(lookup);
    }
}

static void run_on_worker(uv_work_t *work)
{
    struct search *search = work->data;
    search->result =
        nm_private_find(&search->query, &search->arena, &search->token, &search->error);
    if (search->result != NM_PRIVATE_FOUND) {
        struct nm_private_query query = search->query;
        query.identifier = (struct bytes){0};
        struct nm_private_token launch;
        search->am_has_real_token = nm_private_find(&query, &search->arena, &launch,
                                                    &(struct error){0}) == NM_PRIVATE_FOUND &&
                                    launch.real_password.size == 0;
    }
}

bool token_lookup_home_may_know(const struct outcome *outcome)
{
    return outcome == &perhaps_rolled;
}

static void report(struct token_lookup *lookup, const struct search *search)
{
    if (search->result == NM_PRIVATE_FOUND) {
        search->callback(search->context, &(struct outcome){.result = search->token.password},
                         search->token.real_password);
        return;
    }
    log_throttle_warn(search->result == NM_PRIVATE_ABSENT ? &lookup->unknown : &lookup->unreadable,
                      uv_now(lookup->loop), attempt_id_text(search->query.attempt).text,
                      search->error.message);
    const struct outcome *refusal = search->am_has_real_token ? &perhaps_rolled : &unknown_token;
    search->callback(search->context,
                     search->result == NM_PRIVATE_EXHAUSTED ? &come_again : refusal,
                     (struct bytes){0});
}

static void start_next(struct token_lookup *lookup);

static void on_searched(uv_work_t *work, int status)
{
    (void)status;
    struct search *search = work->data;
    struct token_lookup *lookup = search->lookup;
    DL_DELETE(lookup->running, search);
    lookup->running_count--;
    if (lookup->destroyed) {
        free_if_unused(lookup);
    } else {
        report(lookup, search);
        start_next(lookup);
    }
    free_search(search);
}

static void start_next(struct token_lookup *lookup)
{
    struct search *search = lookup->waiting;
    if (search == NULL || lookup->running_count == MAX_RUNNING) {
        return;
    }
    DL_DELETE(lookup->waiting, search);
    lookup->waiting_count--;
    DL_APPEND(lookup->running, search);
    lookup->running_count++;
    uv_queue_work(lookup->loop, &search->work, run_on_worker, on_searched);
}

static void search_disks(struct token_lookup *lookup, struct bytes identifier,
                         struct attempt_id attempt, token_lookup_callback *callback, void *context)
{
    if (lookup->waiting_count == MAX_SEARCHES) {
        log_throttle_warn(&lookup->busy, uv_now(lookup->loop), attempt_id_text(attempt).text,
                          "too many searches are waiting; a disk in local_dirs may be slow");
        callback(context, &come_again, (struct bytes){0});
        return;
    }
    struct search *search = alloc_zeroed(1, sizeof(*search));
    search->work.data = search;
    search->lookup = lookup;
    search->callback = callback;
    search->context = context;
    search->query = (struct nm_private_query){
        .local_dirs = lookup->options.local_dirs,
        .local_dir_count = lookup->options.local_dir_count,
        .identifier = arena_bytes(&search->arena, identifier),
        .attempt = attempt,
    };
    DL_APPEND(lookup->waiting, search);
    lookup->waiting_count++;
    start_next(lookup);
}

bool token_lookup_attempt_of(struct bytes identifier, struct attempt_id *attempt)
{
    struct arena arena = {0};
    struct amrm_identifier decoded = {0};
    bool valid = identifier.size <= MAX_IDENTIFIER_BYTES &&
                 codec_decode_amrm_identifier(&arena, identifier, &decoded);
    *attempt = decoded.attempt;
    arena_free(&arena);
    return valid;
}

bool token_lookup_is_in_use(const struct token_lookup *lookup, struct bytes identifier)
{
    struct arena arena = {0};
    struct attempt_id attempt;
    const struct am_service *service = &lookup->options.service;
    bool known = token_lookup_attempt_of(identifier, &attempt) &&
                 service->find_token(service->context, attempt.application,
                                     am_tokens_launch_identifier(&arena, identifier),
                                     &(struct bytes){0}) != NULL;
    arena_free(&arena);
    return known;
}

void token_lookup_find_password(struct token_lookup *lookup, struct bytes identifier,
                                token_lookup_callback *callback, void *context)
{
    struct attempt_id attempt;
    if (!token_lookup_attempt_of(identifier, &attempt)) {
        static const struct outcome probed = {.exception = EXCEPTION_INVALID_TOKEN,
                                              .message = TOKEN_LOOKUP_PROBE_ANSWER};
        bool is_probe = bytes_equal(identifier, bytes_of_string(TOKEN_LOOKUP_PROBE));
        if (!is_probe) {
            log_throttle_warn(&lookup->unknown, uv_now(lookup->loop), "a caller",
                              "its token is not an AMRM token");
        }
        callback(context, is_probe ? &probed : &unknown_token, (struct bytes){0});
        return;
    }
    struct arena arena = {0};
    identifier = am_tokens_launch_identifier(&arena, identifier);
    const struct am_service *service = &lookup->options.service;
    struct bytes real_password = {0};
    const struct token *known =
        service->find_token(service->context, attempt.application, identifier, &real_password);
    if (known != NULL) {
        callback(context, &(struct outcome){.result = known->password}, real_password);
    } else {
        search_disks(lookup, identifier, attempt, callback, context);
    }
    arena_free(&arena);
}

void token_lookup_destroy(struct token_lookup *lookup)
{
    lookup->destroyed = true;
    struct search *search;
    struct search *next;
    DL_FOREACH_SAFE (lookup->waiting, search, next) {
        search->callback(search->context, &come_again, (struct bytes){0});
        free_search(search);
    }
    DL_FOREACH (lookup->running, search) {
        search->callback(search->context, &come_again, (struct bytes){0});
    }
    free_if_unused(lookup);
}
