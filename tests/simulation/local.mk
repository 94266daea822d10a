check_PROGRAMS += simulation-tests
TESTS += simulation-tests

simulation_tests_LDADD = libmodel.a $(LDADD)
simulation_tests_SOURCES = \
	tests/simulation/checks.c \
	tests/simulation/checks.h \
	tests/simulation/checks/asks.c \
	tests/simulation/checks/calls.c \
	tests/simulation/checks/containers.c \
	tests/simulation/checks/gangs.c \
	tests/simulation/checks/passthrough.c \
	tests/simulation/checks/placement.c \
	tests/simulation/checks/room.c \
	tests/simulation/checks/state.h \
	tests/simulation/checks/weights.c \
	tests/simulation/constraints.c \
	tests/simulation/constraints.h \
	tests/simulation/rounds.c \
	tests/simulation/rounds.h \
	tests/simulation/coverage.c \
	tests/simulation/coverage.h \
	tests/simulation/daemon.c \
	tests/simulation/daemon.h \
	tests/simulation/faults.c \
	tests/simulation/faults.h \
	tests/simulation/gang_scenario.c \
	tests/simulation/gang_scenario.h \
	tests/simulation/job.c \
	tests/simulation/job.h \
	tests/simulation/keys.c \
	tests/simulation/keys.h \
	tests/simulation/listings.c \
	tests/simulation/listings.h \
	tests/simulation/main.c \
	tests/simulation/network.c \
	tests/simulation/network.h \
	tests/simulation/scenario.c \
	tests/simulation/scenario.h \
	tests/simulation/trace.c \
	tests/simulation/trace.h \
	tests/simulation/world.c \
	tests/simulation/world.h
