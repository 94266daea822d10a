#include "common/base/hash.h"

#include <ctype.h>
#include <endian.h>
#include <sodium/crypto_shorthash.h>

uint64_t hash_of(const struct hash_key *key, const void *data, size_t size)
{
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, data, size, key->bytes);
    return le64toh(hash);
}

uint64_t hash_of_name(const struct hash_key *key, const char *name)
{
    struct {
        uint64_t so_far;
        char letters[56];
    } block = {0};
    do {
        size_t size = 0;
        while (*name != '\0' && size < sizeof(block.letters)) {
            block.letters[size++] = (char)tolower((unsigned char)*name++);
        }
        block.so_far = hash_of(key, &block, sizeof(block.so_far) + size);
    } while (*name != '\0');
    return block.so_far;
}
