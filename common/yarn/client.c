#include "common/yarn/client.h"

const char *yarn_state_name(enum yarn_state state)
{
    static const char *const names[] = {
        [YARN_NEW] = "NEW",
        [YARN_NEW_SAVING] = "NEW_SAVING",
        [YARN_SUBMITTED] = "SUBMITTED",
        [YARN_ACCEPTED] = "ACCEPTED",
        [YARN_RUNNING] = "RUNNING",
        [YARN_FINISHED] = "FINISHED",
        [YARN_FAILED] = "FAILED",
        [YARN_KILLED] = "KILLED",
    };
    return (unsigned)state <= YARN_KILLED ? names[state] : NULL;
}
