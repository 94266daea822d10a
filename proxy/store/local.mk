libproxy_a_SOURCES += \
	proxy/store/draft.c \
	proxy/store/draft.h \
	proxy/store/file/file_store.c \
	proxy/store/file/file_store.h \
	proxy/store/file/held_file.c \
	proxy/store/file/held_file.h \
	proxy/store/file/history.c \
	proxy/store/file/history.h \
	proxy/store/file/shared_secret.c \
	proxy/store/file/shared_secret.h \
	proxy/store/file/splice.c \
	proxy/store/file/splice.h \
	proxy/store/state_file.c \
	proxy/store/state_file.h \
	proxy/store/store.h
