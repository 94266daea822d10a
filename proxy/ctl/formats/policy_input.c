#include "proxy/ctl/formats/policy_input.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "proxy/config/hadoop/hadoop_weights.h"
#include "proxy/config/policy/policy_file.h"
#include "proxy/ctl/formats/policy_edit.h"
#include "proxy/ctl/formats/routeradmin.h"
#include "proxy/ctl/formats/weights_xml.h"
#include "proxy/ctl/output/show.h"
#include "proxy/http/json_text.h"

#define BLANKS " \t\n"

/* Any of the object's keys that holds `part`, in any letter case, or NULL. */
static const char *key_with(json_t *object, const char *part)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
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
    const char *key;
    json_t *value;
    json_object_foreach (document->root, key, value) {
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
        return weights_xml_read(run, text, origin, input->queues);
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
