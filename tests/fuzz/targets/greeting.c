/* What a database server sends first, spelled as in wire.h. */
#include "proxy/store/sql/greeting.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/wire.h"

void fuzz_greeting(struct arena *arena, struct bytes input)
{
    struct bytes received = wire_assemble(arena, input);
    enum greeting whole = greeting_parse(received);
    for (size_t size = 0; size < received.size; size++) {
        enum greeting part = greeting_parse((struct bytes){received.data, size});
        FUZZ_ASSERT(part == GREETING_INCOMPLETE || part == whole);
    }
}
