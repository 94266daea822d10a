/* An AM's calls and the RMs' replies, spelled as in script.h, through the codec into a running
 * core. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/script.h"

void fuzz_requests(struct arena *arena, struct bytes input)
{
    struct harness *harness = harness_open(arena);
    for (int count = 0; count < SCRIPT_MAX_LINES && input.size > 0; count++) {
        struct bytes line = fuzz_take(&input, "\n");
        if (line.size > 0) {
            script_play(harness, line);
        }
    }
    harness_close(harness);
}
