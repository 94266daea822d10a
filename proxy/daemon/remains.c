#include "proxy/daemon/remains.h"

#include <malloc.h>

#include "common/base/alloc.h"
#include "common/base/pointers.h"
#include "common/net/handle.h"

enum { TRIM_AFTER_MS = 2000, STRETCHES_BETWEEN_TRIMS = 16 };

struct remains {
    struct pointers applications;
    unsigned stretches;
    uv_timer_t timer; /* for the next stretch, or else until applications have stopped ending */
};

struct remains *remains_create(uv_loop_t *loop)
{
    struct remains *remains = alloc_zeroed(1, sizeof(*remains));
    uv_timer_init(loop, &remains->timer);
    remains->timer.data = remains;
    return remains;
}

static void on_timer(uv_timer_t *timer);

static void set_timer(struct remains *remains)
{
    uv_timer_start(&remains->timer, on_timer, remains->applications.count ? 1 : TRIM_AFTER_MS, 0);
}

/* By itself, the allocator keeps the memory of the busiest moment. Giving back hundreds of
 * megabytes at once would take as long as freeing them. */
static void on_timer(uv_timer_t *timer)
{
    struct remains *remains = timer->data;
    struct pointers *applications = &remains->applications;
    if (applications->count == 0) {
        malloc_trim(0);
        return;
    }
    if (!application_free_some(applications->items[0])) {
        application_destroy(applications->items[0]);
        pointers_remove(applications, 0);
    }
    if (++remains->stretches % STRETCHES_BETWEEN_TRIMS == 0) {
        malloc_trim(0);
    }
    set_timer(remains);
}

void remains_add(struct remains *remains, struct application *application)
{
    if (application_free_some(application)) {
        pointers_push(&remains->applications, application);
    } else {
        application_destroy(application);
    }
    set_timer(remains);
}

size_t remains_memory(const struct remains *remains)
{
    size_t memory = 0;
    for (size_t i = 0; i < remains->applications.count; i++) {
        memory += application_memory(remains->applications.items[i]);
    }
    return memory;
}

void remains_destroy(struct remains *remains)
{
    for (size_t i = 0; i < remains->applications.count; i++) {
        application_destroy(remains->applications.items[i]);
    }
    pointers_free(&remains->applications);
    uv_close((uv_handle_t *)&remains->timer, handle_free_owner);
}
