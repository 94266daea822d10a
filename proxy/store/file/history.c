#include "proxy/store/file/history.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/timestamp.h"
#include "proxy/config/text_file.h"
#include "proxy/store/draft.h"

/* Large policies get a shorter history, but always one version to go back to. */
enum { MAX_HISTORY_SIZE = 2 * MIB, LEAST_VERSIONS = 2 };

static bool is_sound(json_t *entries)
{
    size_t i;
    json_t *entry;
    json_array_foreach (entries, i, entry) {
        json_int_t version;
        if (json_unpack(entry, "{sIs{}}", "version", &version, "queues") != 0 || version < 1 ||
            version == INT64_MAX) {
            return false;
        }
    }
    return json_is_array(entries);
}

void history_load(struct history *history, const char *state_dir, const struct log *log)
{
    struct arena arena = {0};
    history->path = alloc_string(arena_format(&arena, "%s/policy-history.json", state_dir));
    arena_free(&arena);
    history->log = log;
    json_error_t fault;
    json_t *root = json_load_file(history->path, 0, &fault);
    json_t *entries = json_object_get(root, "history");
    bool sound = is_sound(entries);
    history->entries = sound ? json_incref(entries) : json_array();
    if (!sound && access(history->path, F_OK) == 0) {
        log_event(log, LOG_LEVEL_WARNING, "history_failed", "%s: %s; versions start again at 1",
                  history->path, root ? "is no history" : fault.text);
    }
    json_decref(root);
}

int64_t history_version(const struct history *history)
{
    return json_integer_value(json_object_get(json_array_get(history->entries, 0), "version"));
}

const json_t *history_tiers(const struct history *history)
{
    return json_object_get(json_array_get(history->entries, 0), "tiers");
}

bool history_ends_with(const struct history *history, const struct policy_file *file)
{
    const json_t *newest = json_array_get(history->entries, 0);
    return json_equal(json_object_get(newest, "queues"), file->queues_json) &&
           policy_file_same_tiers(history_tiers(history), file->tiers_json);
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

void history_add(struct history *history, const struct policy_file *file, const char *source,
                 const char *comment)
{
    json_t *entry =
        json_pack("{sI ss ss ss sO sO*}", "version", (json_int_t)history_version(history) + 1,
                  "time", timestamp_format(time(NULL)).text, "source", source, "comment",
                  comment ? comment : "", "queues", file->queues_json, "tiers", file->tiers_json);
    json_array_insert_new(history->entries, 0, entry);
    trim(history->entries);

    json_t *root = json_pack("{sO}", "history", history->entries);
    char *text = json_dumps(root, JSON_COMPACT);
    struct error error;
    if (!draft_save(history->path, text, &error)) {
        log_event(history->log, LOG_LEVEL_WARNING, "history_failed", "%s", error.message);
    }
    free(text);
    json_decref(root);
}

void history_free(struct history *history)
{
    json_decref(history->entries);
    free(history->path);
}
