libcommon_a_SOURCES += \
	common/yarn/client.c \
	common/yarn/client.h \
	common/yarn/constraint.h \
	common/yarn/ids.c \
	common/yarn/ids.h \
	common/yarn/master.h \
	common/yarn/resource.c \
	common/yarn/resource.h \
	common/yarn/rpc.c \
	common/yarn/rpc.h \
	common/yarn/seal.c \
	common/yarn/seal.h \
	common/yarn/token.h \
	common/yarn/uam_name.c \
	common/yarn/uam_name.h
