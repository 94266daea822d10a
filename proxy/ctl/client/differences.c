#include "proxy/ctl/client/differences.h"

#include <jansson.h>
#include <string.h>

#include "policies/subclusters.h"
#include "proxy/config/json_loops.h"

#define ASK_AGAIN "Check again when those RMs answer."

enum { MOST_QUEUES_NAMED = 10 };

static const char *join(struct arena *arena, const char *list, const char *separator,
                        const char *item)
{
    return list[0] != '\0' ? arena_format(arena, "%s%s%s", list, separator, item) : item;
}

static const char *names_of(struct arena *arena, const struct scheduler_facts *facts,
                            subcluster_set set)
{
    const char *names = "";
    FOR_EACH_SUBCLUSTER (i, set) {
        names = join(arena, names, ", ", facts[i].subcluster);
    }
    return names;
}

/* `sets` is an object whose members are sets of the facts' indexes. */
static void add_to_set(json_t *sets, const char *name, size_t index)
{
    subcluster_set set = (subcluster_set)json_integer_value(json_object_get(sets, name));
    json_object_set_new_nocheck(sets, name,
                                json_integer((json_int_t)(set | subcluster_bit((int)index))));
}

struct difference differences_in_queues(struct arena *arena, const struct scheduler_facts *facts,
                                        size_t count)
{
    json_t *places = json_object();
    subcluster_set known = 0;
    subcluster_set unknown = 0;
    for (size_t i = 0; i < count; i++) {
        *(facts[i].queues != NULL ? &known : &unknown) |= subcluster_bit((int)i);
        for (size_t j = 0; facts[i].queues != NULL && j < facts[i].queues->leaves.count; j++) {
            add_to_set(places, facts[i].queues->leaves.items[j].path, i);
        }
    }
    const char *missing = "";
    size_t uneven = 0;
    FOR_EACH_MEMBER (queue, set, places) {
        subcluster_set lacking = known & ~(subcluster_set)json_integer_value(set);
        if (lacking != 0 && ++uneven <= MOST_QUEUES_NAMED) {
            missing = join(
                arena, missing, "; ",
                arena_format(arena, "%s is missing in %s", queue, names_of(arena, facts, lacking)));
        }
    }
    json_decref(places);
    if (uneven > MOST_QUEUES_NAMED) {
        missing =
            arena_format(arena, "%s; and so are %zu more", missing, uneven - MOST_QUEUES_NAMED);
    }
    if (uneven > 0) {
        return (struct difference){
            true, missing,
            "A job gets no container where its queue is missing. Unless the RM "
            "creates it on demand, add it there, or give that sub-cluster the weight 0."};
    }
    if (unknown != 0) {
        return (struct difference){
            false,
            arena_format(arena, "the queues of %s are not known", names_of(arena, facts, unknown)),
            ASK_AGAIN};
    }
    return (struct difference){false, "every sub-cluster has the same leaf queues", NULL};
}

/* Names each of the `values`, which may be NULL, with the sub-clusters that have it. */
static struct difference compare(struct arena *arena, const struct scheduler_facts *facts,
                                 const char **values, size_t count, const char *if_different,
                                 const char *if_unknown)
{
    json_t *groups = json_object();
    subcluster_set unknown = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] != NULL) {
            add_to_set(groups, values[i], i);
        } else {
            unknown |= subcluster_bit((int)i);
        }
    }
    const char *message = "";
    FOR_EACH_MEMBER (value, set, groups) {
        const char *names = names_of(arena, facts, (subcluster_set)json_integer_value(set));
        message = join(arena, message, "; ", arena_format(arena, "%s: %s", names, value));
    }
    if (unknown != 0) {
        message = join(arena, message, "; ",
                       arena_format(arena, "%s: not known", names_of(arena, facts, unknown)));
    }
    bool differ = json_object_size(groups) > 1;
    json_decref(groups);
    return (struct difference){differ, message,
                               differ         ? if_different
                               : unknown != 0 ? if_unknown
                                              : NULL};
}

struct difference differences_in_maxima(struct arena *arena, const struct scheduler_facts *facts,
                                        size_t count)
{
    const char **values = arena_alloc(arena, count, sizeof(*values));
    for (size_t i = 0; i < count; i++) {
        /* Equal maxima may list their types in another order, or in other units. */
        size_t first = 0;
        while (facts[i].maximum != NULL &&
               !(facts[first].maximum != NULL &&
                 resource_equal(facts[first].maximum, facts[i].maximum))) {
            first++;
        }
        values[i] = facts[i].maximum != NULL ? resource_text(arena, facts[first].maximum) : NULL;
    }
    return compare(
        arena, facts, values, count,
        "A job asks for no more than its home's maximum, and gets a container only where "
        "that fits. Match yarn.scheduler.maximum-allocation-mb, -vcores and the resource "
        "types. An RM's largest node caps its maximum too.",
        ASK_AGAIN);
}

struct difference differences_in_calculators(struct arena *arena,
                                             const struct scheduler_facts *facts, size_t count)
{
    const char **values = arena_alloc(arena, count, sizeof(*values));
    for (size_t i = 0; i < count; i++) {
        values[i] =
            facts[i].schedules_by ? arena_format(arena, "by %s", facts[i].schedules_by) : NULL;
    }
    return compare(arena, facts, values, count,
                   "An RM that schedules by memory alone hands out more cores than its nodes have. "
                   "Match yarn.scheduler.capacity.resource-calculator.",
                   "An RM tells this only to an AM. Check again while a job of this node uses "
                   "those sub-clusters.");
}
