/* The journal's records of an application, changed behind its back. Lines of script.h make the
 * records, and go on with whatever a restart makes of them. Four more letters take the number of a
 * kind, a blank, and fields that are spelled as in wire.h:
 *
 *     E    the fields go behind those of the kind's last record, and so override them
 *     C    the same is done to a copy of that record
 *     N    they make a new record
 *     D    the kind's last record is deleted
 */
#include <endian.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/script.h"
#include "tests/fuzz/wire.h"

/* Above the keys that the application gives out itself. */
enum { FIRST_NEW_KEY = 1000000 };

static struct record *last_of_kind(const struct harness *harness, int kind)
{
    for (size_t i = harness->journal.count; i > 0; i--) {
        if (harness->journal.items[i - 1].kind == kind) {
            return &harness->journal.items[i - 1];
        }
    }
    return NULL;
}

static void add_record(struct harness *harness, int line_number, int kind, struct bytes value)
{
    uint64_t key = htobe64((uint64_t)FIRST_NEW_KEY * (uint64_t)(line_number + 1));
    *ARRAY_PUSH(harness->arena, harness->journal) = (struct record){
        .kind = kind,
        .key = arena_bytes(harness->arena, (struct bytes){(uint8_t *)&key, sizeof(key)}),
        .value = value,
    };
}

static void change_records(struct harness *harness, int line_number, struct bytes line)
{
    struct arena *arena = harness->arena;
    uint8_t letter = bytes_take(&line, 1).data[0];
    int kind = (int)strtol(fuzz_text(arena, fuzz_take(&line, " ")), NULL, 10);
    struct bytes fields = wire_assemble(arena, line);
    struct record *last = last_of_kind(harness, kind);
    harness->tampered = true;
    if (letter == 'N') {
        add_record(harness, line_number, kind, fields);
    } else if (letter == 'C' && last != NULL) {
        add_record(harness, line_number, kind, arena_join(arena, last->value, fields));
    } else if (letter == 'E' && last != NULL) {
        last->value = arena_join(arena, last->value, fields);
    } else if (last != NULL) {
        *last = harness->journal.items[--harness->journal.count];
    }
}

void fuzz_records(struct arena *arena, struct bytes input)
{
    struct harness *harness = harness_open(arena);
    for (int number = 0; number < SCRIPT_MAX_LINES && input.size > 0; number++) {
        struct bytes line = fuzz_take(&input, "\n");
        switch (line.size > 0 ? line.data[0] : '\n') {
        case '\n':
            break;
        case 'E':
        case 'C':
        case 'N':
        case 'D':
            change_records(harness, number, line);
            break;
        case 'k':
            harness_crash(harness);
            break;
        default:
            script_play(harness, line);
        }
    }
    harness_close(harness);
}
