libproxy_a_SOURCES += \
	proxy/federation/apply_snapshot.c \
	proxy/federation/apply_snapshot.h \
	proxy/federation/edits.c \
	proxy/federation/federation.c \
	proxy/federation/federation.h \
	proxy/federation/node_list_refresh.c \
	proxy/federation/node_list_refresh.h \
	proxy/federation/sealing_key.c \
	proxy/federation/sealing_key.h \
	proxy/federation/state.h \
	proxy/federation/topology_discovery.c \
	proxy/federation/topology_discovery.h
