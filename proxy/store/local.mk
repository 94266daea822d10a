formats_generated = proxy/store/common/formats.pb-c.c proxy/store/common/formats.pb-c.h
BUILT_SOURCES += $(formats_generated)
nodist_libproxy_a_SOURCES += $(formats_generated)
EXTRA_DIST += proxy/store/common/formats.proto

libproxy_a_SOURCES += \
	proxy/store/common/contents.c \
	proxy/store/common/contents.h \
	proxy/store/common/draft.c \
	proxy/store/common/draft.h \
	proxy/store/common/formats.c \
	proxy/store/common/formats.h \
	proxy/store/common/last_view.c \
	proxy/store/common/last_view.h \
	proxy/store/common/operators.c \
	proxy/store/common/operators.h \
	proxy/store/common/records.c \
	proxy/store/common/records.h \
	proxy/store/common/router_records.c \
	proxy/store/common/router_records.h \
	proxy/store/common/shared_secret.c \
	proxy/store/common/shared_secret.h \
	proxy/store/common/state_file.c \
	proxy/store/common/state_file.h \
	proxy/store/common/transaction.c \
	proxy/store/common/transaction.h \
	proxy/store/common/unregistered.c \
	proxy/store/common/unregistered.h \
	proxy/store/file/authors.c \
	proxy/store/file/authors.h \
	proxy/store/file/file_store.c \
	proxy/store/file/file_store.h \
	proxy/store/file/held_file.c \
	proxy/store/file/held_file.h \
	proxy/store/file/history.c \
	proxy/store/file/history.h \
	proxy/store/file/operator_file.c \
	proxy/store/file/operator_file.h \
	proxy/store/store.c \
	proxy/store/store.h
