/* amrmproxyctl split: shows how a policy splits asks, with no daemon. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/config/text_file.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/formats/split_case.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

enum { MAX_INPUT_SIZE = 128 * MIB };

/* `rows` is NULL if the case was not split, and `error` then says why. */
typedef void answer_printer(struct split_case *question, const struct split_row *rows,
                            const struct error *error);

static void print_json(struct split_case *question, const struct split_row *rows,
                       const struct error *error)
{
    json_t *pieces = json_array();
    for (size_t i = 0; rows != NULL && i < question->asks.count; i++) {
        FOR_EACH_SUBCLUSTER (s, rows[i].to) {
            int containers = split_count(&rows[i], &question->asks.items[i], s);
            json_array_append_new(pieces, json_pack("{s:s, s:I, s:i}", "subcluster",
                                                    question->names.names[s], "ask", (json_int_t)i,
                                                    "containers", containers));
        }
    }
    json_t *message = rows ? json_null() : json_text(error->message);
    json_t *answer =
        json_pack("{s:s?, s:o, s:o}", "name", question->name, "error", message, "split", pieces);
    json_dumpf(answer, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(answer);
}

static void add_ask(struct table *table, const struct ask *ask, const struct split_row *row,
                    subcluster_set members)
{
    table_add(table, "%" PRId32, ask->priority);
    table_add(table, "%" PRId64, ask->allocation_request_id);
    table_add(table, "%s%s%s", ask->resource_name, ask->relax_locality ? "" : " (strict)",
              ask->execution_type == EXECUTION_OPPORTUNISTIC ? " (opportunistic)" : "");
    table_add(table, "%" PRId32, ask->containers);
    FOR_EACH_SUBCLUSTER (s, members) {
        if (subcluster_in(s, row->to)) {
            table_add(table, "%" PRId32, split_count(row, ask, s));
        } else {
            table_add(table, "-");
        }
    }
}

static void print_table(struct split_case *question, const struct split_row *rows,
                        const struct error *error)
{
    static const char *const headings[] = {"PRIORITY", "REQUEST", "RESOURCE", "ASKED"};
    struct arena *arena = &question->arena;
    const char *title = question->name ? table_printable(arena, question->name) : "case";
    if (rows == NULL) {
        fflush(stdout);
        fprintf(stderr, "%s: %s\n", title, table_printable(arena, error->message));
        return;
    }
    struct table table = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        table_add(&table, "%s", headings[i]);
    }
    FOR_EACH_SUBCLUSTER (s, question->members) {
        table_add(&table, "%s", question->names.names[s]);
    }
    table.columns = table.cells.count;
    for (size_t i = 0; i < question->asks.count; i++) {
        add_ask(&table, &question->asks.items[i], &rows[i], question->members);
    }
    printf("%s: %s\n", title, policy_name(question->policy.kind));
    table_print(&table, stdout);
    putchar('\n');
}

/* Answers the case at the start of the document's text, and moves the text past it. Returns whether
 * the case was well formed. */
static bool answer_case(struct document *document, const char *end, answer_printer *print)
{
    struct split_case question = {0};
    const struct split_row *rows = NULL;
    size_t used = 0;
    bool well_formed = document_parse(document, (size_t)(end - document->text), &used) &&
                       split_case_read(document, &question);
    if (well_formed) {
        rows = split_asks(&question.arena, &question.view, question.asks.items, question.asks.count,
                          document->error);
    }
    print(&question, rows, document->error);
    split_case_free(&question);

    /* After broken JSON, the next case is taken to be the next line that starts with a brace. */
    const char *next = document->root ? document->text + used : strstr(document->text, "\n{");
    next = next ? next + strspn(next, " \t\n") : end;
    document->first_line += text_file_count_lines(document->text, next);
    document->text = next;
    json_decref(document->root);
    return well_formed;
}

static bool run_split(struct invocation *run)
{
    answer_printer *print = run->flags[FLAG_JSON] ? print_json : print_table;
    const char *origin;
    char *text = invocation_input(run, MAX_INPUT_SIZE, &origin);
    if (text == NULL) {
        return false;
    }
    struct error error;
    document_blank_comments(text);
    const char *start = text + strspn(text, " \t\n");
    const char *end = start + strlen(start);
    struct document document = {
        .origin = origin,
        .text = start,
        .first_line = 1 + text_file_count_lines(text, start),
        .error = &error,
    };
    bool all_well_formed = true;
    while (document.text < end) {
        all_well_formed &= answer_case(&document, end, print);
    }
    free(text);
    return all_well_formed;
}

const struct command split_command = {
    .name = "split",
    .operand = "[FILE]",
    .summary = "Show how a policy splits asks over sub-clusters. Needs no daemon.",
    .help =
        "Reads cases from FILE or standard input, each a JSON object such as\n"
        "  {\"subclusters\": [{\"id\": \"a\", \"weight\": 3}, {\"id\": \"b\", \"weight\": 1}],\n"
        "   \"asks\": [{\"resource_name\": \"*\", \"containers\": 8}]}\n"
        "docs/policies.md lists every field. The exit status is 1 if a case is malformed.\n"
        "With --json, each case is answered with one line of JSON.\n",
    .run = run_split,
};
