/* The levels of hadoop.rpc.protection. A set of them is their bits in an unsigned. */
#ifndef COMMON_IPC_PROTECTION_H
#define COMMON_IPC_PROTECTION_H

enum protection {
    PROTECTION_AUTHENTICATION = 1,
    PROTECTION_INTEGRITY = 2,
    PROTECTION_PRIVACY = 4,
    PROTECTION_ANY = PROTECTION_AUTHENTICATION | PROTECTION_INTEGRITY | PROTECTION_PRIVACY,
};

#endif
