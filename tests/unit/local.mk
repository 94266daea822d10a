check_PROGRAMS += unit-tests
TESTS += unit-tests

unit_tests_LDADD = libmodel.a $(LDADD) -lcunit
unit_tests_SOURCES = tests/unit/check.c tests/unit/check.h

unit_tests_SOURCES += tests/unit/am_tokens_test.c tests/unit/base_test.c
unit_tests_SOURCES += tests/unit/codec_samples.h tests/unit/codec_test.c
unit_tests_SOURCES += tests/unit/core_fault_test.c tests/unit/core_room_test.c
unit_tests_SOURCES += tests/unit/core_calls_test.c tests/unit/core_small_job_test.c
unit_tests_SOURCES += tests/unit/core_stall_test.c tests/unit/pools.c tests/unit/pools.h
unit_tests_SOURCES += tests/unit/core_large_test.c tests/unit/core_long_list_test.c
unit_tests_SOURCES += tests/unit/core_life_test.c tests/unit/core_request_test.c
unit_tests_SOURCES += tests/unit/core_response_test.c tests/unit/fixture.c tests/unit/fixture.h
unit_tests_SOURCES += tests/unit/core_sharing_test.c tests/unit/home_test.c
unit_tests_SOURCES += tests/unit/inventory_test.c
unit_tests_SOURCES += tests/unit/strict_racks_test.c tests/unit/updates_test.c
unit_tests_SOURCES += tests/unit/take_over_test.c tests/unit/transaction_test.c
unit_tests_SOURCES += tests/unit/model_am_test.c
unit_tests_SOURCES += tests/unit/picker_test.c
unit_tests_SOURCES += tests/unit/placement_text.c tests/unit/placement_text.h
unit_tests_SOURCES += tests/unit/policy_placement_test.c tests/unit/statements_test.c
unit_tests_SOURCES += tests/unit/yarn_test.c
unit_tests_SOURCES += tests/unit/capture.c tests/unit/capture.h
unit_tests_SOURCES += tests/unit/ipc_test.c tests/unit/net_test.c tests/unit/tokens_file_test.c
EXTRA_DIST += tests/unit/captures
unit_tests_SOURCES += tests/unit/model_rm_test.c
unit_tests_SOURCES += tests/unit/config_test.c tests/unit/policies_test.c tests/unit/split_test.c
unit_tests_SOURCES += tests/unit/core_status_test.c tests/unit/core_memory_test.c
unit_tests_SOURCES += tests/unit/patterns_test.c
unit_tests_SOURCES += tests/unit/hadoop_conf_test.c tests/unit/learning_test.c
unit_tests_SOURCES += tests/unit/hadoop_weights_test.c
unit_tests_SOURCES += tests/unit/jdbc_url_test.c tests/unit/json_server_test.c
if WITH_ZOOKEEPER
unit_tests_SOURCES += tests/unit/zookeeper_test.c
endif
unit_tests_SOURCES += tests/unit/core_placement_test.c tests/unit/core_gang_test.c
unit_tests_SOURCES += tests/unit/core_queue_label_test.c
unit_tests_SOURCES += tests/unit/steered_fixture.c tests/unit/steered_fixture.h
