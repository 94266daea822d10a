#include "proxy/ctl/weights_xml.h"

#include <expat.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/hadoop_weights.h"
#include "proxy/config/text_file.h"
#include "proxy/ctl/policy_edit.h"

#define BLANKS " \t\n"
#define IN(element) (1U << (element))

enum element { TOP, ROOT, ITEM, QUEUE, AMRM, ROUTER, INFO, NAME, ALPHA, ID, WEIGHT, ELEMENT_COUNT };

enum { MAX_DEPTH = 7, MAX_TEXT_SIZE = 4 * KIB };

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

struct level {
    enum element element;
    unsigned children; /* those seen so far */
};

struct reader {
    struct invocation *run;
    XML_Parser parser;
    json_t *queues;
    struct level path[MAX_DEPTH]; /* `elements` allows no deeper nesting */
    int depth;
    char text[MAX_TEXT_SIZE];
    size_t text_size;
    const char *values[ELEMENT_COUNT]; /* the text that each last held */
    json_t *amrm, *router;             /* of the queue in hand */
    double alpha;
    int refused_at; /* the line, or 0 */
};

static void stop_unless(struct reader *reader, bool well)
{
    if (!well) {
        reader->refused_at = (int)XML_GetCurrentLineNumber(reader->parser);
        XML_StopParser(reader->parser, XML_FALSE);
    }
}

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

static bool enter(struct reader *reader, const char *name)
{
    struct level *parent = &reader->path[reader->depth];
    enum element e = ROOT;
    while (e < ELEMENT_COUNT && !((elements[e].parents & IN(parent->element)) &&
                                  strcasecmp(name, elements[e].name) == 0)) {
        e++;
    }
    if (e == ELEMENT_COUNT) {
        return refuse_element(&reader->run->error, name, parent->element);
    }
    if ((parent->children & IN(e)) && !elements[e].repeats) {
        return error_set(&reader->run->error, "<%s> is there twice", name);
    }
    parent->children |= IN(e);
    reader->path[++reader->depth] = (struct level){.element = e};
    reader->text_size = 0;
    if (e == QUEUE) {
        reader->amrm = invocation_keep(reader->run, json_object());
        reader->router = invocation_keep(reader->run, json_object());
        reader->alpha = 0;
    }
    return true;
}

static bool require(const struct reader *reader, const struct level *level, enum element child)
{
    return (level->children & IN(child)) ||
           error_set(&reader->run->error, "<%s> has no <%s>", elements[level->element].name,
                     elements[child].name);
}

static bool leave(struct reader *reader)
{
    struct invocation *run = reader->run;
    const struct level *level = &reader->path[reader->depth--];
    const char **values = reader->values;
    while (reader->text_size > 0 && strchr(BLANKS, reader->text[reader->text_size - 1])) {
        reader->text_size--;
    }
    reader->text[reader->text_size] = '\0';
    values[level->element] = arena_string(&run->arena, reader->text + strspn(reader->text, BLANKS));
    switch (level->element) {
    case ALPHA:
        return hadoop_weights_alpha(values[ALPHA], &reader->alpha, &run->error);
    case INFO:
        return require(reader, level, ID) && require(reader, level, WEIGHT) &&
               hadoop_weights_add(reader->path[reader->depth].element == AMRM ? reader->amrm
                                                                              : reader->router,
                                  values[ID], values[WEIGHT], &run->error);
    case QUEUE:
        return require(reader, level, NAME) && hadoop_weights_check(reader->amrm, &run->error) &&
               policy_edit_add(run, reader->queues, values[NAME],
                               hadoop_weights_policy(reader->amrm, reader->alpha));
    case ITEM:
        return require(reader, level, QUEUE);
    case ROOT:
        return require(reader, level, ITEM);
    default:
        return true;
    }
}

static bool add_text(struct reader *reader, const char *text, size_t size)
{
    enum element element = reader->path[reader->depth].element;
    if (element < NAME) {
        size_t blanks = 0;
        while (blanks < size && strchr(BLANKS, text[blanks])) {
            blanks++;
        }
        return blanks == size ||
               error_set(&reader->run->error, "stray text in <%s>", elements[element].name);
    }
    if (reader->text_size + size >= MAX_TEXT_SIZE) {
        return error_set(&reader->run->error, "<%s> is longer than the limit of %d bytes",
                         elements[element].name, MAX_TEXT_SIZE);
    }
    memcpy(reader->text + reader->text_size, text, size);
    reader->text_size += size;
    return true;
}

/* expat may call a handler again after it is told to stop. */

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    struct reader *reader = context;
    stop_unless(reader, reader->refused_at != 0 || enter(reader, name));
}

static void on_end(void *context, const char *name)
{
    (void)name;
    struct reader *reader = context;
    stop_unless(reader, reader->refused_at != 0 || leave(reader));
}

static void on_text(void *context, const char *text, int size)
{
    struct reader *reader = context;
    stop_unless(reader, reader->refused_at != 0 || add_text(reader, text, (size_t)size));
}

static void on_doctype(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset)
{
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    struct reader *reader = context;
    stop_unless(reader, error_set(&reader->run->error, "a DOCTYPE is not allowed; remove it"));
}

bool weights_xml_read(struct invocation *run, const char *text, const char *origin, json_t *queues)
{
    const char *start = text + strspn(text, BLANKS); /* XML allows nothing before its declaration */
    struct reader reader = {.run = run, .parser = XML_ParserCreate(NULL), .queues = queues};
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    bool read = XML_Parse(reader.parser, start, (int)strlen(start), XML_TRUE) == XML_STATUS_OK;
    if (!read && reader.refused_at == 0) {
        reader.refused_at = (int)XML_GetCurrentLineNumber(reader.parser);
        error_set(&run->error, "bad XML: %s", XML_ErrorString(XML_GetErrorCode(reader.parser)));
    }
    XML_ParserFree(reader.parser);
    return read || error_prefix(&run->error, "%s:%d", origin,
                                reader.refused_at + text_file_count_lines(text, start));
}
