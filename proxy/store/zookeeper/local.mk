libproxy_a_SOURCES += proxy/store/zookeeper/zookeeper.h

if WITH_ZOOKEEPER
libproxy_a_SOURCES += \
	proxy/store/zookeeper/applications.c \
	proxy/store/zookeeper/batch.c \
	proxy/store/zookeeper/batch.h \
	proxy/store/zookeeper/edits.c \
	proxy/store/zookeeper/jobs.c \
	proxy/store/zookeeper/mirror.c \
	proxy/store/zookeeper/mirror.h \
	proxy/store/zookeeper/operator_node.c \
	proxy/store/zookeeper/reading.c \
	proxy/store/zookeeper/secret.c \
	proxy/store/zookeeper/session.c \
	proxy/store/zookeeper/session.h \
	proxy/store/zookeeper/state.c \
	proxy/store/zookeeper/state.h \
	proxy/store/zookeeper/versions.c \
	proxy/store/zookeeper/zookeeper.c
else
libproxy_a_SOURCES += proxy/store/zookeeper/absent.c
endif
