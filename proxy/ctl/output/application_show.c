#include "proxy/ctl/output/application_show.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

enum { SECONDS_PER_MINUTE = 60, MOST_GRANTS = 50 };

static const char *describe_wait(struct invocation *run, const json_t *share)
{
    if (!json_is_integer(json_object_get(share, "waiting_seconds"))) {
        return "-";
    }
    int64_t seconds = field_integer(share, "waiting_seconds");
    return arena_format(&run->arena, "%" PRId64 "m%02" PRId64 "s%s", seconds / SECONDS_PER_MINUTE,
                        seconds % SECONDS_PER_MINUTE,
                        field_is_true(share, "stalled") ? ", stalled" : "");
}

static const char *describe_ask(struct invocation *run, const json_t *key)
{
    const char *text = arena_format(&run->arena, "%s of %s MB and %s",
                                    show_count(run, field_integer(key, "wanted"), "container"),
                                    show_field(run, key, "memory_mb"),
                                    show_count(run, field_integer(key, "vcores"), "vcore"));
    if (strcmp(field_string(key, "execution_type"), "opportunistic") == 0) {
        text = show_join(run, text, "opportunistic");
    }
    if (field_string(key, "label")[0] != '\0') {
        text = show_join(run, text, "with the label %s", field_string(key, "label"));
    }
    if (field_integer(key, "host_rows") + field_integer(key, "rack_rows") > 0) {
        text = show_join(run, text, "%s on %s or %s",
                         field_is_true(key, "relax_locality") ? "preferably" : "only",
                         show_count(run, field_integer(key, "host_rows"), "host"),
                         show_count(run, field_integer(key, "rack_rows"), "rack"));
    }
    return text;
}

static void show_sentences(struct invocation *run, const char *lead, const json_t *sentences)
{
    size_t i;
    const json_t *sentence;
    json_array_foreach (sentences, i, sentence) {
        show_line(run, "%s: %s", lead, json_string_value(sentence) ?: "");
    }
}

static void show_key(struct invocation *run, const json_t *key)
{
    putchar('\n');
    show_line(run, "Priority %s, request %s wants %s.", show_field(run, key, "priority"),
              show_field(run, key, "allocation_request_id"), describe_ask(run, key));
    show_line(run, "  Waiting for: %s", field_string(key, "waiting_for"));
    if (field_is_true(key, "steered")) {
        show_line(run, "  The daemon picks its hosts.");
    }
    if (!field_is_true(key, "relax_locality")) {
        show_line(run, "  Reach: %s", field_string(key, "reach"));
    }
    show_sentences(run, "  Hint", json_object_get(key, "hints"));
    if (field_integer(key, "unplaced") > 0) {
        show_line(run, "  Asked of no RM: %s", show_field(run, key, "unplaced"));
    }
    struct table table = show_table(run, "  SUB-CLUSTER,PENDING,FOR LOCALITY,WAITED,WHY");
    size_t i;
    const json_t *share;
    json_array_foreach (json_object_get(key, "shares"), i, share) {
        table_add(&table, "  %s", field_string(share, "subcluster"));
        show_cells(run, &table, share, "pending,for_locality");
        table_add(&table, "%s", describe_wait(run, share));
        show_cells(run, &table, share, "reason");
    }
    table_print(&table, stdout);
}

static void show_grants(struct invocation *run, const json_t *application)
{
    const json_t *grants = json_object_get(application, "grants");
    if (json_array_size(grants) == 0) {
        return;
    }
    struct table table = show_table(run, "CONTAINER,PRIORITY,REQUEST,MET,HOST,RACK,SUB-CLUSTER");
    size_t shown = MIN(json_array_size(grants), MOST_GRANTS);
    for (size_t i = 0; i < shown; i++) {
        show_cells(run, &table, json_array_get(grants, i),
                   "container,priority,allocation_request_id,met,host,rack,subcluster");
    }
    putchar('\n');
    table_print(&table, stdout);
    if (shown < json_array_size(grants)) {
        show_line(run, "Those are the first %zu grants; --json has more.", shown);
    }
}

static void show_links(struct invocation *run, const json_t *application)
{
    struct table table =
        show_table(run, "SUB-CLUSTER,LINK,PENDING,CONTAINERS,HEADROOM MB,LAST ERROR");
    size_t i;
    const json_t *link;
    json_array_foreach (json_object_get(application, "subclusters"), i, link) {
        show_cells(run, &table, link, "id,link,pending,containers,headroom_mb,last_error");
    }
    putchar('\n');
    table_print(&table, stdout);
}

void application_show(struct invocation *run, const json_t *application)
{
    const char *choice = field_string(application, "policy_choice");
    show_line(run, "%s \"%s\", attempt %s, is %s.", field_string(application, "id"),
              field_string(application, "name"), show_field(run, application, "attempt"),
              field_string(application, "state"));
    show_line(run, "User %s, queue %s, policy %s%s%s.", show_field(run, application, "user"),
              show_field(run, application, "queue"), show_field(run, application, "policy"),
              choice[0] != '\0' ? ", by the choice " : "", choice);
    const json_t *keys = json_object_get(application, "keys");
    const char *held = show_count(run, field_integer(application, "containers"), "container");
    if (json_array_size(keys) == 0) {
        show_line(run, "It holds %s. Its AM asks for no more, so it is not waiting for YARN.",
                  held);
    } else {
        show_line(run, "It holds %s, and wants %s more.", held,
                  show_field(run, application, "wanted"));
    }
    const json_t *gang = json_object_get(application, "gang");
    if (json_is_object(gang)) {
        show_line(run, "%s: %s", field_is_true(gang, "soft") ? "Soft gang" : "Gang",
                  field_string(gang, "message"));
    }
    show_sentences(run, "Rejected", json_object_get(application, "rejections"));
    size_t i;
    const json_t *key;
    json_array_foreach (keys, i, key) {
        show_key(run, key);
    }
    if (field_integer(application, "key_count") > (int64_t)json_array_size(keys)) {
        show_line(run, "Those are the first %zu of %s requests.", json_array_size(keys),
                  show_field(run, application, "key_count"));
    }
    show_grants(run, application);
    show_links(run, application);
}
