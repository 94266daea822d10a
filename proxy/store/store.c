#include "proxy/store/store.h"

#include "proxy/config/secret_file.h"

static const char *copy_text(struct arena *arena, const char *text)
{
    return text != NULL ? arena_string(arena, text) : NULL;
}

struct store_edit store_edit_copy(struct arena *arena, const struct store_edit *edit)
{
    return (struct store_edit){
        .version = edit->version,
        .queues = json_incref(edit->queues),
        .tiers = json_incref(edit->tiers),
        .comment = copy_text(arena, edit->comment),
        .author = copy_text(arena, edit->author),
        .router = json_incref(edit->router),
        .router_form = edit->router_form,
    };
}

struct store_drain store_drain_copy(struct arena *arena, const struct store_drain *change)
{
    return (struct store_drain){
        .key = copy_text(arena, change->key),
        .drain = json_incref(change->drain),
        .author = copy_text(arena, change->author),
        .router_form = change->router_form,
    };
}

struct store_operator store_operator_copy(struct arena *arena, const struct store_operator *change)
{
    return (struct store_operator){
        .name = copy_text(arena, change->name),
        .token = copy_text(arena, change->token),
        .author = copy_text(arena, change->author),
    };
}

void store_edit_release(struct store_edit *edit)
{
    json_decref(edit->queues);
    json_decref(edit->tiers);
    json_decref(edit->router);
}

void store_drain_release(struct store_drain *change)
{
    json_decref(change->drain);
}

struct hadoop_record store_configured_record(struct arena *arena, const struct settings *settings)
{
    return (struct hadoop_record){
        copy_text(arena, settings->policy_manager),
        bytes_of_string(arena_string(arena, settings->policy_manager_params ?: ""))};
}

void store_warn_if_exposed(const struct log *log, const char *path)
{
    if (secret_file_is_exposed(path)) {
        log_event(log, LOG_LEVEL_WARNING, "secret_exposed",
                  "every user may read %s; give it mode 0600", path);
    }
}
