/* amrmproxyctl, the operator's tool: reads the command line, and runs the subcommand. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/ctl/commands/command.h"
#include "proxy/ctl/output/show.h"

/* Every command takes FLAG_CONFIG and those that follow it. */
#define COMMON_FLAGS (TAKES(FLAG_COUNT) - TAKES(FLAG_CONFIG))

static const struct command *const commands[] = {
    &status_command,         &subclusters_command,     &nodes_command,
    &queues_command,         &applications_command,    &explain_command,
    &drain_command,          &undrain_command,         &policy_get_command,
    &policy_set_command,     &policy_import_command,   &policy_convert_command,
    &policy_history_command, &policy_rollback_command, &operator_list_command,
    &operator_add_command,   &operator_revoke_command, &doctor_command,
    &redirect_rules_command, &redirect_jobs_command,   &split_command,
};

static const struct {
    const char *name;
    const char *value; /* NULL if it takes none */
    const char *help;
} flags[FLAG_COUNT] = {
    [FLAG_QUEUE] = {"queue", "QUEUE",
                    "The queue to pick, or that of a policy that names none (*)."},
    [FLAG_POLICY] = {"policy", "NAME", "locality-multicast, fill, broadcast, home or reject."},
    [FLAG_WEIGHTS] = {"weights", "LIST", "All weights, such as sc0=0.5,sc1=0.5."},
    [FLAG_ROUTER_WEIGHTS] = {"router-weights", "LIST",
                             "Where the Router starts new jobs; '*' to follow that queue."},
    [FLAG_ROUTER_VERSION] = {"router-version", "X.Y",
                             "The Router's Hadoop, if the store does not show it."},
    [FLAG_ORDER] = {"order", "LIST", "The sub-clusters to fill, such as sc1,sc0."},
    [FLAG_ALPHA] = {"alpha", "NUMBER", "From 0 (by weights) to 1 (by headroom)."},
    [FLAG_START_AT_REGISTER] = {"start-at-register", "BOOL", "true or false."},
    [FLAG_SMALL_JOB_CONTAINERS] = {"small-job-containers", "N",
                                   "Keep a job of up to N containers in one sub-cluster."},
    [FLAG_REMOVE] = {"remove", NULL, "Let the queue follow its parent again."},
    [FLAG_COMMENT] = {"comment", "TEXT", "A note for the history."},
    [FLAG_IF_VERSION] = {"if-version", "N", "Change nothing unless this is the present version."},
    [FLAG_DRY_RUN] = {"dry-run", NULL, "Only show how pending asks would move."},
    [FLAG_EMPTY] = {"empty", NULL, "Only the elastic hosts that are empty, and so can go."},
    [FLAG_HOST] = {"host", "PATTERN", "A host, or all that match a pattern such as 'vm-*'."},
    [FLAG_REASON] = {"reason", "TEXT", "Why, for other operators."},
    [FLAG_DURATION] = {"duration", "TIME", "End it by itself after 90s, 30m, 2h or 7d."},
    [FLAG_ROUTER] = {"router", NULL, "Also keep the Router from starting new jobs there."},
    [FLAG_WAIT] = {"wait", NULL, "Return only once no container remains there."},
    [FLAG_TIMEOUT] = {"timeout", "TIME", "Wait, but fail after 90s, 30m, 2h or 7d."},
    [FLAG_ALL] = {"all", NULL, "The jobs of the whole federation."},
    [FLAG_USER] = {"user", "USER", "Only this user's."},
    [FLAG_SUBCLUSTER] = {"subcluster", "ID", "Only those that use this sub-cluster."},
    [FLAG_NODE_SCHEME] = {"node-scheme", "SCHEME", "http or https, for the API on the AM's node."},
    [FLAG_NODE_PORT] = {"node-port", "PORT", "The port of the API on the AM's node."},
    [FLAG_CONFIG] = {"config", "FILE", "(-c) The settings, which give the URL and the token."},
    [FLAG_URL] = {"url", "URL", "The daemon's address; or $AMRMPROXY_URL."},
    [FLAG_TOKEN_FILE] = {"token-file", "FILE", "Holds its token; or $AMRMPROXY_TOKEN_FILE."},
    [FLAG_CACERT] = {"cacert", "FILE", "Trust only this authority for https."},
    [FLAG_JSON] = {"json", NULL, "Print JSON, for scripts."},
    [FLAG_HELP] = {"help", NULL, "(-h) Show this help, or with a command its own."},
    [FLAG_VERSION] = {"version", NULL, "(-V) Show the version."},
};

