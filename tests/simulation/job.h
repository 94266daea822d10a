/* An application's AM: its attempts, its pace, its connection and its containers' launches. */
#ifndef TESTS_SIMULATION_JOB_H
#define TESTS_SIMULATION_JOB_H

#include "tests/simulation/world.h"

/* Submits the scenario's job of that number to home, and starts its first attempt. */
void job_submit(struct world *world, int number);
void job_free(struct job *job);

/* Home fails the attempt. The next one runs on that daemon's node, and calls after `delay`. */
void job_retry(struct job *job, int daemon, int delay);

/* The AM finishes or hangs, or the application is killed. */
void job_begin_ending(struct job *job);

/* True while some AM awaits the confirmation of its finish. */
bool job_any_is_finishing(struct world *world);

/* A happening. */
void job_take_answer(struct world *world, const struct message *answer);

/* As world_fail, and names the application. */
void job_fail(const struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
