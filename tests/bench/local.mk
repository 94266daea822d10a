check_PROGRAMS += bench-load
bench_load_LDADD = libmodel.a libcommon.a $(DEPS_LIBS) -lm
bench_load_SOURCES = tests/bench/load.c

check_PROGRAMS += stopwatch
stopwatch_SOURCES = proxy/ctl/formats/split_case.c tests/bench/stopwatch.c
