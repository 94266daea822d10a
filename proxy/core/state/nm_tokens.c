#include "proxy/core/state/nm_tokens.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "common/base/alloc.h"

static void set_undelivered(struct nm_tokens *tokens, struct kept_nm_token *token, bool undelivered)
{
    if (undelivered && token->prev == NULL) {
        DL_APPEND(tokens->undelivered, token);
    } else if (!undelivered && token->prev != NULL) {
        DL_DELETE(tokens->undelivered, token);
        token->prev = NULL;
    }
    dirty_records_mark(tokens->dirty, &token->stored);
}

static void drop(struct nm_tokens *tokens, struct kept_nm_token *token)
{
    set_undelivered(tokens, token, false);
    HASH_DELETE(hh, tokens->table, token);
    dirty_records_delete(tokens->dirty, &token->stored);
    bytes_free(&token->raw);
    free(token);
}

void nm_tokens_free(struct nm_tokens *tokens)
{
    while (tokens->table != NULL) {
        drop(tokens, tokens->table);
    }
}

static struct bytes node_key(struct arena *arena, const char *host, int32_t port)
{
    return arena_join(arena, (struct bytes){(const uint8_t *)&port, sizeof(port)},
                      bytes_of_string(host));
}

static struct kept_nm_token *find(const struct nm_tokens *tokens, struct bytes node)
{
    struct kept_nm_token *entry;
    HASH_FIND(hh, tokens->table, node.data, node.size, entry);
    return entry;
}

bool nm_tokens_have(const struct nm_tokens *tokens, struct arena *arena, const char *host,
                    int32_t port)
{
    return find(tokens, node_key(arena, host, port)) != NULL;
}

struct kept_nm_token *nm_tokens_put(struct nm_tokens *tokens, struct arena *arena,
                                    const struct nm_token *token, bool lasting)
{
    struct bytes node = node_key(arena, token->host, token->port);
    struct kept_nm_token *entry = find(tokens, node);
    if (entry == NULL) {
        entry = alloc_zeroed(1, sizeof(*entry) + node.size);
        memcpy(entry->node, node.data, node.size);
        HASH_ADD_KEYPTR(hh, tokens->table, entry->node, node.size, entry);
        dirty_records_add(tokens->dirty, &entry->stored, RECORD_NM_TOKEN);
    }
    if (!bytes_equal(entry->raw, token->raw)) {
        bytes_assign(&entry->raw, token->raw);
        entry->lasting = lasting;
        set_undelivered(tokens, entry, true);
    }
    return entry;
}

void nm_tokens_put_all(struct nm_tokens *tokens, struct arena *arena, nm_token_array all,
                       bool lasting)
{
    for (size_t i = 0; i < all.count; i++) {
        nm_tokens_put(tokens, arena, &all.items[i], lasting);
    }
}

void nm_tokens_mark_delivered(struct nm_tokens *tokens, struct kept_nm_token *token)
{
    if (token->lasting) {
        set_undelivered(tokens, token, false);
    } else {
        drop(tokens, token);
    }
}

void nm_tokens_deliver(struct nm_tokens *tokens, struct arena *arena, nm_token_array *out)
{
    struct kept_nm_token *token;
    struct kept_nm_token *next;
    DL_FOREACH_SAFE (tokens->undelivered, token, next) {
        ARRAY_PUSH(arena, *out)->raw = arena_bytes(arena, token->raw);
        nm_tokens_mark_delivered(tokens, token);
    }
}

void nm_tokens_begin_attempt(struct nm_tokens *tokens)
{
    struct kept_nm_token *token;
    struct kept_nm_token *next;
    HASH_ITER (hh, tokens->table, token, next) {
        if (token->lasting) {
            set_undelivered(tokens, token, true);
        } else {
            drop(tokens, token);
        }
    }
}
