/* The allocate calls between the daemon and one RM, home or secondary. */
#ifndef PROXY_CORE_RM_RM_ALLOCATE_H
#define PROXY_CORE_RM_RM_ALLOCATE_H

#include "proxy/core/state/state.h"

/* What a failed allocate means for the link, where this module cannot mend it by itself. */
enum rm_allocate_fault {
    RM_ALLOCATE_HANDLED,      /* a reply, a refusal, or a failure that is retried */
    RM_ALLOCATE_UNREGISTERED, /* the RM has restarted */
    RM_ALLOCATE_RESET,        /* a registration that we had given up on has reached it after all */
    RM_ALLOCATE_DENIED,       /* it does not know the attempt or its token */
};

/* How any call of the scheduler port has ended, in those terms. */
enum rm_allocate_fault rm_allocate_fault_of(const struct outcome *outcome);

/* Retries the unanswered call, or makes the next if one is due. The link must be free to call. */
void rm_allocate_call(struct application *application, const struct step *step, struct link *link,
                      const struct token *token);

enum rm_allocate_fault rm_allocate_take_reply(struct application *application,
                                              const struct step *step, struct link *link,
                                              const struct outcome *outcome);

/* Starts over after a registration: the response id is 0, and the RM is told everything. */
void rm_allocate_begin(struct application *application, struct link *link);

/* The same for an unmanaged AM, whose RM may still hold a reply that was missed. */
void rm_allocate_begin_at_uam(struct application *application, struct link *link);

/* The RM's response id is 0, and it holds no reply that was missed. */
void rm_allocate_reset_id(struct link *link);

/* True if no call is unanswered, and the response id is known. */
bool rm_allocate_is_at_rest(const struct link *link);

/* Another daemon may have been calling the RM. A registration is to follow. */
void rm_allocate_take_over(struct application *application, struct link *link);

/* Starts over without knowing the RM's response id, or what it has been told. */
void rm_allocate_resynchronise(struct application *application, struct link *link);

/* The RM has lost the application, or the attempt: it holds nothing that it was told. */
void rm_allocate_forget(struct application *application, struct link *link);

#endif
