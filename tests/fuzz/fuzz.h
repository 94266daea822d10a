/* The fuzz targets, and what they share. docs/testing.md says how to run them. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "common/base/arena.h"
#include "common/base/error.h"

/* Plays one input, and aborts on a finding. The arena is freed afterwards. */
typedef void fuzz_run(struct arena *arena, struct bytes input);

struct fuzz_target {
    const char *name; /* also that of its folder in corpus/ */
    fuzz_run *run;
};

/* The first without a `run` ends it. */
extern const struct fuzz_target fuzz_targets[];

fuzz_run fuzz_greeting, fuzz_http, fuzz_ipc, fuzz_jdbc, fuzz_machines, fuzz_policies, fuzz_records,
    fuzz_redo, fuzz_requests, fuzz_settings, fuzz_tokens, fuzz_zookeeper;

void fuzz_play(const struct fuzz_target *target, struct bytes input);

#define FUZZ_ASSERT(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Asserts that a refusal in `error`, which started out zeroed, has come with a message. */
void fuzz_verdict(bool accepted, const struct error *error);

/* Takes what precedes the separator off `input`, or else all of it, and drops the separator. */
struct bytes fuzz_take(struct bytes *input, const char *separator);

/* The bytes up to the first NUL, as a string. */
char *fuzz_text(struct arena *arena, struct bytes bytes);

#endif
