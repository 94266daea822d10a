#include "proxy/ctl/formats/policy_input.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/json_loops.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/config/text_file.h"
#include "proxy/config/xml_file.h"
#include "proxy/ctl/formats/policy_edit.h"
#include "proxy/ctl/formats/routeradmin.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

/* ---- Hadoop's federation-weights.xml ---- */

#define IN(element) (1U << (element))

enum element { TOP, ROOT, ITEM, QUEUE, AMRM, ROUTER, INFO, NAME, ALPHA, ID, WEIGHT, ELEMENT_COUNT };

/* Those from NAME on hold text, and the others hold elements. */
static const struct {
    const char *name;
    unsigned parents;
    bool repeats;
} elements[ELEMENT_COUNT] = {
    [TOP] = {"the file", 0, false},
    [ROOT] = {"federationWeights", IN(TOP), false},
    [ITEM] = {"weight", IN(ROOT), true},
    [QUEUE] = {"queue", IN(ITEM), true},
    [AMRM] = {"amrmPolicyWeights", IN(QUEUE), false},
    [ROUTER] = {"routerPolicyWeights", IN(QUEUE), false},
    [INFO] = {"subClusterIdInfo", IN(AMRM) | IN(ROUTER), true},
    [NAME] = {"name", IN(QUEUE), false},
    [ALPHA] = {"headroomAlpha", IN(QUEUE), false},
    [ID] = {"id", IN(INFO), false},
    [WEIGHT] = {"weight", IN(INFO), false},
};

struct reader {
    struct invocation *run;
    struct xml_file xml;
    json_t *queues;
    const char *values[ELEMENT_COUNT]; /* the text that each last held */
    json_t *amrm, *router;             /* of the queue in hand */
    double alpha;
};

static bool refuse_element(struct error *error, const char *name, enum element parent)
{
    error_set(error, "unknown element <%.100s> in %s, which takes", name, elements[parent].name);
    for (int e = 0; e < ELEMENT_COUNT; e++) {
        if (elements[e].parents & IN(parent)) {
            error_append(error, " <%s>", elements[e].name);
        }
    }
    return error_append(error, "%s", parent >= NAME ? " only text" : "");
}

/* Finds out what the element is, and adds it to its parent's `children`. */
static bool enter(struct reader *reader, const char *name, enum element parent, unsigned *children,
                  enum element *out)
{
    enum element e = ROOT;
    while (e < ELEMENT_COUNT &&
           !((elements[e].parents & IN(parent)) && strcasecmp(name, elements[e].name) == 0)) {
        e++;
    }
    if (e == ELEMENT_COUNT) {
        return refuse_element(&reader->run->error, name, parent);
    }
    if ((*children & IN(e)) && !elements[e].repeats) {
        return error_set(&reader->run->error, "<%s> is there twice", name);
    }
    *children |= IN(e);
    *out = e;
    if (e == QUEUE) {
        reader->amrm = invocation_keep(reader->run, json_object());
        reader->router = invocation_keep(reader->run, json_object());
        reader->alpha = 0;
    }
    return true;
}

static bool require(struct error *error, enum element e, unsigned children, enum element child)
{
    return (children & IN(child)) ||
           error_set(error, "<%s> has no <%s>", elements[e].name, elements[child].name);
}

static bool leave(struct reader *reader, enum element e, enum element parent, unsigned children)
{
    struct invocation *run = reader->run;
    struct error *error = &run->error;
    const char **values = reader->values;
    switch (e) {
    case ALPHA:
        return routeradmin_alpha(run, values[ALPHA], &reader->alpha);
    case INFO:
        return require(error, e, children, ID) && require(error, e, children, WEIGHT) &&
               hadoop_weights_add(parent == AMRM ? reader->amrm : reader->router, values[ID],
                                  values[WEIGHT], error);
    case QUEUE:
        return require(error, e, children, NAME) && hadoop_weights_check(reader->amrm, error) &&
               policy_edit_add(run, reader->queues, values[NAME],
                               hadoop_weights_policy(reader->amrm, reader->alpha));
    case ITEM:
        return require(error, e, children, QUEUE);
    case ROOT:
        return require(error, e, children, ITEM);
    default:
        return true;
    }
}

static bool read_element(struct reader *reader, const xmlNode *node, enum element parent,
                         unsigned *siblings)
{
    struct arena *arena = &reader->run->arena;
    enum element e = TOP;
    if (!enter(reader, (const char *)node->name, parent, siblings, &e)) {
        return xml_file_locate_error(&reader->xml, node);
    }
    unsigned children = 0;
    for (const xmlNode *child = node->children; child != NULL; child = child->next) {
        if (child->type == XML_ELEMENT_NODE && !read_element(reader, child, e, &children)) {
            return false;
        }
        if (child->type == XML_TEXT_NODE && e < NAME && *xml_file_text(arena, child) != '\0') {
            return XML_FILE_REFUSE(&reader->xml, child, "stray text in <%s>", elements[e].name);
        }
    }
    reader->values[e] = e >= NAME ? xml_file_text(arena, node) : NULL;
    return leave(reader, e, parent, children) || xml_file_locate_error(&reader->xml, node);
}

/* Adds the policy of each queue to the object `queues`. Router weights are checked and left out.
 * Fails with a message that names `origin`, the line and the cause. */
