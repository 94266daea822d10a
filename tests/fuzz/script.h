/* What happens to an application, as text. Each line is a letter and its operand. Messages are
 * spelled as in wire.h.
 *
 *     r a f    register, allocate, finish; allocate starts out with the right response id
 *     0 1 2    that RM replies, with these fields behind those of a plain result
 *     x        an RM's digit, a class, a blank and a message: that RM throws
 *     l        an RM's digit and a listing of its nodes
 *     s        the RMs answer plainly until all is quiet
 *     w        so many milliseconds pass
 *     q t      the queue, and one more tag, that the RMs give the application
 *     h        the submission that the federation's store holds
 *     d        an RM's digit: it is drained, or no longer
 *     n k      the next attempt; a crash of the daemon
 */
#ifndef TESTS_FUZZ_SCRIPT_H
#define TESTS_FUZZ_SCRIPT_H

#include "tests/fuzz/harness.h"

enum { SCRIPT_MAX_LINES = 100 };

/* The line is not empty. */
void script_play(struct harness *harness, struct bytes line);

#endif
