#include "proxy/ctl/output/policy_show.h"

#include <inttypes.h>
#include <string.h>

#include "policies/split/policy.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

/* Such as "sc0=0.5, sc1=0.5". */
static const char *pairs_of(struct invocation *run, json_t *numbers)
{
    const char *list = "";
    FOR_EACH_MEMBER (id, number, numbers) {
        list = show_join(run, list, "%s=%s", id, show_field(run, numbers, id));
    }
    return list;
}

/* Such as "{packing=pack, gang={size=16}}". */
static const char *value_text(struct invocation *run, json_t *value)
{
    const char *list = "";
    if (json_is_object(value)) {
        FOR_EACH_MEMBER (key, member, value) {
            list = show_join(run, list, "%s=%s", key, value_text(run, member));
        }
        return arena_format(&run->arena, "{%s}", list);
    }
    if (json_is_object(json_array_get(value, 0))) {
        FOR_EACH_ITEM (i, item, value) {
            list = show_join(run, list, "%s", value_text(run, item));
        }
        return arena_format(&run->arena, "[%s]", list);
    }
    return json_is_array(value) ? show_strings(run, value, ",") : show_value(run, value);
}

/* All of a policy but its weights, its alpha and its name. */
static const char *other_keys(struct invocation *run, json_t *policy)
{
    const char *list = "";
    FOR_EACH_MEMBER (key, value, policy) {
        if (strcmp(key, "policy") != 0 && strcmp(key, "weights") != 0 &&
            strcmp(key, "alpha") != 0 && strcmp(key, "choices") != 0) {
            list = show_join(run, list, "%s=%s", key, value_text(run, value));
        }
    }
    return list[0] != '\0' ? list : "-";
}

static void add_policy(struct invocation *run, struct table *table, const char *label,
                       json_t *policy)
{
    const char *name = field_string(policy, "policy");
    json_t *weights = json_object_get(policy, "weights");
    table_add(table, "%s", label);
    table_add(table, "%s", name[0] != '\0' ? name : policy_name(policy_default().kind));
    table_add(table, "%s", weights ? pairs_of(run, weights) : "-");
    table_add(table, "%g", json_number_value(json_object_get(policy, "alpha")));
    table_add(table, "%s", other_keys(run, policy));
    FOR_EACH_MEMBER (choice, chosen, json_object_get(policy, "choices")) {
        add_policy(run, table, arena_format(&run->arena, "%s, choice %s", label, choice), chosen);
    }
}

static struct table policy_table(struct invocation *run)
{
    return show_table(run, "QUEUE,POLICY,WEIGHTS,ALPHA,OTHER");
}

void policy_show_queues(struct invocation *run, json_t *queues)
{
    if (json_object_size(queues) == 0) {
        show_line(run, "No queue has a policy of its own.");
        return;
    }
    struct table table = policy_table(run);
    FOR_EACH_MEMBER (queue, policy, queues) {
        add_policy(run, &table, queue, policy);
    }
    table_print(&table, stdout);
}

static void add_tiers(struct invocation *run, struct table *table, const char *mark,
                      const json_t *tiers)
{
    FOR_EACH_ITEM (i, tier, tiers) {
        table_add(table, "%s%s", mark, field_string(tier, "name"));
        table_add(table, "%s", show_strings(run, json_object_get(tier, "hosts"), ", "));
        table_add(table, "%s", show_strings(run, json_object_get(tier, "subclusters"), ", "));
        table_add(table, "%s", json_is_true(json_object_get(tier, "elastic")) ? "yes" : "no");
    }
}

static struct table tier_table(struct invocation *run)
{
    return show_table(run, "TIER,HOSTS,SUB-CLUSTERS,ELASTIC");
}

void policy_show_tiers(struct invocation *run, const json_t *tiers)
{
    if (json_array_size(tiers) > 0) {
        struct table table = tier_table(run);
        add_tiers(run, &table, "", tiers);
        putchar('\n');
        table_print(&table, stdout);
    }
}

void policy_show_tier_changes(struct invocation *run, const json_t *before, const json_t *after)
{
    if (!policy_file_same_tiers(before, after)) {
        struct table table = tier_table(run);
        add_tiers(run, &table, "- ", before);
        add_tiers(run, &table, "+ ", after);
        table_print(&table, stdout);
    }
}

static struct table router_table(struct invocation *run)
{
    return show_table(run, "QUEUE,ROUTER POLICY,ROUTER WEIGHTS");
}

static void add_routing(struct invocation *run, struct table *table, const char *mark,
                        const char *queue, json_t *routing)
{
    json_t *weights = json_object_get(routing, "weights");
    table_add(table, "%s%s", mark, queue);
    table_add(table, "%s", field_string(routing, "policy"));
    table_add(table, "%s", json_is_object(weights) ? pairs_of(run, weights) : "-");
}

void policy_show_router(struct invocation *run, json_t *router)
{
    if (router == NULL) {
        return;
    }
    struct table table = router_table(run);
    FOR_EACH_MEMBER (queue, routing, router) {
        add_routing(run, &table, "", queue, routing);
    }
    putchar('\n');
    table_print(&table, stdout);
}