static bool read_xml(struct invocation *run, const char *text, const char *origin, json_t *queues)
{
    const char *start = strchr(text, '<'); /* XML allows nothing before its declaration */
    struct reader reader = {
        .run = run,
        .xml = {origin, text_file_count_lines(text, start), &run->error},
        .queues = queues,
    };
    struct bytes bytes = bytes_of_string(start);
    bytes.size--; /* so that a fault at the end is on the last line */
    xmlDoc *document = xml_file_parse(&reader.xml, bytes);
    bool read = document != NULL &&
                read_element(&reader, xmlDocGetRootElement(document), TOP, &(unsigned){0});
    xmlFreeDoc(document);
    return read;
}

/* ---- JSON, and which form a text has ---- */

#define BLANKS " \t\n"

/* Any of the object's keys that holds `part`, in any letter case, or NULL. */
static const char *key_with(json_t *object, const char *part)
{
    FOR_EACH_MEMBER (key, value, object) {
        if (strcasestr(key, part)) {
            return key;
        }
    }
    return NULL;
}

static const char *lone_queue(const struct invocation *run)
{
    return run->flags[FLAG_QUEUE] ? run->flags[FLAG_QUEUE] : "*";
}

/* Later releases of Hadoop may add keys, but a misspelt alpha must not become 0. */
static bool check_hadoop_keys(struct invocation *run, const struct document *document)
{
    enum { MAX_KEYS = 32 };
    if (json_object_size(document->root) > MAX_KEYS) {
        return document_refuse(document, document->root, NULL, "has more than %d keys", MAX_KEYS);
    }
    FOR_EACH_MEMBER (key, value, document->root) {
        if (strcasecmp(key, "amrmPolicyWeights") == 0 || strcasecmp(key, "headroomAlpha") == 0 ||
            strcasecmp(key, "routerPolicyWeights") == 0) {
            continue;
        }
        document_refuse(document, document->root, key,
                        "unknown key \"%.100s\"; the keys here are amrmPolicyWeights, "
                        "routerPolicyWeights, headroomAlpha",
                        key);
        if (strcasestr(key, "alpha") || strcasestr(key, "headroom") || strcasestr(key, "amrm")) {
            return false;
        }
        show_note(run, "%s; it is ignored", run->error.message);
    }
    return true;
}

static bool read_hadoop_json(struct invocation *run, const struct document *document,
                             json_t *queues)
{
    json_t *policy = check_hadoop_keys(run, document) ? hadoop_weights_read(document) : NULL;
    return policy != NULL && policy_edit_add(run, queues, lone_queue(run), policy);
}

/* One queue's policy is made a document on the same lines, so that messages name the right one. */
static const char *as_document(struct invocation *run, const char *policy)
{
    char *queue = json_dumps(invocation_keep(run, json_text(lone_queue(run))), JSON_ENCODE_ANY);
    const char *text = arena_format(&run->arena, "{\"queues\": {%s: %s}}", queue, policy);
    free(queue);
    return text;
}

static bool read_own_json(struct invocation *run, const struct document *document,
                          struct policy_input *input)
{
    json_t *root = document->root;
    input->whole =
        key_with(root, "queue") || !(key_with(root, "policy") || key_with(root, "weights") ||
                                     key_with(root, "alpha") || key_with(root, "placement"));
    input->version = json_object_get(root, "version");
    input->router =
        invocation_keep(run, json_incref(json_object_get(root, document_key(root, "router"))));
    const char *text = input->whole ? document->text : as_document(run, document->text);
    struct policy_file file;
    if (!policy_file_read_edit(bytes_of_string(text), document->origin, &file, &run->error)) {
        return false;
    }
    json_object_update(input->queues, file.queues_json);
    input->tiers = file.tiers_json ? invocation_keep(run, json_incref(file.tiers_json)) : NULL;
    policy_file_free(&file);
    return true;
}

static bool read_text(struct invocation *run, char *text, const char *origin,
                      struct policy_input *input)
{
    if (text[strspn(text, BLANKS)] == '<') {
        return read_xml(run, text, origin, input->queues);
    }
    document_blank_comments(text);
    if (text[strspn(text, BLANKS)] != '{' && text[strspn(text, BLANKS)] != '[') {
        return routeradmin_read(run, text, origin, input->queues);
    }
    struct document document = {
        .origin = origin, .text = text, .first_line = 1, .error = &run->error};
    if (!document_parse(&document, strlen(text), NULL)) {
        return false;
    }
    json_t *root = invocation_keep(run, document.root);
    return key_with(root, "PolicyWeights") || key_with(root, "headroomAlpha")
               ? read_hadoop_json(run, &document, input->queues)
               : read_own_json(run, &document, input);
}

static bool pick_queue(struct invocation *run, const char *origin, struct policy_input *input)
{
    const char *queue = run->flags[FLAG_QUEUE];
    const char *key = policy_edit_find(run, input->queues, queue);
    if (key == NULL) {
        return error_set(&run->error, "%s: has no policy for queue \"%s\"", origin, queue);
    }
    json_t *policy = json_object_get(input->queues, key);
    input->queues = invocation_keep(run, json_pack("{sO}", key, policy));
    input->tiers = NULL;
    input->whole = false;
    return true;
}

bool policy_input_read(struct invocation *run, struct policy_input *input)
{
    *input = (struct policy_input){.queues = invocation_keep(run, json_object())};
    const char *origin;
    char *text = invocation_input(run, POLICY_FILE_MAX_SIZE, &origin);
    bool read = text != NULL && read_text(run, text, origin, input);
    free(text);
    return read && (run->flags[FLAG_QUEUE] == NULL || pick_queue(run, origin, input));
}
