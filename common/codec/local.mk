libcommon_a_SOURCES += \
	common/codec/applications.c \
	common/codec/cluster.c \
	common/codec/codec.h \
	common/codec/constraints.c \
	common/codec/decoder.c \
	common/codec/decoder.h \
	common/codec/demand.c \
	common/codec/encoder.c \
	common/codec/encoder.h \
	common/codec/envelope.c \
	common/codec/envelope.h \
	common/codec/heartbeat.c \
	common/codec/identity.c \
	common/codec/parts.h \
	common/codec/registration.c \
	common/codec/slices.c \
	common/codec/supply.c \
	common/codec/updates.c

codec_protos = \
	common/codec/client.proto \
	common/codec/constraint.proto \
	common/codec/envelope.proto \
	common/codec/master.proto \
	common/codec/parts.proto
codec_generated = $(codec_protos:.proto=.pb-c.c) $(codec_protos:.proto=.pb-c.h)

EXTRA_DIST += $(codec_protos)
BUILT_SOURCES += $(codec_generated)
nodist_libcommon_a_SOURCES += $(codec_generated)
