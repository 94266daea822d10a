libproxy_a_SOURCES += \
	proxy/journal/database.c \
	proxy/journal/disk.c \
	proxy/journal/disk.h \
	proxy/journal/journal.c \
	proxy/journal/journal.h \
	proxy/journal/redo.c \
	proxy/journal/redo.h \
	proxy/journal/replay.c \
	proxy/journal/replay.h
