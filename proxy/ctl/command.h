/* A subcommand of amrmproxyctl. A new one is a file that defines it, and a row in main.c. */
#ifndef PROXY_CTL_COMMAND_H
#define PROXY_CTL_COMMAND_H

#define PROGRAM "amrmproxyctl"

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *arguments; /* as in a usage line */
    const char *summary;   /* one line */
    const char *help;      /* the rest of its --help */
    /* argv[0] is PROGRAM and the name. Returns the exit status. After EXIT_USAGE, and the command's
     * own word on the cause, the caller prints the usage. */
    int (*run)(int argc, char **argv);
};

extern const struct command split_command;

#endif
