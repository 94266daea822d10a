#include "proxy/store/common/operators.h"

#include <sodium.h>
#include <string.h>
#include <time.h>

#include "common/base/timestamp.h"
#include "proxy/config/document.h"
#include "proxy/config/secret_file.h"
#include "proxy/store/common/formats.h"

#define TOKEN_PREFIX "operator."
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { SECRET_LENGTH = 64 };

bool operators_check_name(const char *name, struct error *error)
{
    size_t length = strspn(name, LETTERS_AND_DIGITS "._-@");
    return (name[length] == '\0' && length <= OPERATORS_LONGEST_NAME &&
            strspn(name, LETTERS_AND_DIGITS "_") > 0) ||
           error_set(error,
                     "an operator's name has 1 to %d letters, digits and . _ - @, and starts with "
                     "none of . - @",
                     OPERATORS_LONGEST_NAME);
}

const char *operators_invent_token(struct arena *arena, const char *name)
{
    return arena_format(arena, TOKEN_PREFIX "%s.%s", name, secret_file_invent(arena));
}

const char *operators_name_in(struct arena *arena, const char *token)
{
    if (token == NULL || strncmp(token, TOKEN_PREFIX, strlen(TOKEN_PREFIX)) != 0) {
        return NULL;
    }
    char *name = arena_string(arena, token + strlen(TOKEN_PREFIX));
    char *dot = strrchr(name, '.');
    if (dot == NULL || strspn(dot + 1, LETTERS_AND_DIGITS) != SECRET_LENGTH ||
        dot[1 + SECRET_LENGTH] != '\0') {
        return NULL;
    }
    *dot = '\0';
    return operators_check_name(name, &(struct error){0}) ? name : NULL;
}

static const char *digest_of(struct arena *arena, const char *key, const char *token)
{
    return formats_fingerprint(arena, bytes_of_string(arena_format(arena, "%s %s", key, token)));
}

bool operators_have_token(const json_t *operators, const char *key, const char *token)
{
    struct arena arena = {0};
    const json_t *stored =
        json_object_get(json_object_get(operators, operators_name_in(&arena, token)), "digest");
    const char *digest = json_is_string(stored) ? digest_of(&arena, key, token) : NULL;
    bool has = digest != NULL && json_string_length(stored) == strlen(digest) &&
               sodium_memcmp(json_string_value(stored), digest, strlen(digest)) == 0;
    arena_free(&arena);
    return has;
}

enum store_status operators_change(json_t *operators, const char *key,
                                   const struct store_operator *change, struct error *error)
{
    const char *present = document_key(operators, change->name);
    if (change->token == NULL) {
        error_set(error, "no operator is named \"%s\"", change->name);
        return present != NULL && json_object_del(operators, present) == 0 ? STORE_OK
                                                                           : STORE_NOT_FOUND;
    }
    if (present != NULL) {
        error_set(error, "%s has a token already; revoke that first", present);
        return STORE_CONFLICT;
    }
    if (json_object_size(operators) >= OPERATORS_MAX) {
        error_set(error, "%d operators have a token, which is the limit", OPERATORS_MAX);
        return STORE_INVALID;
    }
    struct arena arena = {0};
    json_object_set_new(operators, change->name,
                        json_pack("{ss ss ss?}", "digest", digest_of(&arena, key, change->token),
                                  "since", timestamp_format(time(NULL)).text, "author",
                                  change->author));
    arena_free(&arena);
    return STORE_OK;
}
