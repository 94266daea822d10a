/* The operators who have a token of their own, as a store holds them: {NAME: {"digest", "since",
 * "author"}}. A token reads "operator.NAME.SECRET". Its digest is made with a key that the store
 * names, so that who can write there and lacks the key cannot add a token. It does no I/O. */
#ifndef PROXY_STORE_COMMON_OPERATORS_H
#define PROXY_STORE_COMMON_OPERATORS_H

#include "proxy/store/store.h"

#define OWN_OPERATORS "operators" /* our record, which holds the object under this name */

enum { OPERATORS_LONGEST_NAME = 64, OPERATORS_MAX = 1000 };

bool operators_check_name(const char *name, struct error *error);

/* A new token for a checked name. */
const char *operators_invent_token(struct arena *arena, const char *name);

/* The name in a token, or NULL if the token is NULL or does not have the form of an operator's. */
const char *operators_name_in(struct arena *arena, const char *token);

/* `operators` may be NULL. */
bool operators_have_token(const json_t *operators, const char *key, const char *token);

/* Adds an operator to the object, or removes one. */
enum store_status operators_change(json_t *operators, const char *key,
                                   const struct store_operator *change, struct error *error);

#endif
