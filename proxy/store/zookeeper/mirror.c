#include "proxy/store/zookeeper/mirror.h"

#include "common/base/alloc.h"

static struct mirror_node *find_child(const struct mirror_folder *folder, const char *name)
{
    struct mirror_node *node = NULL;
    HASH_FIND_STR(folder->nodes, name, node);
    return node;
}

struct mirror_node *mirror_find(const struct mirror *mirror, enum mirror_part part,
                                const char *name)
{
    return find_child(&mirror->folders[part], name);
}

static struct mirror_node *node_at(const struct mirror_folder *folder, const char *path)
{
    size_t size = strlen(folder->path);
    bool inside = strncmp(path, folder->path, size) == 0 && path[size] == '/';
    return inside ? find_child(folder, path + size + 1) : NULL;
}

static void free_nodes(struct mirror_node *nodes)
{
    struct mirror_node *node = nodes;
    HASH_CLEAR(hh, nodes);
    while (node != NULL) {
        struct mirror_node *next = node->hh.next;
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
        for (struct mirror_node *node = folder->nodes; node != NULL; node = node->hh.next) {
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
    struct mirror_node *listed = NULL;
    for (size_t i = 0; i < listing->children.count; i++) {
        const char *name = listing->children.items[i];
        struct mirror_node *node = find_child(folder, name);
        if (node != NULL) {
            HASH_DEL(folder->nodes, node);
            /* One that was deleted and made anew has no watch. */
            node->fresh &= node->code != ZNONODE;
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
            struct mirror_node *node = node_at(folder, answer->path);
            if (answer->verb == BATCH_LIST && strcmp(answer->path, folder->path) == 0) {
                take_listing(folder, answer, answers->arena);
            } else if (answer->verb == BATCH_GET && node != NULL) {
                node->code = answer->code;
                node->stat = answer->stat;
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
        struct mirror_node *node = node_at(folder, path);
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
        for (struct mirror_node *node = mirror->folders[part].nodes; node != NULL;
             node = node->hh.next) {
            node->fresh &= node->code == ZOK;
        }
    }
}

void mirror_clear(struct mirror *mirror)
{
    for (int part = 0; part < MIRROR_PARTS; part++) {
        struct mirror_folder *folder = &mirror->folders[part];
        free_nodes(folder->nodes);
        *folder = (struct mirror_folder){.path = folder->path};
    }
}
