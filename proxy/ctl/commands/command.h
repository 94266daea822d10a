/* A subcommand of amrmproxyctl. A new one is a definition, and a row in main.c. */
#ifndef PROXY_CTL_COMMANDS_COMMAND_H
#define PROXY_CTL_COMMANDS_COMMAND_H

#include "proxy/ctl/invocation.h"

#define TAKES(flag) (UINT64_C(1) << (flag))

struct command {
    const char *name;    /* one word or two */
    const char *operand; /* as in a usage line: "" for none, in brackets if it may be left out */
    const char *summary; /* one line */
    const char *help;    /* the rest of its --help, or NULL */
    uint64_t flags;      /* those that it TAKES beside the common ones */
    /* After a failure the caller prints the message in `error`, unless it is empty. */
    bool (*run)(struct invocation *run);
};

extern const struct command status_command;
extern const struct command subclusters_command;
extern const struct command nodes_command;
extern const struct command queues_command;
extern const struct command applications_command;
extern const struct command explain_command;
extern const struct command drain_command;
extern const struct command undrain_command;
extern const struct command policy_get_command;
extern const struct command policy_set_command;
extern const struct command policy_import_command;
extern const struct command policy_convert_command;
extern const struct command policy_history_command;
extern const struct command policy_rollback_command;
extern const struct command operator_list_command;
extern const struct command operator_add_command;
extern const struct command operator_revoke_command;
extern const struct command doctor_command;
extern const struct command redirect_rules_command;
extern const struct command redirect_jobs_command;
extern const struct command split_command;

#endif
