#include "proxy/admin/inquiry.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <time.h>
#include <utlist.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"
#include "common/net/handle.h"

enum {
    PATIENCE_MS = 3000,
    FRESH_MS = 2000,
    /* A listing that is too slow for one request is waited for, and is kept for the next. */
    LATE_MS = 20 * 1000,
    SWEEP_MS = 1000,
    MAX_INQUIRIES = 16,
};

/* One call to one RM, and then its answer. */
struct question {
    struct inquiries *inquiries;
    struct arena arena;      /* holds the answer */
    struct channel *channel; /* until the answer comes */
    struct rm_answer answer;
    uint64_t asked_at;
    uint64_t expires_at;
    unsigned references; /* of inquiries, and one while it is kept as a listing */
};

struct inquiry {
    struct inquiries *inquiries;
    struct http_request *request;
    void *context;
    ARRAY(struct asked {
        struct question *question;
        struct rm_answer *out;
    }) asked;
    size_t settled; /* how many of those earlier steps have had */
    uv_timer_t timer;
    inquiry_step *next; /* while it waits for the RMs */
    json_t *(*build)(void *context);
    void (*take_built)(void *context, json_t *built);
    json_t *built;
    struct http_reply reply;
    struct inquiry *prev, *following;
};

struct inquiries {
    const struct transport *transport;
    struct worker *worker;
    struct question *listings[MAX_SUBCLUSTERS][RM_LISTING_COUNT];
    struct inquiry *open;
    size_t open_count;
    uv_timer_t sweep;
    bool stopped;
};

struct inquiries *inquiries_create(const struct transport *transport, struct worker *worker)
{
    struct inquiries *inquiries = alloc_zeroed(1, sizeof(*inquiries));
    inquiries->transport = transport;
    inquiries->worker = worker;
    uv_timer_init(transport->loop, &inquiries->sweep);
    inquiries->sweep.data = inquiries;
    return inquiries;
}

static void release(struct question *question)
{
    if (question != NULL && --question->references == 0) {
        channel_destroy(question->channel);
        arena_free(&question->arena);
        free(question);
    }
}

/* Drops the listings that have expired by then. Returns true if any is left. */
static bool forget_listings(struct inquiries *inquiries, uint64_t time)
{
    bool any_left = false;
    for (int s = 0; s < MAX_SUBCLUSTERS; s++) {
        for (int listing = 0; listing < RM_LISTING_COUNT; listing++) {
            struct question **slot = &inquiries->listings[s][listing];
            if (*slot != NULL && time >= (*slot)->expires_at) {
                release(*slot);
                *slot = NULL;
            }
            any_left |= *slot != NULL;
        }
    }
    return any_left;
}

static void on_sweep(uv_timer_t *timer)
{
    if (!forget_listings(timer->data, uv_now(timer->loop))) {
        uv_timer_stop(timer);
        alloc_trim();
    }
}

static bool has_all_answers(const struct inquiry *inquiry)
{
    for (size_t i = inquiry->settled; i < inquiry->asked.count; i++) {
        if (inquiry->asked.items[i].question->channel != NULL) {
            return false;
        }
    }
    return true;
}

static void go_on(uv_timer_t *timer)
{
    static const struct rm_answer silence = {.error = "the RM did not answer in time"};
    struct inquiry *inquiry = timer->data;
    for (; inquiry->settled < inquiry->asked.count; inquiry->settled++) {
        const struct asked *asked = &inquiry->asked.items[inquiry->settled];
        *asked->out = asked->question->channel == NULL ? asked->question->answer : silence;
    }
    inquiry_step *next = inquiry->next;
    inquiry->next = NULL;
    next(inquiry->context);
}

static void on_reply(void *context, int subcluster, const struct outcome *outcome)
{
    (void)subcluster;
    struct question *question = context;
    struct inquiries *inquiries = question->inquiries;
    if (outcome->exception == NULL) {
        question->answer.result = arena_bytes(&question->arena, outcome->result);
    } else {
        question->answer.error = outcome_describe(outcome, &question->arena);
        question->answer.no_such_application = outcome_is(outcome, EXCEPTION_APPLICATION_NOT_FOUND);
    }
    channel_destroy(question->channel);
    question->channel = NULL;
    uint64_t now = uv_now(inquiries->transport->loop);
    bool is_late = outcome->exception == NULL && now >= question->asked_at + PATIENCE_MS;
    question->expires_at = is_late ? now + LATE_MS : question->asked_at + FRESH_MS;
    for (struct inquiry *inquiry = inquiries->open; inquiry != NULL; inquiry = inquiry->following) {
        if (inquiry->next != NULL && has_all_answers(inquiry)) {
            uv_timer_start(&inquiry->timer, go_on, 0, 0);
        }
    }
}

static struct question *pose(struct inquiries *inquiries, const struct rm_call *call)
{
    const struct transport *transport = inquiries->transport;
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    struct question *question = alloc_zeroed(1, sizeof(*question));
    *question = (struct question){
        .inquiries = inquiries,
        .channel = channel_create(transport, call->subcluster, on_reply, question),
        .answer.asked_at_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000,
        .asked_at = uv_now(transport->loop),
        .expires_at = uv_now(transport->loop) + LATE_MS,
    };
    channel_call(question->channel, call);
    return question;
}

