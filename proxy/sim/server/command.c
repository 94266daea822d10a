#include "proxy/sim/server/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

void command_parse(struct command *command, struct arena *arena, char *line)
{
    char *rest;
    *command = (struct command){.name = strtok_r(line, blanks, &rest)};
    for (char *word; command->name != NULL && (word = strtok_r(NULL, blanks, &rest)) != NULL;) {
        char *sign = strchr(word, '=');
        if (sign == NULL) {
            command_fail(command, "expected name=value, found %s", word);
        } else {
            *sign = '\0';
            *ARRAY_PUSH(arena, command->arguments) =
                (struct command_argument){word, sign + 1, false};
        }
    }
}

void command_fail(struct command *command, const char *format, ...)
{
    if (!command->failed) {
        command->failed = true;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(command->error.message, sizeof(command->error.message), format, arguments);
        va_end(arguments);
    }
}

const char *command_text(struct command *command, const char *name, const char *otherwise)
{
    for (size_t i = 0; i < command->arguments.count; i++) {
        struct command_argument *argument = &command->arguments.items[i];
        if (strcmp(argument->name, name) == 0) {
            argument->read = true;
            return argument->value;
        }
    }
    return otherwise;
}

const char *command_required(struct command *command, const char *name)
{
    const char *text = command_text(command, name, "");
    if (*text == '\0') {
        command_fail(command, "%s= is missing", name);
    }
    return text;
}

int32_t command_number(struct command *command, const char *name, int32_t least, int32_t otherwise)
{
    const char *text = command_text(command, name, NULL);
    if (text == NULL) {
        return otherwise;
    }
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > INT32_MAX) {
        command_fail(command, "%s must be a whole number from %d to %d", name, least, INT32_MAX);
        return otherwise;
    }
    return (int32_t)number;
}

bool command_flag(struct command *command, const char *name, bool otherwise)
{
    const char *text = command_text(command, name, otherwise ? "true" : "false");
    if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0) {
        command_fail(command, "%s must be true or false", name);
    }
    return strcasecmp(text, "true") == 0;
}

bool command_is_valid(struct command *command)
{
    for (size_t i = 0; i < command->arguments.count; i++) {
        if (!command->arguments.items[i].read) {
            command_fail(command, "%s is unknown or given twice", command->arguments.items[i].name);
        }
    }
    return !command->failed;
}
