/* Two ways to use libuv's handles. */
#ifndef COMMON_NET_HANDLE_H
#define COMMON_NET_HANDLE_H

#include <stdlib.h>
#include <uv.h>

/* A uv_close_cb for a handle whose `data` is the heap block that holds it. */
static inline void handle_free_owner(uv_handle_t *handle)
{
    free(handle->data);
}

/* For a time that keeps moving away, such as the end of a connection's idleness. Moving a timer at
 * every call is dear, so `callback` runs when the loop's time is `due`, or before. It must check,
 * and set the alarm again. A running timer must have the same callback. */
static inline void alarm_set(uv_timer_t *timer, uv_timer_cb callback, uint64_t due)
{
    /* libuv would run a timer of 0 again and again, before any socket. */
    uint64_t now = uv_now(timer->loop);
    uint64_t delay = due > now ? due - now : 1;
    if (!uv_is_active((uv_handle_t *)timer) || uv_timer_get_due_in(timer) > delay) {
        uv_timer_start(timer, callback, delay, 0);
    }
}

#endif
