libproxy_a_SOURCES += proxy/store/zookeeper/zookeeper.h

if WITH_ZOOKEEPER
libproxy_a_SOURCES += \
	proxy/store/zookeeper/applications.c \
	proxy/store/zookeeper/batch.c \
	proxy/store/zookeeper/batch.h \
	proxy/store/zookeeper/edits.c \
	proxy/store/zookeeper/handshake.h \
	proxy/store/zookeeper/jobs.c \
	proxy/store/zookeeper/mirror.c \
	proxy/store/zookeeper/mirror.h \
	proxy/store/zookeeper/operator_node.c \
	proxy/store/zookeeper/private_node.c \
	proxy/store/zookeeper/reading.c \
	proxy/store/zookeeper/secret.c \
	proxy/store/zookeeper/session.c \
	proxy/store/zookeeper/session.h \
	proxy/store/zookeeper/state.c \
	proxy/store/zookeeper/state.h \
	proxy/store/zookeeper/versions.c \
	proxy/store/zookeeper/zookeeper.c
if WITH_ZOOKEEPER_SASL
libproxy_a_SOURCES += proxy/store/zookeeper/cyrus_wrap.c proxy/store/zookeeper/handshake.c
else
libproxy_a_SOURCES += proxy/store/zookeeper/handshake_absent.c
endif
else
libproxy_a_SOURCES += proxy/store/zookeeper/absent.c
endif
