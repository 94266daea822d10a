/* The allocate calls between the daemon and one RM, home or secondary. */
#ifndef PROXY_CORE_EXCHANGE_H
#define PROXY_CORE_EXCHANGE_H

#include "proxy/core/state.h"

/* What a failed allocate means for the link, where the exchange cannot mend it by itself. */
enum exchange_fault {
    EXCHANGE_FINE,
    EXCHANGE_UNREGISTERED, /* the RM has restarted */
    EXCHANGE_RESET,        /* a registration that we had given up on has reached it after all */
    EXCHANGE_DENIED,       /* it does not know the attempt or its token */
};

/* How any call of the scheduler port has ended, in those terms. */
enum exchange_fault exchange_fault_of(const struct outcome *outcome);

/* Retries the unanswered call, or makes the next if one is due. The link must be free to call. */
void exchange_call(struct application *application, const struct turn *turn, struct link *link,
                   const struct token *token);

enum exchange_fault exchange_take_reply(struct application *application, const struct turn *turn,
                                        struct link *link, const struct outcome *outcome);

/* Starts over after a registration: the response id is 0, and the RM is told everything. */
void exchange_begin(struct application *application, struct link *link);

/* The same for an RM that still holds a last reply, which we may have missed. */
void exchange_begin_after_reset(struct application *application, struct link *link);

/* Starts over without knowing the RM's response id, or what it has been told. */
void exchange_resynchronise(struct application *application, struct link *link);

/* The RM has lost the application, or the attempt: it holds nothing that it was told. */
void exchange_forget(struct application *application, struct link *link);

#endif
