#include "proxy/store/zookeeper/mirror.h"

#include <sys/param.h>

#include "common/base/alloc.h"

struct store_record *mirror_find(const struct mirror *mirror, enum mirror_part part,
                                 const char *name)
{
    return records_find(mirror->folders[part].nodes, name);
}

static struct store_record *node_at(const struct mirror_folder *folder, const char *path)
{
    size_t size = strlen(folder->path);
    bool inside = strncmp(path, folder->path, size) == 0 && path[size] == '/';
    return inside ? records_find(folder->nodes, path + size + 1) : NULL;
}

static void free_nodes(struct store_record *nodes)
{
    struct store_record *node = nodes;
    HASH_CLEAR(hh, nodes);
    while (node != NULL) {
        struct store_record *next = node->hh.next;
        bytes_free(&node->data);
        free(node->path);
        free(node);
        node = next;
    }
}

void mirror_ask(struct mirror *mirror, struct batch *batch)
{
    for (int part = 0; part < MIRROR_PARTS; part++) {
        struct mirror_folder *folder = &mirror->folders[part];
        if (!folder->fresh) {
            /* Only this kind of request leaves a watch on a folder that is missing. */
            batch_add(batch, BATCH_EXISTS, folder->path)->watch = true;
            batch_add(batch, BATCH_LIST, folder->path)->watch = true;
            folder->fresh = true;
        }
        for (struct store_record *node = folder->nodes; node != NULL; node = node->hh.next) {
            if (!node->fresh) {
                batch_add(batch, BATCH_GET, arena_string(batch->arena, node->path))->watch = true;
                node->fresh = true;
            }
        }
    }
}

static void take_listing(struct mirror_folder *folder, const struct batch_request *listing,
                         struct arena *arena)
{
    struct store_record *listed = NULL;
    for (size_t i = 0; i < listing->children.count; i++) {
        const char *name = listing->children.items[i];
        struct store_record *node = records_find(folder->nodes, name);
        if (node != NULL) {
            HASH_DEL(folder->nodes, node);
            /* One that was deleted and made anew has no watch. */
            node->fresh &= !node->deleted;
        } else {
            node = alloc_zeroed(1, sizeof(*node));
            node->path = alloc_string(arena_format(arena, "%s/%s", folder->path, name));
            node->name = node->path + strlen(folder->path) + 1;
        }
        HASH_ADD_KEYPTR(hh, listed, node->name, strlen(node->name), node);
    }
    free_nodes(folder->nodes);
    folder->nodes = listed;
    folder->exists = listing->code == ZOK;
    folder->stat = listing->stat;
}

bool mirror_take(struct mirror *mirror, const struct batch *answers, struct error *error)
{
    for (size_t i = 0; i < answers->requests.count; i++) {
        const struct batch_request *answer = &answers->requests.items[i];
        if (answer->verb == BATCH_LIST && answer->code != ZOK && answer->code != ZNONODE) {
            return error_set(error, "cannot list %s: %s", answer->path, zerror(answer->code));
        }
        for (int part = 0; part < MIRROR_PARTS; part++) {
            struct mirror_folder *folder = &mirror->folders[part];
            struct store_record *node = node_at(folder, answer->path);
            if (answer->verb == BATCH_LIST && strcmp(answer->path, folder->path) == 0) {
                take_listing(folder, answer, answers->arena);
            } else if (answer->verb == BATCH_GET && node != NULL) {
                node->fault = answer->code != ZOK ? zerror(answer->code) : NULL;
                node->deleted = answer->code == ZNONODE;
                node->revision = answer->stat.version;
                node->change = answer->stat.mzxid;
                node->changed_at = answer->stat.mtime / 1000;
                bytes_assign(&node->data, answer->data);
            }
        }
    }
    return true;
}

void mirror_changed(struct mirror *mirror, const char *path)
{
    for (int part = 0; part < MIRROR_PARTS; part++) {
        struct mirror_folder *folder = &mirror->folders[part];
        struct store_record *node = node_at(folder, path);
        if (node != NULL) {
            node->fresh = false;
        } else if (strcmp(path, folder->path) == 0) {
            folder->fresh = false;
        }
    }
}

void mirror_retry_unread(struct mirror *mirror)
{
    for (int part = 0; part < MIRROR_PARTS; part++) {
        for (struct store_record *node = mirror->folders[part].nodes; node != NULL;
             node = node->hh.next) {
            node->fresh &= node->fault == NULL;
        }
    }
}

struct store_records mirror_records(const struct mirror *mirror)
{
    const struct mirror_folder *policies = &mirror->folders[MIRROR_POLICIES];
    const struct store_record *own = mirror_find(mirror, MIRROR_OWN, OWN_QUEUES);
    int64_t version = policies->stat.pzxid;
    for (const struct store_record *node = policies->nodes; node != NULL; node = node->hh.next) {
        version = MAX(version, node->change);
    }
    return (struct store_records){
        .members = mirror->folders[MIRROR_MEMBERS].nodes,
        .policies = policies->nodes,
        .own = mirror->folders[MIRROR_OWN].nodes,
        .version = MAX(version, own != NULL ? own->change : 0),
        .configured = mirror->configured,
    };
}

void mirror_clear(struct mirror *mirror)
{
    for (int part = 0; part < MIRROR_PARTS; part++) {
        struct mirror_folder *folder = &mirror->folders[part];
        free_nodes(folder->nodes);
        *folder = (struct mirror_folder){.path = folder->path};
    }
}
