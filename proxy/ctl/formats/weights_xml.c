#include "proxy/ctl/formats/weights_xml.h"

#include <string.h>
#include <strings.h>

#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/text_file.h"
#include "proxy/config/xml_file.h"
#include "proxy/ctl/formats/policy_edit.h"
#include "proxy/ctl/formats/routeradmin.h"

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

bool weights_xml_read(struct invocation *run, const char *text, const char *origin, json_t *queues)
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