static void print_flags(struct invocation *run, FILE *out, uint64_t set)
{
    fputs("\nOptions:\n", out);
    for (int f = 0; f < FLAG_COUNT; f++) {
        if (set & TAKES(f)) {
            const char *value = flags[f].value ? flags[f].value : "";
            fprintf(out, "  --%-24s%s\n", arena_format(&run->arena, "%s %s", flags[f].name, value),
                    flags[f].help);
        }
    }
}

static void print_usage(FILE *out, const struct command *command)
{
    fprintf(out, "Usage: " PROGRAM " %s [OPTION...] %s\n", command ? command->name : "COMMAND",
            command ? command->operand : "[ARGUMENT]");
}

static void print_help(struct invocation *run, FILE *out, const struct command *command)
{
    print_usage(out, command);
    if (command != NULL) {
        fprintf(out, "%s\n%s", command->summary, command->help ? command->help : "");
    } else {
        fputs("\nCommands:\n", out);
        for (size_t i = 0; i < COUNT_OF(commands); i++) {
            fprintf(out, "  %-17s%s\n", commands[i]->name, commands[i]->summary);
        }
    }
    print_flags(run, out, COMMON_FLAGS | (command ? command->flags : 0));
}

static int flag_of_option(int option)
{
    switch (option) {
    case 'c':
        return FLAG_CONFIG;
    case 'h':
        return FLAG_HELP;
    case 'V':
        return FLAG_VERSION;
    default:
        return option;
    }
}

/* Moves the other words to the end, from `optind` on. getopt reports its own faults. */
static bool read_flags(struct invocation *run, int argc, char **argv)
{
    struct option options[FLAG_COUNT + 1] = {0};
    for (int f = 0; f < FLAG_COUNT; f++) {
        options[f] = (struct option){flags[f].name, flags[f].value != NULL, NULL, f};
    }
    for (int option; (option = getopt_long(argc, argv, "c:hV", options, NULL)) != -1;) {
        int f = flag_of_option(option);
        if (f >= FLAG_COUNT) {
            return false;
        }
        if (run->flags[f] != NULL && flags[f].value != NULL) {
            return error_set(&run->error, "--%s is given twice", flags[f].name);
        }
        run->flags[f] = flags[f].value ? optarg : "";
    }
    return true;
}

/* Moves `words` past the command's name. */
static const struct command *find_command(struct invocation *run, char ***words)
{
    const char *one = (*words)[0];
    const char *two = (*words)[1] ? arena_format(&run->arena, "%s %s", one, (*words)[1]) : one;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(one, commands[i]->name) == 0 || strcmp(two, commands[i]->name) == 0) {
            *words += strcmp(one, commands[i]->name) == 0 ? 1 : 2;
            return commands[i];
        }
    }
    error_set(&run->error, "unknown command \"%s\"; --help lists the commands", two);
    return NULL;
}

static bool check_arguments(struct invocation *run, const struct command *command, char **operands)
{
    for (int f = 0; f < FLAG_COUNT; f++) {
        if (run->flags[f] != NULL && !((COMMON_FLAGS | command->flags) & TAKES(f))) {
            return error_set(&run->error, "%s does not take --%s", command->name, flags[f].name);
        }
    }
    if (operands[0] == NULL) {
        return command->operand[0] == '\0' || command->operand[0] == '[' ||
               error_set(&run->error, "%s needs %s", command->name, command->operand);
    }
    const char *extra = operands[command->operand[0] != '\0'];
    run->operand = operands[0];
    return extra == NULL || error_set(&run->error, "\"%s\" is one argument too many", extra);
}

static bool dispatch(struct invocation *run, int argc, char **argv, const struct command **command)
{
    if (!read_flags(run, argc, argv)) {
        return invocation_misused(run);
    }
    if (run->flags[FLAG_VERSION]) {
        puts(PROGRAM " " PACKAGE_VERSION);
        return true;
    }
    char **words = argv + optind;
    *command = words[0] ? find_command(run, &words) : NULL;
    if (run->flags[FLAG_HELP]) {
        print_help(run, stdout, *command);
        return true;
    }
    if (*command == NULL || !check_arguments(run, *command, words)) {
        return invocation_misused(run);
    }
    return (*command)->run(run);
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN); /* the client of the RMs needs it */
    struct invocation run = {.failure = EXIT_FAILURE};
    const struct command *command = NULL;
    int status = dispatch(&run, argc, argv, &command) ? EXIT_SUCCESS : run.failure;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno != EPIPE) {
            show_note(&run, "cannot write the output: %s", strerror(errno));
        }
        status = EXIT_FAILURE;
    } else if (status != EXIT_SUCCESS && run.error.message[0] != '\0') {
        show_note(&run, "%s", run.error.message);
    }
    if (argc < 2) {
        print_help(&run, stderr, NULL);
    } else if (status == EXIT_USAGE) {
        print_usage(stderr, command);
    }
    invocation_free(&run);
    return status;
}
