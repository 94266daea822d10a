#include "common/yarn/uam_name.h"

#include <string.h>

#define PREFIX "UnmanagedAM-"
#define SEPARATOR ": "

enum { MAX_JOB_NAME_BYTES = 256 }; /* every secondary stores and lists the name */

static bool continues_a_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

const char *uam_name_format(struct arena *arena, struct uam_name name)
{
    size_t size = strnlen(name.job, MAX_JOB_NAME_BYTES);
    while (size > 0 && continues_a_character(name.job[size])) {
        size--;
    }
    return arena_format(arena, PREFIX "%s" SEPARATOR "%.*s", name.home, (int)size, name.job);
}

bool uam_name_is_a_proxys(const struct report *report)
{
    return report->unmanaged && strncmp(report->name, PREFIX, strlen(PREFIX)) == 0;
}

struct uam_name uam_name_parse(struct arena *arena, const char *text)
{
    const char *home = text + strlen(PREFIX);
    const char *end = strstr(home, SEPARATOR);
    if (end == NULL) {
        return (struct uam_name){home, NULL};
    }
    return (struct uam_name){arena_format(arena, "%.*s", (int)(end - home), home),
                             end + strlen(SEPARATOR)};
}
