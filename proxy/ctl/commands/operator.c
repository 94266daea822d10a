/* amrmproxyctl operator list, add and revoke. */
#include "proxy/config/json_loops.h"
#include "proxy/ctl/client/api.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/field.h"
#include "proxy/ctl/output/show.h"

#define OPERATORS_PATH "/v1/operators"

static bool run_list(struct invocation *run)
{
    const json_t *answer = api_fetch(run, OPERATORS_PATH);
    if (answer == NULL || show_if_json(run, answer)) {
        return answer != NULL;
    }
    const json_t *operators = json_object_get(answer, "operators");
    if (json_array_size(operators) == 0) {
        show_line(run, "No operator has a token of their own.");
        return true;
    }
    struct table table = show_table(run, "NAME,SINCE,ADDED BY");
    FOR_EACH_ITEM (i, entry, operators) {
        show_cells(run, &table, entry, "name,since,author");
    }
    table_print(&table, stdout);
    return true;
}

static const json_t *change(struct invocation *run, const char *method)
{
    struct api api;
    const char *path = api_path(run, OPERATORS_PATH "/", run->operand, "");
    return api_open(&api, run) ? api_call(&api, method, path, NULL) : NULL;
}

static bool run_add(struct invocation *run)
{
    const json_t *answer = change(run, "PUT");
    if (answer != NULL && !show_if_json(run, answer)) {
        show_line(run, "%s", field_string(answer, "token"));
        show_note(run, "this token of %s cannot be shown again; name its file with --token-file",
                  field_string(answer, "name"));
    }
    return answer != NULL;
}

static bool run_revoke(struct invocation *run)
{
    const json_t *answer = change(run, "DELETE");
    if (answer != NULL && !show_if_json(run, answer)) {
        show_line(run, "The token of %s is revoked.", run->operand);
    }
    return answer != NULL;
}

const struct command operator_list_command = {
    .name = "operator list",
    .operand = "",
    .summary = "List the operators who have a token of their own.",
    .run = run_list,
};

const struct command operator_add_command = {
    .name = "operator add",
    .operand = "NAME",
    .summary = "Print a new token, whose changes bear this name.",
    .help = "  (umask 077; " PROGRAM " operator add NAME > NAME.token)\n"
            "It needs the admin token. The new token holds on every node that shares the store.\n",
    .run = run_add,
};

const struct command operator_revoke_command = {
    .name = "operator revoke",
    .operand = "NAME",
    .summary = "End an operator's token on every node.",
    .run = run_revoke,
};
