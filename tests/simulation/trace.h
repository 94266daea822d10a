/* A run told line by line, on standard output. Nothing is printed unless the world is tracing. */
#ifndef TESTS_SIMULATION_TRACE_H
#define TESTS_SIMULATION_TRACE_H

#include "tests/simulation/world.h"

void trace(struct world *world, const char *format, ...) __attribute__((format(printf, 2, 3)));

void trace_scenario(struct world *world);
void trace_am_call(const struct job *job);
void trace_reply(const struct message *reply);

/* `am_method` is that of the AM's latest call there. */
void trace_update(const struct job *job, int daemon, enum method am_method,
                  const struct update *update);

/* "job 1: ", or nothing if there is only one. */
const char *trace_job(const struct job *job);

/* Short names, in the scratch arena: "c1000.7" is the epoch and the sequence number, and
 * "p20/-1/host=3!" the priority, request id, name and count of a row that does not relax. */
const char *trace_container(struct world *world, struct container_id id);
const char *trace_rule(struct world *world, const struct rule *rule);
const char *trace_row(struct world *world, const struct ask *row);

#endif
