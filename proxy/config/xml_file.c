#include "proxy/config/xml_file.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <string.h>

#include "proxy/config/text_file.h"

/* The first fault of a parse. */
struct fault {
    struct error error;
    int line;
};

/* A fault of the encoding has no line. The one that follows from it has. */
static void note_fault(struct fault *fault, int line, const char *message)
{
    if (fault->error.message[0] == '\0') {
        error_set(&fault->error, "bad XML: %.*s", (int)strcspn(message, "\n"), message);
    }
    fault->line = fault->line ?: line;
}

static void on_error(void *context, xmlError *error)
{
    if (error->level >= XML_ERR_ERROR && error->domain != XML_FROM_NAMESPACE) {
        note_fault(context, error->line, error->message ?: "");
    }
}

/* An entity could read other files, or grow without bound. */
static void on_entity(void *context, const xmlChar *name, int type, const xmlChar *public_id,
                      const xmlChar *system_id,
                      xmlChar *content) /* NOLINT(readability-non-const-parameter) */
{
    (void)name, (void)type, (void)public_id, (void)system_id, (void)content;
    xmlParserCtxt *parser = context;
    note_fault(parser->_private, xmlSAX2GetLineNumber(parser),
               "a DOCTYPE may declare no entity; write its text in its place");
    xmlStopParser(parser);
}

xmlDoc *xml_file_parse(const struct xml_file *file, struct bytes bytes)
{
    struct fault fault = {0};
    xmlInitParser();
    xmlParserCtxt *parser = xmlNewParserCtxt();
    parser->_private = &fault;
    parser->sax->entityDecl = on_entity;
    /* Later versions of the library make the handler's error const. */
    xmlSetStructuredErrorFunc(&fault, (xmlStructuredErrorFunc)on_error);
    xmlDoc *document =
        xmlCtxtReadMemory(parser, (const char *)bytes.data, (int)bytes.size, NULL, NULL,
                          XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_BIG_LINES);
    xmlSetStructuredErrorFunc(NULL, NULL);
    xmlFreeParserCtxt(parser);
    if (document != NULL && fault.error.message[0] == '\0') {
        return document;
    }
    xmlFreeDoc(document);
    note_fault(&fault, 1, "the file is empty");
    error_set(file->error, "%s:%d: %s", file->origin, file->lines_before + fault.line,
              fault.error.message);
    return NULL;
}

bool xml_file_locate_error(const struct xml_file *file, const xmlNode *node)
{
    return error_prefix(file->error, "%s:%ld", file->origin,
                        file->lines_before + xmlGetLineNo(node));
}

const char *xml_file_text(struct arena *arena, const xmlNode *node)
{
    xmlChar *content = xmlNodeGetContent(node);
    char *text = arena_string(arena, (const char *)content ?: "");
    xmlFree(content);
    return text_file_trim(text);
}
