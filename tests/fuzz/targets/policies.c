/* One text, read as each thing that states a policy: the daemon's policy file, any file that
 * amrmproxyctl imports, a question to `amrmproxyctl split`, and placement tags, one on a line. */
#include <stdlib.h>
#include <string.h>

#include "policies/constraints/statements.h"
#include "proxy/config/document.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/config/text_file.h"
#include "proxy/ctl/formats/policy_input.h"
#include "proxy/ctl/formats/split_case.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/fuzz.h"

static void read_as_document(struct arena *arena, struct bytes input, struct policy_scope scope)
{
    struct error error = {0};
    struct policy_file file;
    bool accepted = policy_file_read(input, "input", scope, &file, &error);
    fuzz_verdict(accepted, &error);
    if (!accepted) {
        return;
    }
    /* The plain spelling is what gets stored, so it must read as itself. */
    struct policy_file again;
    FUZZ_ASSERT(policy_file_of_queues(file.queues_json, file.tiers_json, scope, &again, &error));
    FUZZ_ASSERT(json_equal(again.queues_json, file.queues_json));
    policy_file_free(&again);

    /* An edit in place must leave a file that can be read. */
    char *text = text_file_copy(input, "input", POLICY_FILE_MAX_SIZE, &error);
    struct bytes edited = bytes_of_string(document_splice(arena, text, "queues", file.queues_json));
    FUZZ_ASSERT(policy_file_read(edited, "edited", scope, &again, &error));
    policy_file_free(&again);
    free(text);
    policy_file_free(&file);
}

static void read_as_import(struct bytes input)
{
    files_add("input", input);
    struct invocation run = {.operand = "input"};
    struct policy_input imported;
    fuzz_verdict(policy_input_read(&run, &imported), &run.error);
    invocation_free(&run);
}

static void read_as_split_case(struct arena *arena, struct bytes input)
{
    struct error error = {0};
    struct document document = {
        .origin = "input", .text = fuzz_text(arena, input), .first_line = 1, .error = &error};
    size_t used;
    if (!document_parse(&document, strlen(document.text), &used)) {
        return;
    }
    struct split_case question = {0};
    bool accepted = split_case_read(&document, &question);
    fuzz_verdict(accepted, &error);
    if (accepted) {
        split_asks(arena, &question.view, question.asks.items, question.asks.count, &error);
    }
    split_case_free(&question);
    json_decref(document.root);
}

static void read_as_tags(struct arena *arena, struct bytes input, struct policy_scope scope)
{
    static const char tiers[] =
        "{\"tiers\": [{\"name\": \"fixed\", \"hosts\": [\"h*\"]}], \"queues\": {}}";
    struct error error = {0};
    struct policy_file file;
    policy_file_read(bytes_of_string(tiers), "tiers", scope, &file, &error);
    struct queues *queues = policy_file_take_queues(&file);
    FUZZ_ASSERT(queues != NULL);
    struct scheduling_request request = {0};
    while (input.size > 0) {
        *ARRAY_PUSH(arena, request.tags) = fuzz_text(arena, fuzz_take(&input, "\n"));
    }
    const struct tiers *known = queues_tiers(queues);
    fuzz_verdict(statements_read_tags(request.tags, known, &(struct placement){0}, &error), &error);
    error = (struct error){0};
    fuzz_verdict(tags_read(arena, request.tags, &request, known, &(struct statement){0}, &error),
                 &error);
    queues_destroy(queues);
}

void fuzz_policies(struct arena *arena, struct bytes input)
{
    struct subcluster_names names = {0};
    struct policy_scope scope = {.names = &names};
    struct error error;
    for (int s = 0; s < 3; s++) {
        scope.known |=
            subcluster_bit(subcluster_number(&names, arena_format(arena, "sc%d", s), &error));
    }
    read_as_document(arena, input, scope);
    read_as_import(input);
    read_as_split_case(arena, input);
    read_as_tags(arena, input, scope);
    subcluster_names_free(&names);
}
