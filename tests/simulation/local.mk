check_PROGRAMS += simulation-tests
TESTS += simulation-tests

simulation_tests_LDADD = libmodel.a $(LDADD)
simulation_tests_SOURCES = \
	tests/simulation/checks.c \
	tests/simulation/checks.h \
	tests/simulation/daemon.c \
	tests/simulation/daemon.h \
	tests/simulation/main.c \
	tests/simulation/scenario.c \
	tests/simulation/scenario.h \
	tests/simulation/trace.c \
	tests/simulation/trace.h \
	tests/simulation/world.c \
	tests/simulation/world.h
