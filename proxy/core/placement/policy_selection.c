#include "proxy/core/placement/policy_selection.h"

#include <string.h>
#include <strings.h>

#include "common/base/alloc.h"
#include "common/codec/codec.h"

#define CHOICE_TAG "amrmproxy:policy="

/* Tags come in no fixed order, so of several the first in the alphabet counts. */
static const char *read_tag(const struct application *application, struct arena *arena)
{
    struct report report = {0};
    codec_decode_report(arena, application->attempt.report, &report);
    const char *first = NULL;
    for (size_t i = 0; i < report.tags.count; i++) {
        const char *tag = report.tags.items[i];
        if (strncasecmp(tag, CHOICE_TAG, strlen(CHOICE_TAG)) == 0 &&
            (first == NULL || strcasecmp(tag, first) < 0)) {
            first = tag;
        }
    }
    return first ? first + strlen(CHOICE_TAG) : NULL;
}

const struct policy *policy_selection_policy(const struct application *application,
                                             const struct queues *queues)
{
    const char *queue = application->attempt.queue;
    const struct policy *chosen = queues_find_choice(queues, queue, application->tagged_choice);
    return chosen ? chosen : queues_find(queues, queue);
}

const struct policy *policy_selection_follow(struct application *application,
                                             const struct step *step)
{
    const char *queue = application->attempt.queue;
    const char *name = read_tag(application, step->arena);
    bool offered = queues_find_choice(step->view->queues, queue, name) != NULL;
    bool for_am = name != NULL && (application->tagged_choice == NULL ||
                                   offered != (application->policy_choice != NULL));
    if (for_am && offered) {
        step_log(step, LOG_LEVEL_INFO, "policy_chosen", "\"%s\" of queue %s", name, queue);
    } else if (for_am) {
        step_log(step, LOG_LEVEL_WARNING, "policy_choice_unknown",
                 "queue %s offers no choice \"%s\", so its own policy holds", queue, name);
    }
    alloc_set_string(&application->tagged_choice, name);
    application->policy_choice = offered ? application->tagged_choice : NULL;
    return policy_selection_policy(application, step->view->queues);
}
