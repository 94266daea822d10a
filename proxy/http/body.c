#include "proxy/http/body.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/config/text_file.h"
#include "proxy/http/reply.h"

static const char *const type_names[] = {
    [JSON_OBJECT] = "an object",       [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
    [JSON_INTEGER] = "a whole number", [JSON_REAL] = "a number", [JSON_TRUE] = "true or false",
};

static bool has_type(const json_t *value, json_type type)
{
    return json_typeof(value) == type || (type == JSON_REAL && json_is_number(value)) ||
           (type == JSON_TRUE && json_is_boolean(value));
}

json_t *body_parse(const struct http_request *request, struct error *error)
{
    if (request->body.size == 0) {
        return json_object();
    }
    char *text = text_file_copy(request->body, "the body", request->route->max_body, error);
    if (text == NULL) {
        return NULL;
    }
    json_error_t fault;
    json_t *body = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    free(text);
    if (body == NULL) {
        error_set(error, "the body is not valid JSON: line %d: %s", fault.line, fault.text);
    }
    return body;
}

static bool check_known(const char *name, const struct body_field *fields, struct error *error)
{
    error_set(error, "unknown field \"%.100s\"; the fields are", name);
    for (const struct body_field *field = fields; field->name != NULL; field++) {
        if (strcmp(field->name, name) == 0) {
            return true;
        }
        error_append(error, "%s %s", field == fields ? "" : ",", field->name);
    }
    return false;
}

bool body_check(json_t *object, const struct body_field *fields, struct error *error)
{
    if (!json_is_object(object)) {
        return error_set(error, "expected a JSON object");
    }
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        if (!check_known(json_object_iter_key(at), fields, error)) {
            return false;
        }
    }
    for (const struct body_field *field = fields; field->name != NULL; field++) {
        const json_t *value = json_object_get(object, field->name);
        bool absent = value == NULL || json_is_null(value);
        if (absent && field->required) {
            return error_set(error, "\"%s\" is missing", field->name);
        }
        if (!absent && !has_type(value, field->type)) {
            return error_set(error, "\"%s\" must be %s", field->name, type_names[field->type]);
        }
    }
    return true;
}

json_t *body_read(struct http_request *request, const struct body_field *fields)
{
    struct error error;
    json_t *body = json_incref(request->parsed) ?: body_parse(request, &error);
    if (body != NULL && body_check(body, fields, &error)) {
        return body;
    }
    json_decref(body);
    http_respond(request, reply_error(request, MHD_HTTP_BAD_REQUEST, "%s", error.message));
    return NULL;
}
