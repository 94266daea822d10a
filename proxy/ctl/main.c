/* amrmproxyctl, the operator's tool: finds the subcommand and runs it. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"
#include "proxy/ctl/command.h"

static const struct command *const commands[] = {
    &split_command,
};

static void print_help(FILE *out)
{
    fputs("Usage: " PROGRAM " COMMAND [ARGUMENT...]\n\nCommands:\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(out, "  %-14s%s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\nOptions:\n"
          "  -h, --help    Show this help, or after a command its own.\n"
          "  --version     Show the version.\n",
          out);
}

static void print_usage(FILE *out, const struct command *command)
{
    fprintf(out, "Usage: " PROGRAM " %s %s\n", command->name, command->arguments);
}

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int run_command(const struct command *command, int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (asks_for_help(argv[i])) {
            print_usage(stdout, command);
            printf("%s\n\n%s", command->summary, command->help);
            return EXIT_SUCCESS;
        }
    }
    /* getopt starts its messages with argv[0]. */
    char name[64];
    snprintf(name, sizeof(name), PROGRAM " %s", command->name);
    char *own_name = argv[0];
    argv[0] = name;
    int status = command->run(argc, argv);
    argv[0] = own_name;
    if (status == EXIT_USAGE) {
        print_usage(stderr, command);
    }
    return status;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (asks_for_help(argv[1])) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts(PROGRAM " " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i]->name) == 0) {
            return run_command(commands[i], argc - 1, argv + 1);
        }
    }
    fprintf(stderr, PROGRAM ": unknown command \"%s\"; --help lists the commands\n", argv[1]);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, PROGRAM ": cannot write the output: %s\n", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
