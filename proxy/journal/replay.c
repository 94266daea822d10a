#include "proxy/journal/replay.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

struct replay_slot *replay_slot(struct replay *replay, int number)
{
    while (replay->slots.count <= (size_t)number) {
        (void)ARRAY_PUSH(&replay->arena, replay->slots);
    }
    return &replay->slots.items[number];
}

/* Keys count up from 1, so each is its own hash. */
static unsigned hash_of_key(struct bytes key)
{
    uint64_t number;
    memcpy(&number, key.data, sizeof(number));
    return (unsigned)be64toh(number);
}

struct replay_record *replay_find(const struct replay_slot *slot, struct bytes key)
{
    struct replay_record *found;
    HASH_FIND_BYHASHVALUE(hh, slot->records, key.data, key.size, hash_of_key(key), found);
    return found;
}

void replay_add(struct replay *replay, const struct commit *commit)
{
    struct replay_slot *slot = replay_slot(replay, commit->slot);
    if (commit->base == 0) {
        replay_clear_slot(slot);
        slot->start = commit->offset;
    }
    /* The database's rows may be ahead of the base. Applying the commit again does no harm. */
    slot->incomplete |= commit->base > slot->revision;
    slot->present = true;
    slot->id = commit->id;
    slot->revision = commit->revision;
    for (size_t i = 0; i < commit->count; i++) {
        const struct record *record = &commit->records[i];
        struct replay_record *last = replay_find(slot, record->key);
        if (last == NULL) {
            last = arena_alloc(&slot->arena, 1, sizeof(*last));
            struct bytes key = last->record.key = arena_bytes(&slot->arena, record->key);
            HASH_ADD_KEYPTR_BYHASHVALUE(hh, slot->records, key.data, key.size, hash_of_key(key),
                                        last);
        }
        last->position = commit->offset + i;
        last->record.kind = record->kind;
        last->record.deleted = record->deleted;
        if (!replay->omits_values) {
            last->record.value = arena_bytes(&slot->arena, record->value);
        }
    }
}

static int compare_keys(const void *a, const void *b)
{
    const struct record *first = a;
    const struct record *second = b;
    return memcmp(first->key.data, second->key.data, first->key.size);
}

struct commit replay_commit(struct replay *replay, int number)
{
    struct replay_slot *slot = replay_slot(replay, number);
    struct record *records = arena_alloc(&slot->arena, HASH_COUNT(slot->records), sizeof(*records));
    struct commit commit = {number, slot->id, .revision = slot->revision, .records = records};
    for (const struct replay_record *last = slot->records; last != NULL; last = last->hh.next) {
        if (!last->record.deleted) {
            records[commit.count++] = last->record;
        }
    }
    qsort(records, commit.count, sizeof(*records), compare_keys);
    return commit;
}

void replay_clear_slot(struct replay_slot *slot)
{
    HASH_CLEAR(hh, slot->records);
    arena_free(&slot->arena);
    *slot = (struct replay_slot){0};
}

void replay_free(struct replay *replay)
{
    for (size_t i = 0; i < replay->slots.count; i++) {
        replay_clear_slot(&replay->slots.items[i]);
    }
    arena_free(&replay->arena);
}

static bool was_sound(struct redo_reader *from, struct error *error)
{
    from->damaged |= from->offset != from->end;
    return !from->damaged || error_set(error, REDO_DAMAGED);
}

/* Leaves in the commit what still counts after the `later` ones. Returns whether it is needed: a
 * slot's last commit is, even without records, as it has the slot's revision. */
static bool trim(struct arena *arena, struct commit *commit, const struct replay_slot *later)
{
    if (commit->offset < later->start || (later->present && later->revision == 0)) {
        return false;
    }
    struct record *kept = arena_alloc(arena, commit->count, sizeof(*kept));
    size_t count = 0;
    for (size_t i = 0; i < commit->count; i++) {
        const struct record *record = &commit->records[i];
        const struct replay_record *last = replay_find(later, record->key);
        if (!record->deleted && (last == NULL || last->position == commit->offset + i)) {
            kept[count++] = *record;
        }
    }
    commit->records = kept;
    commit->count = count;
    return count > 0 || !later->present || commit->revision == later->revision;
}

bool compaction_copy(struct redo_reader *from, size_t compacted, size_t end, struct redo_writer *to,
                     struct error *error)
{
    struct replay later = {.omits_values = true};
    struct commit commit;
    for (redo_seek(from, compacted, end); redo_next(from, &commit);) {
        replay_add(&later, &commit);
    }
    uint64_t *revisions = arena_alloc(&later.arena, JOURNAL_SLOTS, sizeof(*revisions));
    bool written = true;
    for (redo_seek(from, 0, end); written && redo_next(from, &commit);) {
        if (trim(&from->arena, &commit, replay_slot(&later, commit.slot))) {
            commit.base = revisions[commit.slot];
            revisions[commit.slot] = commit.revision;
            written = redo_append(to, &commit, error);
        }
    }
    replay_free(&later);
    return written && was_sound(from, error);
}

bool compaction_copy_tail(struct redo_reader *from, size_t end, struct redo_writer *to,
                          struct error *error)
{
    struct commit commit;
    for (redo_seek(from, from->offset, end); redo_next(from, &commit);) {
        if (!redo_append(to, &commit, error)) {
            return false;
        }
    }
    return was_sound(from, error);
}
