#include "proxy/store/file/operator_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/config/secret_file.h"
#include "proxy/store/common/draft.h"
#include "proxy/store/common/formats.h"
#include "proxy/store/common/operators.h"

/* For json_decref. Fails with NULL. */
static json_t *load(struct arena *arena, const char *path, struct error *error)
{
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        return json_pack("{s{}}", OWN_OPERATORS);
    }
    const char *text = secret_file_read_own(arena, path, error);
    json_t *whole = text ? formats_read_own(bytes_of_string(text), OWN_OPERATORS, error) : NULL;
    if (text != NULL && whole == NULL) {
        error_prefix(error, "%s", path);
    }
    return whole;
}

enum store_status operator_file_visit(const char *policy_file, const struct store_operator *change,
                                      json_t **out, struct error *error)
{
    char real_path[PATH_MAX];
    *out = NULL;
    if (realpath(policy_file, real_path) == NULL) {
        error_set(error, "%s: %s", policy_file, strerror(errno));
        return STORE_FAILED;
    }
    struct arena arena = {0};
    const char *path = arena_format(&arena, "%s." OWN_OPERATORS, real_path);
    json_t *whole = load(&arena, path, error);
    enum store_status status = whole != NULL ? STORE_OK : STORE_FAILED;
    *out = json_incref(json_object_get(whole, OWN_OPERATORS));
    if (status == STORE_OK && change != NULL) {
        status = operators_change(*out, OPERATOR_FILE_KEY, change, error);
    }
    if (status == STORE_OK && change != NULL) {
        struct bytes text = formats_write_own(&arena, json_incref(whole));
        if (!draft_save(path, arena_format(&arena, "%.*s\n", (int)text.size, text.data), error)) {
            status = STORE_FAILED;
        }
    }
    json_decref(whole);
    arena_free(&arena);
    return status;
}
