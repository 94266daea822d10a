#include "proxy/ctl/output/listing_show.h"

#include "proxy/config/json_loops.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

void listing_show_nodes(struct invocation *run, const json_t *answer)
{
    struct table table = show_table(
        run, "HOST,RACK,SUB-CLUSTER,TIER,STATE,LABEL,USED MB,USED VCORES,CONTAINERS,EMPTY,DRAIN");
    FOR_EACH_ITEM (i, node, json_object_get(answer, "nodes")) {
        show_cells(run, &table, node, "host,rack,subcluster,tier,state,label");
        table_add(&table, "%s/%s", show_field(run, node, "used_memory_mb"),
                  show_field(run, node, "memory_mb"));
        table_add(&table, "%s/%s", show_field(run, node, "used_vcores"),
                  show_field(run, node, "vcores"));
        show_cells(run, &table, node, "containers,empty");
        table_add(&table, "%s", show_drain(run, json_object_get(node, "drain")));
    }
    table_print(&table, stdout);
}

bool listing_has_all_nodes(struct invocation *run, const json_t *answer)
{
    const json_t *unlisted = json_object_get(answer, "unlisted");
    return json_array_size(unlisted) == 0 ||
           error_set(&run->error, "no listing came from %s, so the hosts there are left out",
                     show_strings(run, unlisted, ", "));
}

void listing_show_host_drains(struct invocation *run, const json_t *answer)
{
    FOR_EACH_ITEM (i, drain, json_object_get(answer, "drains")) {
        show_line(run, "%s is drained %s", field_string(drain, "pattern"), show_drain(run, drain));
    }
}

void listing_show_jobs(struct invocation *run, const json_t *answer)
{
    const json_t *jobs = json_object_get(answer, "applications");
    struct table table =
        show_table(run, "ID,USER,QUEUE,STATE,HOME,AM HOST,CONTAINERS,USED MB,NAME");
    FOR_EACH_ITEM (i, job, jobs) {
        const char *spread = "";
        FOR_EACH_ITEM (j, part, json_object_get(job, "subclusters")) {
            spread = show_join(run, spread, "%s %s", field_string(part, "id"),
                               show_field(run, part, "containers"));
        }
        show_cells(run, &table, job, "id,user,queue");
        table_add(&table, "%s",
                  field_is_true(job, "orphaned") ? "ORPHANED" : show_field(run, job, "state"));
        show_cells(run, &table, job, "home,am_host");
        table_add(&table, "%s", spread);
        show_cells(run, &table, job, "used_memory_mb,name");
    }
    if (json_array_size(jobs) > 0) {
        table_print(&table, stdout);
    }
    if (field_integer(answer, "total") > (int64_t)json_array_size(jobs)) {
        show_line(run, "Those are the largest %zu of %s.", json_array_size(jobs),
                  show_count(run, field_integer(answer, "total"), "application"));
    }
}

bool listing_is_whole(struct invocation *run, const json_t *answer)
{
    const json_t *unanswered = json_object_get(answer, "unanswered");
    const char *ids = "";
    FOR_EACH_ITEM (i, fault, unanswered) {
        show_note(run, "%s: %s", field_string(fault, "subcluster"), field_string(fault, "error"));
        ids = show_join(run, ids, "%s", field_string(fault, "subcluster"));
    }
    return ids[0] == '\0' || error_set(&run->error, "the answer is partial, because of %s", ids);
}
