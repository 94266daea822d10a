libproxy_a_SOURCES += proxy/store/zookeeper/zookeeper.h

zookeeper_generated = proxy/store/zookeeper/formats.pb-c.c proxy/store/zookeeper/formats.pb-c.h
EXTRA_DIST += proxy/store/zookeeper/formats.proto

if WITH_ZOOKEEPER
BUILT_SOURCES += $(zookeeper_generated)
nodist_libproxy_a_SOURCES += $(zookeeper_generated)
libproxy_a_SOURCES += \
	proxy/store/zookeeper/applications.c \
	proxy/store/zookeeper/applications.h \
	proxy/store/zookeeper/batch.c \
	proxy/store/zookeeper/batch.h \
	proxy/store/zookeeper/cache.c \
	proxy/store/zookeeper/cache.h \
	proxy/store/zookeeper/contents.c \
	proxy/store/zookeeper/contents.h \
	proxy/store/zookeeper/edits.c \
	proxy/store/zookeeper/edits.h \
	proxy/store/zookeeper/formats.c \
	proxy/store/zookeeper/formats.h \
	proxy/store/zookeeper/jobs.c \
	proxy/store/zookeeper/jobs.h \
	proxy/store/zookeeper/mirror.c \
	proxy/store/zookeeper/mirror.h \
	proxy/store/zookeeper/reading.c \
	proxy/store/zookeeper/reading.h \
	proxy/store/zookeeper/secret.c \
	proxy/store/zookeeper/secret.h \
	proxy/store/zookeeper/session.c \
	proxy/store/zookeeper/session.h \
	proxy/store/zookeeper/state.h \
	proxy/store/zookeeper/unregistered.c \
	proxy/store/zookeeper/unregistered.h \
	proxy/store/zookeeper/versions.c \
	proxy/store/zookeeper/versions.h \
	proxy/store/zookeeper/zookeeper.c
else
libproxy_a_SOURCES += proxy/store/zookeeper/absent.c
endif