static void add(struct inquiry *inquiry, struct question *question, struct rm_answer *out)
{
    question->references++;
    *ARRAY_PUSH(&inquiry->request->arena, inquiry->asked) = (struct asked){question, out};
}

void inquiry_ask(struct inquiry *inquiry, const struct rm_call *call, struct rm_answer *out)
{
    add(inquiry, pose(inquiry->inquiries, call), out);
}

void inquiry_list(struct inquiry *inquiry, enum rm_listing listing, int subcluster,
                  struct rm_answer *out)
{
    struct inquiries *inquiries = inquiry->inquiries;
    struct question **slot = &inquiries->listings[subcluster][listing];
    if (*slot == NULL || uv_now(inquiries->transport->loop) >= (*slot)->expires_at) {
        struct arena *arena = &inquiry->request->arena;
        struct queue_request all_queues = {"root", .with_descendants = true};
        struct rm_call calls[RM_LISTING_COUNT] = {
            [RM_LISTING_APPLICATIONS] = {subcluster, METHOD_APPLICATIONS,
                                         .argument = codec_encode_live_applications_request(arena)},
            [RM_LISTING_QUEUES] = {subcluster, METHOD_QUEUE_INFO,
                                   .argument = codec_encode_queue_request(arena, &all_queues)},
            [RM_LISTING_NODES] = {subcluster, .method = METHOD_NODES},
        };
        release(*slot);
        *slot = pose(inquiries, &calls[listing]);
        (*slot)->references++;
        if (!uv_is_active((uv_handle_t *)&inquiries->sweep)) {
            uv_timer_start(&inquiries->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
        }
    }
    add(inquiry, *slot, out);
}

struct inquiry *inquiry_start(struct inquiries *inquiries, struct http_request *request,
                              void *context)
{
    if (inquiries->open_count == MAX_INQUIRIES) {
        http_respond(request,
                     reply_error(request, MHD_HTTP_TOO_MANY_REQUESTS,
                                 "%d requests are waiting for the RMs already", MAX_INQUIRIES));
        return NULL;
    }
    struct inquiry *inquiry = alloc_zeroed(1, sizeof(*inquiry));
    *inquiry = (struct inquiry){.inquiries = inquiries, .request = request, .context = context};
    uv_timer_init(inquiries->transport->loop, &inquiry->timer);
    inquiry->timer.data = inquiry;
    DL_APPEND2(inquiries->open, inquiry, prev, following);
    inquiries->open_count++;
    return inquiry;
}

void inquiry_await(struct inquiry *inquiry, inquiry_step *next)
{
    inquiry->next = next;
    uv_timer_start(&inquiry->timer, go_on, has_all_answers(inquiry) ? 0 : PATIENCE_MS, 0);
}

static void free_if_done(struct inquiries *inquiries)
{
    if (inquiries->stopped && inquiries->open == NULL) {
        uv_close((uv_handle_t *)&inquiries->sweep, handle_free_owner);
    }
}

/* The inquiry can be read until the loop runs on. */
static void end(struct inquiry *inquiry)
{
    struct inquiries *inquiries = inquiry->inquiries;
    for (size_t i = 0; i < inquiry->asked.count; i++) {
        release(inquiry->asked.items[i].question);
    }
    DL_DELETE2(inquiries->open, inquiry, prev, following);
    inquiries->open_count--;
    uv_close((uv_handle_t *)&inquiry->timer, handle_free_owner);
}

static void refuse(struct http_request *request)
{
    http_respond(request,
                 reply_error(request, MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is stopping"));
}

static void build_reply(void *context)
{
    struct inquiry *inquiry = context;
    json_t *built = inquiry->build(inquiry->context);
    if (inquiry->take_built != NULL) {
        inquiry->built = built;
    } else {
        inquiry->reply = reply_json(inquiry->request, MHD_HTTP_OK, built);
    }
}

static void on_built(void *context)
{
    struct inquiry *inquiry = context;
    end(inquiry);
    if (inquiry->inquiries->stopped) {
        json_decref(inquiry->built);
        refuse(inquiry->request);
        free_if_done(inquiry->inquiries);
    } else if (inquiry->take_built != NULL) {
        inquiry->take_built(inquiry->context, inquiry->built);
    } else {
        http_respond(inquiry->request, inquiry->reply);
    }
}

void inquiry_finish(struct inquiry *inquiry, json_t *(*build)(void *context),
                    void (*next)(void *context, json_t *built))
{
    inquiry->build = build;
    inquiry->take_built = next;
    worker_add(inquiry->inquiries->worker, build_reply, on_built, inquiry);
}

void inquiries_destroy(struct inquiries *inquiries)
{
    inquiries->stopped = true;
    uv_timer_stop(&inquiries->sweep);
    struct inquiry *inquiry;
    struct inquiry *after;
    DL_FOREACH_SAFE2 (inquiries->open, inquiry, after, following) {
        if (inquiry->build == NULL) {
            end(inquiry);
            refuse(inquiry->request);
        }
    }
    forget_listings(inquiries, UINT64_MAX);
    free_if_done(inquiries);
}
