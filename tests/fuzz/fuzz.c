#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/files.h"

/* A build without ZooKeeper leaves it NULL, which ends the table one row early. */
#pragma weak fuzz_zookeeper

const struct fuzz_target fuzz_targets[] = {
    {"greeting", fuzz_greeting},
    {"http", fuzz_http},
    {"ipc", fuzz_ipc},
    {"jdbc", fuzz_jdbc},
    {"machines", fuzz_machines},
    {"policies", fuzz_policies},
    {"records", fuzz_records},
    {"redo", fuzz_redo},
    {"requests", fuzz_requests},
    {"settings", fuzz_settings},
    {"tokens", fuzz_tokens},
    {"zookeeper", fuzz_zookeeper},
    {0},
};

void fuzz_play(const struct fuzz_target *target, struct bytes input)
{
    struct arena arena = {0};
    files_mount();
    target->run(&arena, input);
    files_unmount();
    arena_free(&arena);
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: %s is false\n", file, line, condition);
    abort();
}

void fuzz_verdict(bool accepted, const struct error *error)
{
    FUZZ_ASSERT(accepted || error->message[0] != '\0');
}

struct bytes fuzz_take(struct bytes *input, const char *separator)
{
    struct bytes taken = *input;
    size_t width = strlen(separator);
    const uint8_t *end = taken.size > 0 ? memmem(taken.data, taken.size, separator, width) : NULL;
    if (end == NULL) {
        input->size = 0;
        return taken;
    }
    taken.size = (size_t)(end - taken.data);
    *input = (struct bytes){end + width, input->size - taken.size - width};
    return taken;
}

char *fuzz_text(struct arena *arena, struct bytes bytes)
{
    char *text = arena_alloc(arena, bytes.size + 1, 1);
    return bytes.size > 0 ? memcpy(text, bytes.data, bytes.size) : text;
}
