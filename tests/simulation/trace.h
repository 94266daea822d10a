/* A run told line by line, on standard output. Nothing is printed unless the world is tracing. */
#ifndef TESTS_SIMULATION_TRACE_H
#define TESTS_SIMULATION_TRACE_H

#include "tests/simulation/world.h"

void trace(struct world *world, const char *format, ...) __attribute__((format(printf, 2, 3)));

void trace_scenario(struct world *world);
void trace_call(struct world *world, const char *route, enum method method, struct bytes argument);
void trace_reply(struct world *world, const struct message *reply);
void trace_update(struct world *world, const struct update *update);

/* Short names, in the scratch arena: "c1000.7" is the epoch and the sequence number, and
 * "p20/-1/host=3!" the priority, request id, name and count of a row that does not relax. */
const char *trace_container(struct world *world, struct container_id id);
const char *trace_rule(struct world *world, const struct rule *rule);
const char *trace_row(struct world *world, const struct ask *row);

#endif
