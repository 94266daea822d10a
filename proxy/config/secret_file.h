/* Files that hold one secret as text. No message shows their contents. */
#ifndef PROXY_CONFIG_SECRET_FILE_H
#define PROXY_CONFIG_SECRET_FILE_H

#include "common/base/arena.h"
#include "common/base/error.h"

/* 32 random bytes, in hexadecimal. */
const char *secret_file_invent(struct arena *arena);

/* Makes the file with a new secret and mode 0600, unless it is there. It appears whole or not at
 * all, and of several processes that try at once, only one makes it. */
bool secret_file_ensure(const char *path, struct error *error);

/* The file's text without the blanks around it. Fails with NULL. */
const char *secret_file_read(struct arena *arena, const char *path, struct error *error);

/* The same for a bearer token, which is one word. */
const char *secret_file_read_token(struct arena *arena, const char *path, struct error *error);

/* As secret_file_read, but only from a plain file of this user's that is closed to all others, so
 * that nobody else can have written or read it. */
const char *secret_file_read_own(struct arena *arena, const char *path, struct error *error);

/* Whether its mode lets every user read or write it. Takes NULL. */
bool secret_file_is_exposed(const char *path);

#endif
