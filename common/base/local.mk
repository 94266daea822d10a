libcommon_a_SOURCES += \
	common/base/alloc.c \
	common/base/alloc.h \
	common/base/arena.c \
	common/base/arena.h \
	common/base/bytes.c \
	common/base/bytes.h \
	common/base/duration.c \
	common/base/duration.h \
	common/base/error.c \
	common/base/error.h \
	common/base/hash.c \
	common/base/hash.h \
	common/base/pointers.c \
	common/base/pointers.h \
	common/base/timestamp.c \
	common/base/timestamp.h \
	common/base/log.c \
	common/base/log.h
