check_PROGRAMS += corpus-tests
TESTS += corpus-tests
EXTRA_DIST += tests/fuzz/corpus

# Only clang can link it. scripts/fuzz builds it.
EXTRA_PROGRAMS = fuzzer
CLEANFILES += fuzzer

fuzz_sources = \
	tests/fuzz/files.c \
	tests/fuzz/files.h \
	tests/fuzz/fuzz.c \
	tests/fuzz/fuzz.h \
	tests/fuzz/script.c \
	tests/fuzz/script.h \
	tests/fuzz/harness.c \
	tests/fuzz/harness.h \
	tests/fuzz/targets/greeting.c \
	tests/fuzz/targets/http.c \
	tests/fuzz/targets/ipc.c \
	tests/fuzz/targets/jdbc.c \
	tests/fuzz/targets/machines.c \
	tests/fuzz/targets/policies.c \
	tests/fuzz/targets/records.c \
	tests/fuzz/targets/redo.c \
	tests/fuzz/targets/requests.c \
	tests/fuzz/targets/settings.c \
	tests/fuzz/targets/tokens.c \
	tests/fuzz/wire.c \
	tests/fuzz/wire.h
if WITH_ZOOKEEPER
fuzz_sources += tests/fuzz/targets/zookeeper.c
endif

# The parsers of amrmproxyctl, and what they call.
fuzz_sources += \
	proxy/ctl/invocation.c \
	proxy/ctl/formats/policy_edit.c \
	proxy/ctl/formats/policy_input.c \
	proxy/ctl/formats/routeradmin.c \
	proxy/ctl/output/show.c \
	proxy/ctl/formats/split_case.c

fuzz_wraps = -Wl,--wrap=fopen,--wrap=access,--wrap=table_applications,--wrap=node_list_refresh_now
# The linker wraps only calls between objects, which link-time optimization would merge.
fuzz_wraps += $(if $(filter -flto%,$(CFLAGS)),-flto-partition=1to1)

corpus_tests_SOURCES = tests/fuzz/replay.c $(fuzz_sources)
corpus_tests_LDFLAGS = $(AM_LDFLAGS) $(fuzz_wraps)
fuzzer_SOURCES = tests/fuzz/fuzzer.c $(fuzz_sources)
fuzzer_LDFLAGS = $(AM_LDFLAGS) $(fuzz_wraps) -fsanitize=fuzzer
