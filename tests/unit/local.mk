check_PROGRAMS += unit-tests
TESTS += unit-tests

unit_tests_LDADD = $(LDADD) -lcunit
unit_tests_SOURCES = tests/unit/check.c tests/unit/check.h

unit_tests_SOURCES += tests/unit/base_test.c
unit_tests_SOURCES += tests/unit/codec_samples.h tests/unit/codec_test.c
unit_tests_SOURCES += tests/unit/yarn_test.c
