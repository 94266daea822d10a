#include "proxy/journal/compaction.h"

#include "proxy/journal/replay.h"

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
