#include "proxy/ctl/formats/split_case.h"

#include <math.h>
#include <strings.h>

#include "proxy/config/json_loops.h"
#include "proxy/config/policy/policy_file.h"

enum { DEFAULT_MEMORY_MB = 1024 };

typedef bool item_reader(const struct document *document, const json_t *item,
                         struct split_case *question);

static bool require(const struct document *document, const json_t *object, const char *key)
{
    return json_object_get(object, key) ||
           document_refuse(document, object, NULL, "\"%s\" is missing", key);
}

static bool read_list(const struct document *document, const char *key, item_reader *read,
                      struct split_case *question)
{
    const json_t *list = json_object_get(document->root, key);
    if (list != NULL && !json_is_array(list)) {
        return document_refuse(document, document->root, key, "\"%s\" must be an array", key);
    }
    FOR_EACH_ITEM (i, item, list) {
        if (!json_is_object(item)) {
            return document_refuse(document, document->root, key, "%s[%zu] must be an object", key,
                                   i);
        }
        if (!read(document, item, question)) {
            return error_append(document->error, ", in %s[%zu]", key, i);
        }
    }
    return true;
}

static bool read_number_of(const struct document *document, const json_t *item, const char *key,
                           struct split_case *question, int *subcluster)
{
    const char *id = "";
    if (!require(document, item, key) || !document_string(document, item, key, &id)) {
        return false;
    }
    *subcluster = subcluster_number(&question->names, id, document->error);
    if (*subcluster == NO_SUBCLUSTER) {
        document_locate_error(document, item, key);
        return false;
    }
    return true;
}

static bool read_subcluster(const struct document *document, const json_t *item,
                            struct split_case *question)
{
    struct split_view *view = &question->view;
    int s = 0;
    bool active = true;
    if (!read_number_of(document, item, "id", question, &s) ||
        !document_number(document, item, "weight", 0, INFINITY, &question->policy.weights[s]) ||
        !document_bool(document, item, "active", &active) ||
        !document_integer(document, item, "headroom_mb", 0, INT64_MAX, &view->headroom_mb[s])) {
        return false;
    }
    if (subcluster_in(s, question->members)) {
        return document_refuse(document, item, "id", "sub-cluster \"%s\" is listed twice",
                               question->names.names[s]);
    }
    question->members |= subcluster_bit(s);
    question->policy.ranks[s] = (uint8_t)subcluster_count(question->members);
    view->active |= active ? subcluster_bit(s) : 0;
    view->heard |= json_object_get(item, "headroom_mb") ? subcluster_bit(s) : 0;
    return true;
}

static bool read_node(const struct document *document, const json_t *item,
                      struct split_case *question)
{
    const char *host = "";
    const char *rack = NULL;
    int s = 0;
    if (!require(document, item, "host") || !document_string(document, item, "host", &host) ||
        !document_string(document, item, "rack", &rack) ||
        !read_number_of(document, item, "subcluster", question, &s)) {
        return false;
    }
    struct location known = topology_locate(question->topology, host);
    if (known.kind == LOCATION_HOST && !subcluster_in(s, known.owners)) {
        return document_refuse(document, item, "host",
                               "host \"%s\" is listed under two sub-clusters", host);
    }
    topology_put_host(question->topology, host, rack, s);
    return true;
}

static bool read_execution_type(const struct document *document, const json_t *item,
                                enum execution_type *out)
{
    const char *name = "GUARANTEED";
    if (!document_string(document, item, "execution_type", &name)) {
        return false;
    }
    *out = strcasecmp(name, "GUARANTEED") == 0 ? EXECUTION_GUARANTEED : EXECUTION_OPPORTUNISTIC;
    return *out == EXECUTION_GUARANTEED || strcasecmp(name, "OPPORTUNISTIC") == 0 ||
           document_refuse(document, item, "execution_type",
                           "\"execution_type\" must be GUARANTEED or OPPORTUNISTIC");
}

static bool read_ask(const struct document *document, const json_t *item,
                     struct split_case *question)
{
    struct resource *size = arena_alloc(&question->arena, 1, sizeof(*size));
    size->memory_mb = DEFAULT_MEMORY_MB;
    struct ask ask = {.capability = size, .relax_locality = true};
    int64_t priority = 0;
    int64_t containers = 0;
    if (!require(document, item, "resource_name") || !require(document, item, "containers") ||
        !document_string(document, item, "resource_name", &ask.resource_name) ||
        !document_integer(document, item, "containers", 0, INT32_MAX, &containers) ||
        !document_integer(document, item, "priority", INT32_MIN, INT32_MAX, &priority) ||
        !document_integer(document, item, "allocation_request_id", INT64_MIN, INT64_MAX,
                          &ask.allocation_request_id) ||
        !document_integer(document, item, "memory_mb", 0, INT64_MAX, &size->memory_mb) ||
        !document_bool(document, item, "relax_locality", &ask.relax_locality) ||
        !read_execution_type(document, item, &ask.execution_type)) {
        return false;
    }
    ask.priority = (int32_t)priority;
    ask.containers = (int32_t)containers;
    *ARRAY_PUSH(&question->arena, question->asks) = ask;
    return true;
}

static bool read_policy(const struct document *document, struct policy *policy)
{
    const json_t *root = document->root;
    const char *name = policy_name(policy->kind);
    return document_number(document, root, "alpha", 0, 1, &policy->alpha) &&
           document_string(document, root, "policy", &name) &&
           (policy_kind_of_name(name, &policy->kind, document->error) ||
            document_locate_error(document, root, "policy"));
}

static bool read_order(const struct document *document, struct split_case *question)
{
    return json_object_get(document->root, "order") == NULL ||
           policy_file_read_order(document, document->root, "order",
                                  (struct policy_scope){&question->names, question->members},
                                  &question->policy);
}

static bool read_home(const struct document *document, struct split_case *question)
{
    if (question->members == 0) {
        return document_refuse(document, document->root, "subclusters",
                               "\"subclusters\" must list one or more");
    }
    const char *home = question->names.names[0];
    if (!document_string(document, document->root, "home", &home)) {
        return false;
    }
    question->view.home = subcluster_find(&question->names, home);
    return question->view.home != NO_SUBCLUSTER ||
           document_refuse(document, document->root, "home",
                           "home \"%s\" is not among the sub-clusters", home);
}

bool split_case_read(const struct document *document, struct split_case *question)
{
    const json_t *root = document->root;
    question->policy = policy_default();
    question->topology = topology_create(&question->view.hash_key);
    question->view.policy = &question->policy;
    question->view.topology = question->topology;
    question->view.queue = "default";
    if (!json_is_object(root)) {
        return document_refuse(document, root, NULL, "a case must be an object: {...}");
    }
    return document_string(document, root, "name", &question->name) &&
           document_string(document, root, "queue", &question->view.queue) &&
           read_policy(document, &question->policy) &&
           read_list(document, "subclusters", read_subcluster, question) &&
           read_home(document, question) && read_order(document, question) &&
           read_list(document, "nodes", read_node, question) && require(document, root, "asks") &&
           read_list(document, "asks", read_ask, question);
}

void split_case_free(struct split_case *question)
{
    topology_destroy(question->topology);
    subcluster_names_free(&question->names);
    arena_free(&question->arena);
}
