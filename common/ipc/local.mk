libcommon_a_SOURCES += \
	common/ipc/digest.c \
	common/ipc/digest.h \
	common/ipc/digest_seal.c \
	common/ipc/frame.c \
	common/ipc/frame.h \
	common/ipc/initiator.c \
	common/ipc/initiator.h \
	common/ipc/mechanism.h \
	common/ipc/responder.c \
	common/ipc/responder.h \
	common/ipc/tokens_file.c \
	common/ipc/tokens_file.h \
	common/ipc/wire.c \
	common/ipc/wire.h
