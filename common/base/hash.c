#include "common/base/hash.h"

#include <endian.h>
#include <sodium/crypto_shorthash.h>

uint64_t hash_of(const struct hash_key *key, const void *data, size_t size)
{
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, data, size, key->bytes);
    return le64toh(hash);
}
