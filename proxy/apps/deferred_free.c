#include "proxy/apps/deferred_free.h"

#include "common/base/alloc.h"
#include "common/base/pointers.h"
#include "common/net/handle.h"

enum { TRIM_AFTER_MS = 2000, BATCHES_BETWEEN_TRIMS = 16 };

struct deferred_free {
    struct pointers applications;
    unsigned batches;
    uv_timer_t timer; /* for the next batch, or else until applications have stopped ending */
};

struct deferred_free *deferred_free_create(uv_loop_t *loop)
{
    struct deferred_free *deferred_free = alloc_zeroed(1, sizeof(*deferred_free));
    uv_timer_init(loop, &deferred_free->timer);
    deferred_free->timer.data = deferred_free;
    return deferred_free;
}

static void on_timer(uv_timer_t *timer);

static void set_timer(struct deferred_free *deferred_free)
{
    uv_timer_start(&deferred_free->timer, on_timer,
                   deferred_free->applications.count ? 1 : TRIM_AFTER_MS, 0);
}

/* By itself, the allocator keeps the memory of the busiest moment. Giving back hundreds of
 * megabytes at once would take as long as freeing them. */
static void on_timer(uv_timer_t *timer)
{
    struct deferred_free *deferred_free = timer->data;
    struct pointers *applications = &deferred_free->applications;
    if (applications->count == 0) {
        alloc_trim();
        return;
    }
    if (!application_free_some(applications->items[0])) {
        application_destroy(applications->items[0]);
        pointers_remove(applications, 0);
    }
    if (++deferred_free->batches % BATCHES_BETWEEN_TRIMS == 0) {
        alloc_trim();
    }
    set_timer(deferred_free);
}

void deferred_free_add(struct deferred_free *deferred_free, struct application *application)
{
    if (application_free_some(application)) {
        pointers_push(&deferred_free->applications, application);
    } else {
        application_destroy(application);
    }
    set_timer(deferred_free);
}

size_t deferred_free_memory(const struct deferred_free *deferred_free)
{
    size_t memory = 0;
    for (size_t i = 0; i < deferred_free->applications.count; i++) {
        memory += application_memory(deferred_free->applications.items[i]);
    }
    return memory;
}

void deferred_free_destroy(struct deferred_free *deferred_free)
{
    for (size_t i = 0; i < deferred_free->applications.count; i++) {
        application_destroy(deferred_free->applications.items[i]);
    }
    pointers_free(&deferred_free->applications);
    uv_close((uv_handle_t *)&deferred_free->timer, handle_free_owner);
}
