/* The integrity and privacy layers of DIGEST-MD5 (RFC 2831, sections 2.3 and 2.4), with 3des. */
#ifndef COMMON_IPC_DIGEST_SEAL_H
#define COMMON_IPC_DIGEST_SEAL_H

#include "common/ipc/mechanism.h"

enum { DIGEST_SIZE = 16 };

/* Makes the seal for the session key H(A1), or NULL if the protection needs none. It fails if
 * libcrypto withholds an algorithm. */
bool digest_seal_create(struct seal **seal, const uint8_t session_key[DIGEST_SIZE],
                        enum protection protection, bool is_server, struct error *error);

#endif
