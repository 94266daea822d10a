/* amrmproxyctl queues: which queue uses which sub-cluster. */
#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/listing_show.h"
#include "proxy/ctl/output/show.h"

static void add_percent(struct table *table, double part, double whole)
{
    if (whole > 0) {
        table_add(table, "%.0f%%", 100 * part / whole);
    } else {
        table_add(table, "-");
    }
}

/* `cell` is NULL where the queue has nothing. */
static void add_row(struct invocation *run, struct table *table, const json_t *queue,
                    const char *id, const json_t *cell)
{
    const json_t *weight = json_object_get(json_object_get(queue, "weights"), id);
    int64_t used_mb = 0;
    FOR_EACH_ITEM (i, each, json_object_get(queue, "subclusters")) {
        used_mb += field_integer(each, "used_memory_mb");
    }
    show_cells(run, table, queue, "queue,policy");
    table_add(table, "%s", id);
    add_percent(table, json_number_value(weight), weight != NULL);
    add_percent(table, (double)field_integer(cell, "used_memory_mb"), (double)used_mb);
    show_cells(run, table, cell,
               "applications,containers,used_memory_mb,used_vcores,pending_containers,"
               "pending_memory_mb");
}

/* An idle queue takes one row. A busy one also shows where it has a weight and nothing else. */
static void add_queue(struct invocation *run, struct table *table, const json_t *queue)
{
    const json_t *cells = json_object_get(queue, "subclusters");
    if (json_array_size(cells) == 0) {
        add_row(run, table, queue, "-", NULL);
        return;
    }
    json_t *unused = invocation_keep(run, json_copy(json_object_get(queue, "weights")));
    FOR_EACH_ITEM (i, cell, cells) {
        add_row(run, table, queue, field_string(cell, "id"), cell);
        json_object_del(unused, field_string(cell, "id"));
    }
    FOR_EACH_MEMBER (id, weight, unused) {
        if (json_number_value(weight) > 0) {
            add_row(run, table, queue, id, NULL);
        }
    }
}

static bool run_queues(struct invocation *run)
{
    const json_t *answer = api_fetch(run, "/v1/federation/queues");
    if (answer == NULL) {
        return false;
    }
    if (!show_if_json(run, answer)) {
        struct table table =
            show_table(run, "QUEUE,POLICY,SUB-CLUSTER,WEIGHT,OF ITS USE,APPLICATIONS,CONTAINERS,"
                            "USED MB,USED VCORES,PENDING,PENDING MB");
        FOR_EACH_ITEM (i, queue, json_object_get(answer, "queues")) {
            add_queue(run, &table, queue);
        }
        table_print(&table, stdout);
    }
    return listing_is_whole(run, answer);
}

const struct command queues_command = {
    .name = "queues",
    .operand = "",
    .summary = "Show each queue's use and pending demand by sub-cluster, beside its weights.",
    .run = run_queues,
};
