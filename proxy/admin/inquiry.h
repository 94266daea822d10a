/* Asks the RMs on behalf of a request that waits. A listing costs an RM much, so requests share it
 * for a short while. Without a request there is no call, and soon no timer. */
#ifndef PROXY_ADMIN_INQUIRY_H
#define PROXY_ADMIN_INQUIRY_H

#include "common/net/worker.h"
#include "proxy/http/reply.h"
#include "proxy/rm/channel.h"

struct inquiries;
struct inquiry;

/* It holds until its inquiry ends, and any thread may read it. */
struct rm_answer {
    struct bytes result;
    const char *error;        /* NULL if the RM has answered with a result */
    bool no_such_application; /* which is then the error */
    int64_t asked_at_ms;      /* since 1970 */
};

enum rm_listing {
    RM_LISTING_APPLICATIONS, /* those that have not ended */
    RM_LISTING_QUEUES,
    RM_LISTING_NODES,
    RM_LISTING_COUNT,
};

typedef void inquiry_step(void *context);

/* Both outlive the loop. */
struct inquiries *inquiries_create(const struct transport *transport, struct worker *worker);

/* Refuses the requests that wait. The memory is freed as the loop runs on. */
void inquiries_destroy(struct inquiries *inquiries);

/* Answers the request, and gives NULL, if too many wait already. Each step gets `context`. */
struct inquiry *inquiry_start(struct inquiries *inquiries, struct http_request *request,
                              void *context);

/* Each fills `out` before the next step. */
void inquiry_list(struct inquiry *inquiry, enum rm_listing listing, int subcluster,
                  struct rm_answer *out);
void inquiry_ask(struct inquiry *inquiry, const struct rm_call *call, struct rm_answer *out);

/* Goes on with `next` once the RMs have answered, and within a few seconds whatever they do. */
void inquiry_await(struct inquiry *inquiry, inquiry_step *next);

/* Ends the inquiry. The worker calls `build`, which gives a new reference. That is the reply, or if
 * there is a `next`, goes to that on the loop, together with the duty to answer the request. */
void inquiry_finish(struct inquiry *inquiry, json_t *(*build)(void *context),
                    void (*next)(void *context, json_t *built));

#endif
