#include "proxy/store/file/history.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/timestamp.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/text_file.h"
#include "proxy/store/common/draft.h"

/* Large policies get a shorter history, but always one version to go back to. */
enum { MAX_HISTORY_SIZE = 2 * MIB, LEAST_VERSIONS = 2 };

static bool is_sound(json_t *entries)
{
    FOR_EACH_ITEM (i, entry, entries) {
        json_int_t version;
        if (json_unpack(entry, "{sIs{}}", "version", &version, "queues") != 0 || version < 1 ||
            version == INT64_MAX) {
            return false;
        }
    }
    return json_is_array(entries);
}

bool history_load(struct history *history, const char *state_dir, struct error *error)
{
    struct arena arena = {0};
    history->path = alloc_string(arena_format(&arena, "%s/policy-history.json", state_dir));
    arena_free(&arena);
    json_error_t fault;
    json_t *root = json_load_file(history->path, 0, &fault);
    json_t *entries = json_object_get(root, "history");
    json_t *drains = json_object_get(root, "drains");
    bool sound = history->saved = is_sound(entries);
    history->entries = sound ? json_incref(entries) : json_array();
    history->drains = json_is_object(drains) ? json_incref(drains) : json_object();
    bool ok = sound || access(history->path, F_OK) != 0 ||
              error_set(error, "%s: %s; versions start again at 1", history->path,
                        root ? "is no history" : fault.text);
    json_decref(root);
    return ok;
}

int64_t history_version(const struct history *history)
{
    return json_integer_value(json_object_get(json_array_get(history->entries, 0), "version"));
}

json_t *history_queues(const struct history *history)
{
    return json_object_get(json_array_get(history->entries, 0), "queues");
}

json_t *history_tiers(const struct history *history)
{
    return json_object_get(json_array_get(history->entries, 0), "tiers");
}

const char *history_author(const struct history *history)
{
    return json_string_value(json_object_get(json_array_get(history->entries, 0), "author"));
}

static void trim(json_t *entries)
{
    size_t kept = 0;
    for (size_t size = 0; kept < json_array_size(entries) && kept < STORE_HISTORY_LIMIT; kept++) {
        size += json_dumpb(json_array_get(entries, kept), NULL, 0, JSON_COMPACT);
        if (size > MAX_HISTORY_SIZE && kept >= LEAST_VERSIONS) {
            break;
        }
    }
    while (json_array_size(entries) > kept) {
        json_array_remove(entries, kept);
    }
}

static void add_version(struct history *history, const struct policy_file *file, const char *source,
                        const char *comment, const char *author)
{
    json_t *entry = json_pack(
        "{sI ss ss ss ss* sO sO*}", "version", (json_int_t)history_version(history) + 1, "time",
        timestamp_format(time(NULL)).text, "source", source, "comment", comment ? comment : "",
        "author", author, "queues", file->queues_json, "tiers", file->tiers_json);
    json_array_insert_new(history->entries, 0, entry);
    trim(history->entries);
    history->saved = false;
}

void history_take(struct history *history, const struct policy_file *file,
                  const struct store_edit *edit, const char *author)
{
    if (edit != NULL) {
        add_version(history, file, "api", edit->comment, author);
    } else if (!json_equal(history_queues(history), file->queues_json) ||
               !policy_file_same_tiers(history_tiers(history), file->tiers_json)) {
        add_version(history, file, "file", NULL, author);
    }
    history->saved &= json_equal(history->drains, file->drains);
    json_decref(history->drains);
    history->drains = json_incref(file->drains);
}

bool history_save(struct history *history, struct error *error)
{
    if (history_version(history) == 0 || (history->saved && access(history->path, F_OK) == 0)) {
        return true;
    }
    json_t *root = json_pack("{sO sO}", "history", history->entries, "drains", history->drains);
    char *text = json_dumps(root, JSON_COMPACT);
    history->saved = draft_save(history->path, text, error);
    free(text);
    json_decref(root);
    return history->saved;
}

void history_free(struct history *history)
{
    json_decref(history->entries);
    json_decref(history->drains);
    free(history->path);
}
