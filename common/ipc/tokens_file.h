/* Hadoop's credentials file, such as container_tokens, as bytes. */
#ifndef COMMON_IPC_TOKENS_FILE_H
#define COMMON_IPC_TOKENS_FILE_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/yarn/token.h"

/* A larger file is refused, so a reader need not take in more than this and one byte. */
#define TOKENS_FILE_MAX_BYTES ((size_t)4 << 20)
#define TOKENS_FILE_MAX_TOKENS 10000

enum tokens_file_version { TOKENS_FILE_WRITABLE = 0, TOKENS_FILE_PROTOBUF = 1 };

/* The tokens of a file, in its order. Its aliases and secret keys are of no use here. */
struct tokens_file {
    ARRAY(struct token) tokens;
};

/* Reads either version. The result lives in `arena`, and borrows nothing from `contents`. */
bool tokens_file_parse(struct tokens_file *file, struct arena *arena, struct bytes contents,
                       struct error *error);

/* The first token of a kind, or NULL. */
const struct token *tokens_file_find(const struct tokens_file *file, const char *kind);

/* The contents of a file, in `arena`. Each token's alias is its service, as in Hadoop. */
struct bytes tokens_file_format(struct arena *arena, enum tokens_file_version version,
                                const struct token *tokens, size_t count);

#endif
