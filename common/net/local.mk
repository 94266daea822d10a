libcommon_a_SOURCES += \
	common/net/address.c \
	common/net/address.h \
	common/net/client.c \
	common/net/client.h \
	common/net/connection.c \
	common/net/connection.h \
	common/net/dial.c \
	common/net/dial.h \
	common/net/handle.h \
	common/net/server.c \
	common/net/server.h \
	common/net/server_options.h \
	common/net/stream.c \
	common/net/stream.h \
	common/net/worker.c \
	common/net/worker.h
