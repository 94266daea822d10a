/* What the daemon needs of the operating system before it serves. */
#ifndef PROXY_DAEMON_PROCESS_H
#define PROXY_DAEMON_PROCESS_H

#include <stdint.h>

/* Turns the signals of a failed write into errors, keeps new files private, has the allocator give
 * memory back, and raises the limit on descriptors as far as it may. Returns that limit. */
uintmax_t process_prepare(void);

#endif
