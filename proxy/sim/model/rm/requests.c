/* An attempt's table of asks: what may enter it, and how a grant lowers it. */
#include "proxy/sim/model/rm/state.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

static bool is_any(const char *name)
{
    return strcmp(name, RESOURCE_ANY) == 0;
}

static const char *label_of(const struct rm_application *application, const struct ask *ask)
{
    if (ask->label != NULL) {
        return ask->label;
    }
    const char *inherited = application->submission.label;
    return inherited != NULL && is_any(ask->resource_name) ? inherited : "";
}

static const char *label_fault(const struct rm *rm, const struct ask *ask, const char *label)
{
    if (*label == '\0') {
        return NULL;
    }
    if (!rm->has_labels) {
        return "node labels are not enabled";
    }
    if (!is_any(ask->resource_name)) {
        return "only an ANY row may have a label";
    }
    return nodes_have_label(rm, label) ? NULL : "no node has this label";
}

struct outcome requests_validate(const struct call *call, const struct rm_application *application,
                                 const struct ask *ask)
{
    if (!size_is_allowed(call->rm, ask->capability)) {
        struct resource maximum = size_maximum(call->rm, call->arena);
        return rm_exception(call->arena, EXCEPTION_INVALID_RESOURCE,
                            "Invalid resource request: %s is negative or above the maximum of %s",
                            resource_text(call->arena, ask->capability),
                            resource_text(call->arena, &maximum));
    }
    const char *label = label_of(application, ask);
    const char *fault = label_fault(call->rm, ask, label);
    if (fault != NULL) {
        return rm_exception(call->arena, EXCEPTION_INVALID_LABEL,
                            "Invalid resource request for label %s: %s", label, fault);
    }
    return (struct outcome){0};
}

struct request *requests_find(const struct rm_application *application, struct request_key key)
{
    struct request *request = NULL;
    HASH_FIND(hh, application->requests, &key, sizeof(key), request);
    return request;
}

struct row *requests_row(const struct request *request, const char *name)
{
    struct row *row = NULL;
    HASH_FIND_STR(request->rows, name, row);
    return row;
}

static struct row *ensure_row(struct request *request, const char *name, struct size size)
{
    struct row *row = requests_row(request, name);
    if (row == NULL) {
        size_t length = strlen(name);
        row = alloc_zeroed(1, sizeof(*row) + length + 1);
        memcpy(row->name, name, length + 1);
        row->size = size;
        row->relax_locality = true;
        HASH_ADD_KEYPTR(hh, request->rows, row->name, length, row);
        if (is_any(name)) {
            request->any = row;
        }
    }
    return row;
}

static bool is_served_before(struct request_key a, struct request_key b)
{
    return a.priority != b.priority ? a.priority < b.priority : a.id < b.id;
}

/* Searches from the end, since ids mostly rise. */
static void start_waiting(struct rm_application *application, struct request *request)
{
    struct request *before = application->waiting ? application->waiting->prev : NULL;
    while (before != NULL && is_served_before(request->key, before->key)) {
        before = before == application->waiting ? NULL : before->prev;
    }
    DL_APPEND_ELEM(application->waiting, before, request);
}

static void set_count(struct rm_application *application, struct request *request, struct row *row,
                      int32_t count)
{
    if (row == request->any) {
        application->pending += (int64_t)count - row->count;
        if (row->count == 0 && count > 0) {
            start_waiting(application, request);
        } else if (row->count > 0 && count == 0) {
            DL_DELETE(application->waiting, request);
        }
    }
    row->count = count;
}

void requests_store(const struct rm *rm, struct rm_application *application, const struct ask *ask)
{
    struct request_key key = {ask->priority, ask->allocation_request_id};
    struct request *request = requests_find(application, key);
    if (request == NULL) {
        request = alloc_zeroed(1, sizeof(*request));
        request->key = key;
        HASH_ADD(hh, application->requests, key, sizeof(key), request);
    }
    struct size size = size_normalised(rm, ask->capability);
    struct row *row = ensure_row(request, ask->resource_name, size);
    row->size = size;
    row->relax_locality = ask->relax_locality;
    if (row == request->any) {
        free(request->label);
        request->label = alloc_string(label_of(application, ask));
    }
    set_count(application, request, row, ask->containers > 0 ? ask->containers : 0);
}

static const char *row_name(const struct node *node, enum locality level)
{
    const char *const names[] = {node->host, node->rack, RESOURCE_ANY};
    return names[level];
}

void requests_take(struct rm_application *application, struct held_container *container)
{
    struct request *request = requests_find(application, container->request);
    for (enum locality level = container->locality; level <= LOCALITY_ANY; level++) {
        struct row *row = requests_row(request, row_name(container->node, level));
        if (row == NULL) { /* a host that shares its rack's name */
            continue;
        }
        container->relaxed[level] = row->relax_locality;
        set_count(application, request, row, row->count - 1);
        if (row->count == 0) {
            request->any = row == request->any ? NULL : request->any;
            HASH_DEL(request->rows, row);
            free(row);
        }
    }
}

void requests_give_back(struct rm_application *application, const struct held_container *container)
{
    struct request *request = requests_find(application, container->request);
    for (enum locality level = container->locality; level <= LOCALITY_ANY; level++) {
        struct row *row = ensure_row(request, row_name(container->node, level), container->size);
        if (row->count == 0) {
            /* The row comes back as it was asked, and a strict ask must stay strict. */
            row->relax_locality = container->relaxed[level];
        }
        if (row->count < INT32_MAX) {
            set_count(application, request, row, row->count + 1);
        }
    }
}

static void free_request(struct request *request)
{
    struct row *row = request->rows;
    HASH_CLEAR(hh, request->rows);
    for (struct row *next; row != NULL; row = next) {
        next = row->hh.next;
        free(row);
    }
    free(request->label);
    free(request);
}

void requests_clear(struct rm_application *application)
{
    struct request *request = application->requests;
    HASH_CLEAR(hh, application->requests);
    for (struct request *next; request != NULL; request = next) {
        next = request->hh.next;
        free_request(request);
    }
    application->waiting = NULL;
    application->pending = 0;
}