static json_t *routing_in(json_t *router, const char *queue)
{
    return json_object_get(router, queue) ?: json_object_get(router, "*");
}

/* An object with a key for each queue that the Router treats otherwise. */
static json_t *rerouted_queues(struct invocation *run, json_t *before, json_t *after)
{
    json_t *all = invocation_keep(run, before && after ? json_copy(before) : NULL);
    json_t *rerouted = invocation_keep(run, json_object());
    json_object_update(all, after);
    FOR_EACH_MEMBER (queue, routing, all) {
        if (!json_equal(routing_in(before, queue), routing_in(after, queue))) {
            json_object_set(rerouted, queue, routing);
        }
    }
    return rerouted;
}

void policy_show_router_changes(struct invocation *run, json_t *before, json_t *after)
{
    json_t *rerouted = rerouted_queues(run, before, after);
    struct table table = router_table(run);
    FOR_EACH_MEMBER (queue, routing, rerouted) {
        add_routing(run, &table, "- ", queue, routing_in(before, queue));
        add_routing(run, &table, "+ ", queue, routing_in(after, queue));
    }
    if (json_object_size(rerouted) > 0) {
        table_print(&table, stdout);
    }
    if (json_object_get(rerouted, "*") && json_object_size(after) > json_object_size(rerouted)) {
        show_line(run,
                  "The Router has a record of their own for other queues, which do not follow *.");
    }
}

/* An object with a key for each queue that differs. */
static json_t *changed_queues(struct invocation *run, json_t *before, json_t *after)
{
    json_t *changed = invocation_keep(run, json_object());
    json_object_update(changed, before);
    json_object_update(changed, after);
    FOR_EACH_MEMBER (queue, policy, before) {
        if (json_equal(policy, json_object_get(after, queue))) {
            json_object_del(changed, queue);
        }
    }
    return changed;
}

const char *policy_show_changed(struct invocation *run, const json_t *before, const json_t *after)
{
    enum { MAX_NAMED = 5 };
    json_t *changed =
        changed_queues(run, json_object_get(before, "queues"), json_object_get(after, "queues"));
    size_t count = json_object_size(changed);
    bool same_tiers =
        policy_file_same_tiers(json_object_get(before, "tiers"), json_object_get(after, "tiers"));
    const char *list = same_tiers ? "" : "the tiers";
    if (json_object_size(rerouted_queues(run, json_object_get(before, "router"),
                                         json_object_get(after, "router"))) > 0) {
        list = show_join(run, list, "the Router");
    }
    if ((count == 0 && list[0] == '\0') || count > MAX_NAMED) {
        return show_join(run, list, "%s", show_count(run, (int64_t)count, "queue"));
    }
    FOR_EACH_MEMBER (queue, policy, changed) {
        list = show_join(run, list, "%s", queue);
    }
    return list;
}

void policy_show_changes(struct invocation *run, json_t *before, json_t *after)
{
    json_t *changed = changed_queues(run, before, after);
    struct table table = policy_table(run);
    FOR_EACH_MEMBER (queue, policy, changed) {
        if (json_object_get(before, queue)) {
            add_policy(run, &table, arena_format(&run->arena, "- %s", queue),
                       json_object_get(before, queue));
        }
        if (json_object_get(after, queue)) {
            add_policy(run, &table, arena_format(&run->arena, "+ %s", queue), policy);
        }
    }
    if (json_object_size(changed) > 0) {
        table_print(&table, stdout);
    }
}

static void add_moves(struct invocation *run, struct table *table, const json_t *application)
{
    FOR_EACH_ITEM (i, share, json_object_get(application, "subclusters")) {
        int64_t change = field_integer(share, "pending_after") - field_integer(share, "pending");
        if (change != 0) {
            show_cells(run, table, application, "id,queue");
            show_cells(run, table, share, "id,pending,pending_after");
            table_add(table, "%+" PRId64, change);
        }
    }
}

void policy_show_preview(struct invocation *run, const json_t *preview)
{
    struct table splits = show_table(run, "QUEUE,100 PLAIN CONTAINERS WOULD GO TO");
    FOR_EACH_MEMBER (queue, split, json_object_get(preview, "queues")) {
        table_add(&splits, "%s", queue);
        table_add(&splits, "%s", pairs_of(run, split));
    }
    table_print(&splits, stdout);
    putchar('\n');

    struct table moves = show_table(run, "APPLICATION,QUEUE,SUB-CLUSTER,PENDING,AFTER,CHANGE");
    int picked_anew = 0;
    FOR_EACH_ITEM (i, application, json_object_get(preview, "applications")) {
        if (json_is_true(json_object_get(application, "picked_anew"))) {
            picked_anew++;
        } else {
            add_moves(run, &moves, application);
        }
    }
    if (moves.cells.count > moves.columns) {
        table_print(&moves, stdout);
    } else if (picked_anew == 0) {
        show_line(run, "No pending ask of this node's jobs would move.");
    }
    if (picked_anew > 0) {
        show_line(run, "Hosts would be picked anew for %d of this node's jobs.", picked_anew);
    }
}
