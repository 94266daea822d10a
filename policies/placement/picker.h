/* Chooses hosts for containers, so that strict asks for them keep every rule at once. One picker
 * serves all the keys of an application in turn, and counts each pick against the rules and against
 * the host's room. It lives in an arena. */
#ifndef POLICIES_PLACEMENT_PICKER_H
#define POLICIES_PLACEMENT_PICKER_H

#include "policies/placement/picker_input.h"

struct picker_answer {
    pick_array picks; /* one for each host, and at most `containers` in all */
    /* Why some have no pick, or only on a host without room, as a sentence; else NULL. */
    const char *obstacle;
    /* It needs new picks, but has only its earlier ones, failed or not. A picker puts questions
     * off once it has done as much work as one turn of the loop can bear. */
    bool put_off;
};

struct picker *picker_create(struct arena *arena, const struct picker_setting *setting);
struct picker_answer picker_pick(struct picker *picker, const struct picker_question *question);

#endif
