#include "proxy/store/zookeeper/batch.h"

#include <assert.h>
#include <string.h>

enum { REQUEST_OVERHEAD = 128, ACL_ENTRY_OVERHEAD = 12 };

struct batch_request *batch_add(struct batch *batch, enum batch_verb verb, const char *path)
{
    struct batch_request *request = ARRAY_PUSH(batch->arena, batch->requests);
    *request = (struct batch_request){.verb = verb, .path = path, .version = -1};
    return request;
}

bool batch_is_node_name(const char *name)
{
    for (const uint8_t *c = (const uint8_t *)name; *c != '\0'; c++) {
        bool control = *c < ' ' || *c == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0);
        /* U+E000 to U+F8FF, and all from U+FFF0 on. */
        bool reserved = *c == 0xee || *c >= 0xf0 ||
                        (c[0] == 0xef && (c[1] < 0xa4 || (c[1] == 0xbf && c[2] >= 0xb0)));
        if (*c == '/' || control || reserved) {
            return false;
        }
    }
    return *name != '\0' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

size_t batch_size(const struct batch *batch)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->requests.count; i++) {
        const struct batch_request *request = &batch->requests.items[i];
        size += REQUEST_OVERHEAD + strlen(request->path) + request->data.size;
        for (int entry = 0; entry < request->acl.count; entry++) {
            const struct Id *id = &request->acl.data[entry].id;
            size += ACL_ENTRY_OVERHEAD + strlen(id->scheme) + strlen(id->id);
        }
    }
    return size;
}

/* A throttled request has not run, and wants a pause before the next try. An outage has one. */
static bool is_fault(int code)
{
    return code == ZCONNECTIONLOSS || code == ZOPERATIONTIMEOUT || code == ZSESSIONEXPIRED ||
           code == ZSESSIONMOVED || code == ZINVALIDSTATE || code == ZCLOSING ||
           code == ZAUTHFAILED || code == ZSESSIONCLOSEDREQUIRESASLAUTH || code == ZTHROTTLEDOP;
}

static struct batch_request *answer(const void *context, int code, const struct Stat *stat)
{
    struct batch_request *request = (struct batch_request *)context;
    request->code = code;
    if (code == ZOK && stat != NULL) {
        request->stat = *stat;
    }
    request->batch->unanswered--;
    if (request->batch->fault == ZOK && is_fault(code)) {
        request->batch->fault = code;
    }
    return request;
}

static void on_code(int code, const void *context)
{
    answer(context, code, NULL);
}

static void on_name(int code, const char *name, const void *context)
{
    (void)name;
    answer(context, code, NULL);
}

static void on_stat(int code, const struct Stat *stat, const void *context)
{
    answer(context, code, stat);
}

static void on_data(int code, const char *data, int size, const struct Stat *stat,
                    const void *context)
{
    struct batch_request *request = answer(context, code, stat);
    if (code == ZOK && size > 0) {
        struct bytes value = {(const uint8_t *)data, (size_t)size};
        request->data = arena_bytes(request->batch->arena, value);
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void on_children(int code, const struct String_vector *names, const struct Stat *stat,
                        const void *context)
{
    struct batch_request *request = answer(context, code, stat);
    struct arena *arena = request->batch->arena;
    for (int i = 0; code == ZOK && i < names->count; i++) {
        *ARRAY_PUSH(arena, request->children) = arena_string(arena, names->data[i]);
    }
    if (request->children.count > 0) {
        qsort(request->children.items, request->children.count, sizeof(char *), by_name);
    }
}

static void on_acl(int code, struct ACL_vector *acl, struct Stat *stat, const void *context)
{
    struct batch_request *request = answer(context, code, stat);
    if (code != ZOK) {
        return;
    }
    struct arena *arena = request->batch->arena;
    struct ACL *copy = arena_alloc(arena, (size_t)acl->count, sizeof(*copy));
    for (int i = 0; i < acl->count; i++) {
        copy[i].perms = acl->data[i].perms;
        copy[i].id.scheme = arena_string(arena, acl->data[i].id.scheme);
        copy[i].id.id = arena_string(arena, acl->data[i].id.id);
    }
    request->acl = (struct ACL_vector){acl->count, copy};
}

static void on_all(int code, const void *context)
{
    const struct batch *batch = context;
    for (size_t i = 0; i < batch->requests.count; i++) {
        answer(&batch->requests.items[i], code, NULL);
    }
}

static const char *data_of(const struct batch_request *request)
{
    return request->data.size > 0 ? (const char *)request->data.data : "";
}

static int send_one(struct batch_request *request, zhandle_t *client)
{
    const char *path = request->path;
    int size = (int)request->data.size;
    switch (request->verb) {
    case BATCH_SYNC:
        return zoo_async(client, path, on_name, request);
    case BATCH_EXISTS:
        return zoo_aexists(client, path, request->watch, on_stat, request);
    case BATCH_GET:
        return zoo_aget(client, path, request->watch, on_data, request);
    case BATCH_LIST:
        return zoo_aget_children2(client, path, request->watch, on_children, request);
    case BATCH_GET_ACL:
        return zoo_aget_acl(client, path, on_acl, request);
    case BATCH_CREATE:
        return zoo_acreate(client, path, data_of(request), size, &request->acl, request->mode,
                           on_name, request);
    case BATCH_SET:
        return zoo_aset(client, path, data_of(request), size, request->version, on_stat, request);
    case BATCH_DELETE:
        return zoo_adelete(client, path, request->version, on_code, request);
    default:
        return ZBADARGUMENTS;
    }
}

static zoo_op_t operation_of(const struct batch_request *request)
{
    zoo_op_t operation = {0};
    int size = (int)request->data.size;
    if (request->verb == BATCH_CREATE) {
        zoo_create_op_init(&operation, request->path, data_of(request), size, &request->acl,
                           request->mode, NULL, 0);
    } else if (request->verb == BATCH_SET) {
        zoo_set_op_init(&operation, request->path, data_of(request), size, request->version, NULL);
    } else if (request->verb == BATCH_DELETE) {
        zoo_delete_op_init(&operation, request->path, request->version);
    } else {
        assert(request->verb == BATCH_CHECK);
        zoo_check_op_init(&operation, request->path, request->version);
    }
    return operation;
}

static int send_atomic(struct batch *batch, zhandle_t *client)
{
    size_t count = batch->requests.count;
    zoo_op_t *operations = arena_alloc(batch->arena, count, sizeof(*operations));
    zoo_op_result_t *results = arena_alloc(batch->arena, count, sizeof(*results));
    for (size_t i = 0; i < count; i++) {
        operations[i] = operation_of(&batch->requests.items[i]);
    }
    return zoo_amulti(client, (int)count, operations, results, on_all, batch);
}

void batch_send(struct batch *batch, zhandle_t *client)
{
    batch->unanswered = batch->requests.count;
    for (size_t i = 0; i < batch->requests.count; i++) {
        struct batch_request *request = &batch->requests.items[i];
        request->batch = batch;
        int code = batch->atomic ? ZOK : send_one(request, client);
        if (code != ZOK) {
            answer(request, code, NULL);
        }
    }
    int code = batch->atomic ? send_atomic(batch, client) : ZOK;
    if (code != ZOK) {
        on_all(code, batch);
    }
}
