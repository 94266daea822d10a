#include "proxy/ctl/invocation.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/config/text_file.h"

#ifndef SYSCONFDIR
#define SYSCONFDIR "/etc"
#endif
#define DEFAULT_SETTINGS SYSCONFDIR "/amrmproxy/amrmproxy.conf"

json_t *invocation_keep(struct invocation *run, json_t *value)
{
    if (run->kept == NULL) {
        run->kept = json_array();
    }
    json_array_append_new(run->kept, value);
    return value;
}

const struct settings *invocation_settings(struct invocation *run)
{
    if (run->settings == NULL) {
        const char *path = run->flags[FLAG_CONFIG];
        run->settings = settings_load(path ? path : DEFAULT_SETTINGS, &run->error);
    }
    return run->settings;
}

bool invocation_misused(struct invocation *run)
{
    run->failure = EXIT_USAGE;
    return false;
}

bool invocation_number(struct invocation *run, const char *what, const char *text, int64_t max,
                       int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 || *out > max) {
        error_set(&run->error, "%s is \"%s\", but must be a whole number from 0 to %" PRId64, what,
                  text, max);
        return invocation_misused(run);
    }
    return true;
}

char *invocation_input(struct invocation *run, size_t max_size, const char **origin)
{
    bool piped = run->operand == NULL || strcmp(run->operand, "-") == 0;
    *origin = piped ? "standard input" : run->operand;
    return piped ? text_file_read(stdin, *origin, max_size, &run->error)
                 : text_file_load(run->operand, max_size, &run->error);
}

void invocation_free(struct invocation *run)
{
    settings_destroy(run->settings);
    json_decref(run->kept);
    arena_free(&run->arena);
}
