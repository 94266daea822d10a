#include "common/base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

enum { BLOCK_SIZE = 32 * 1024 };

struct arena_block {
    struct arena_block *next;
    size_t size;
    size_t used;
    alignas(max_align_t) unsigned char memory[];
};

static struct arena_block *add_block(struct arena_block **at, size_t size)
{
    struct arena_block *block = alloc_resize(NULL, 1, sizeof(*block) + size);
    *block = (struct arena_block){.next = *at, .size = size};
    ASAN_POISON_MEMORY_REGION(block->memory, size);
    *at = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t wanted;
    if (__builtin_mul_overflow(count, size, &wanted) || wanted > SIZE_MAX / 2) {
        abort();
    }
    size_t padded = (wanted + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct arena_block *block = arena->blocks;
    if (padded > BLOCK_SIZE / 4) {
        /* A large piece goes behind the current block, whose free space stays in use. */
        block = add_block(block ? &block->next : &arena->blocks, padded);
    } else if (block == NULL || block->size - block->used < padded) {
        block = add_block(&arena->blocks, BLOCK_SIZE);
    }
    void *memory = block->memory + block->used;
    block->used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, wanted);
    return memset(memory, 0, wanted);
}

struct bytes arena_bytes(struct arena *arena, struct bytes source)
{
    if (source.size == 0) {
        return (struct bytes){0};
    }
    void *copy = arena_alloc(arena, source.size, 1);
    return (struct bytes){memcpy(copy, source.data, source.size), source.size};
}

struct bytes arena_join(struct arena *arena, struct bytes first, struct bytes second)
{
    if (first.size == 0 || second.size == 0) {
        return arena_bytes(arena, first.size ? first : second);
    }
    uint8_t *joined = arena_alloc(arena, first.size + second.size, 1);
    memcpy(joined, first.data, first.size);
    memcpy(joined + first.size, second.data, second.size);
    return (struct bytes){joined, first.size + second.size};
}

char *arena_string(struct arena *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(arena_alloc(arena, size, 1), text, size);
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = arena_alloc(arena, size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity) {
        memset((char *)items + count * size, 0, size);
        return items;
    }
    *capacity = count < 4 ? 4 : count * 2;
    void *larger = arena_alloc(arena, *capacity, size);
    return count ? memcpy(larger, items, count * size) : larger;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (kept == NULL || kept->size != BLOCK_SIZE) {
        arena_free(arena);
        return;
    }
    arena->blocks = kept->next;
    arena_free(arena);
    *kept = (struct arena_block){.size = BLOCK_SIZE};
    ASAN_POISON_MEMORY_REGION(kept->memory, kept->size);
    arena->blocks = kept;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}
