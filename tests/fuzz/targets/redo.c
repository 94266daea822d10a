/* Redo logs, which are read and then compacted. A slot must read the same
 * before and after, as a restart may come at either time. Bytes are spelled as in wire.h.
 *
 *     c    a commit; its base, revision and slot, and for each record a semicolon, its key, its
 *          kind and its value. The numbers are decimal, each with a blank behind it.
 *     s    a commit's bytes without the checksum and the size, which are added
 *     b    just these bytes
 *     m    the log is compacted, and then goes on
 */
#include <endian.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proxy/journal/replay.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/wire.h"

enum { MAX_LINES = 40 };

static struct bytes with_word(struct arena *arena, struct bytes bytes, uint64_t word)
{
    word = htobe64(word);
    return arena_join(arena, bytes,
                      arena_bytes(arena, (struct bytes){(uint8_t *)&word, sizeof(word)}));
}

static uint64_t take_number(struct arena *arena, struct bytes *text)
{
    return strtoull(fuzz_text(arena, fuzz_take(text, " ")), NULL, 10);
}

static struct bytes spell_commit(struct arena *arena, struct bytes text)
{
    struct bytes head = fuzz_take(&text, ";");
    struct bytes out = with_word(arena, (struct bytes){0}, take_number(arena, &head));
    out = with_word(arena, out, take_number(arena, &head));
    out = with_word(arena, out, 5);
    out = with_word(arena, out, (7ULL << 32) + (take_number(arena, &head) << 16));
    while (text.size > 0) {
        struct bytes record = fuzz_take(&text, ";");
        out = with_word(arena, out, take_number(arena, &record));
        uint64_t kind = take_number(arena, &record);
        struct bytes value = wire_assemble(arena, record);
        out = arena_join(arena, with_word(arena, out, (kind << 32) + value.size), value);
    }
    return out;
}

static struct bytes seal(struct arena *arena, struct bytes commit)
{
    struct bytes size = with_word(arena, (struct bytes){0}, 2 * sizeof(uint64_t) + commit.size);
    commit = arena_join(arena, size, commit);
    return arena_join(arena,
                      with_word(arena, (struct bytes){0}, redo_checksum(commit.data, commit.size)),
                      commit);
}

static void replay_log(struct redo_reader *log, size_t size, struct replay *out)
{
    struct commit commit;
    for (redo_seek(log, 0, size); redo_next(log, &commit);) {
        replay_add(out, &commit);
    }
    FUZZ_ASSERT(log->offset <= size);
}

static void check_same(struct commit a, struct commit b)
{
    FUZZ_ASSERT(a.revision == b.revision && (a.revision == 0 || a.count == b.count));
    for (size_t i = 0; a.revision != 0 && i < a.count; i++) {
        FUZZ_ASSERT(a.records[i].kind == b.records[i].kind &&
                    bytes_equal(a.records[i].key, b.records[i].key) &&
                    bytes_equal(a.records[i].value, b.records[i].value));
    }
}

static struct redo_reader new_file(struct bytes contents)
{
    struct redo_reader reader = {.file = fdopen(memfd_create("redo", MFD_CLOEXEC), "r")};
    FUZZ_ASSERT(reader.file != NULL);
    FUZZ_ASSERT(write(fileno(reader.file), contents.data, contents.size) == (ssize_t)contents.size);
    return reader;
}

/* Returns the compacted log, or nothing if it was damaged. */
static struct bytes compact(struct arena *arena, struct bytes log, size_t compacted)
{
    struct redo_reader from = new_file(log);
    struct redo_reader copy = new_file(bytes_of_string(""));
    struct redo_writer to = {.file = fileno(copy.file)};
    struct replay before = {0};
    struct replay after = {0};
    replay_log(&from, log.size, &before);
    bool sound = !from.damaged && from.offset == log.size;
    FUZZ_ASSERT(compaction_copy(&from, compacted, log.size, &to, &(struct error){0}) == sound);
    replay_log(&copy, to.bytes, &after);
    for (int slot = 0; sound && slot < (int)before.slots.count; slot++) {
        FUZZ_ASSERT(!replay_slot(&after, slot)->incomplete);
        check_same(replay_commit(&before, slot), replay_commit(&after, slot));
    }
    uint8_t *data = arena_alloc(arena, to.bytes, 1);
    FUZZ_ASSERT(pread(to.file, data, to.bytes, 0) == (ssize_t)to.bytes);
    replay_free(&before);
    replay_free(&after);
    arena_free(&from.arena);
    arena_free(&copy.arena);
    arena_free(&to.arena);
    fclose(from.file);
    fclose(copy.file);
    return (struct bytes){data, sound ? to.bytes : 0};
}

void fuzz_redo(struct arena *arena, struct bytes input)
{
    struct bytes log = bytes_of_string("");
    size_t compacted = 0;
    for (int count = 0; count < MAX_LINES && input.size > 0; count++) {
        struct bytes line = fuzz_take(&input, "\n");
        switch (line.size > 0 ? bytes_take(&line, 1).data[0] : 'm') {
        case 'c':
            log = arena_join(arena, log, seal(arena, spell_commit(arena, line)));
            break;
        case 's':
            log = arena_join(arena, log, seal(arena, wire_assemble(arena, line)));
            break;
        case 'b':
            log = arena_join(arena, log, wire_assemble(arena, line));
            break;
        default:
            log = compact(arena, log, compacted);
            compacted = log.size;
        }
    }
    compact(arena, log, compacted);
}
