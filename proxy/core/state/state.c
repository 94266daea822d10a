#include "proxy/core/state/state.h"

struct link *state_link(struct application *application, int subcluster)
{
    if (application->links[subcluster] == NULL) {
        application->links[subcluster] = link_create(&application->dirty, subcluster);
        application->linked |= subcluster_bit(subcluster);
    }
    return application->links[subcluster];
}

uint64_t state_random(struct application *application)
{
    application->random++;
    return hash_of(&application->view->hash_key, &application->random, sizeof(application->random));
}

double state_random_fraction(struct application *application)
{
    return (double)(uint32_t)state_random(application) / ((double)UINT32_MAX + 1);
}

void state_fail_call(struct application *application, const struct step *step, struct link *link,
                     const struct outcome *outcome)
{
    link_fail(link, step, outcome, state_random(application));
}
