libproxy_a_SOURCES += \
	proxy/am/relay.c \
	proxy/am/relay.h \
	proxy/am/running_ams.c \
	proxy/am/running_ams.h \
	proxy/am/token_lookup.c \
	proxy/am/token_lookup.h \
	proxy/am/ipc_server.c \
	proxy/am/ipc_server.h \
	proxy/am/json_calls.c \
	proxy/am/json_server.c \
	proxy/am/json_server.h \
	proxy/am/json_placement.c \
	proxy/am/json_records.h \
	proxy/am/json_results.c \
	proxy/am/json_token.c \
	proxy/am/nm_private.c \
	proxy/am/nm_private.h \
	proxy/am/service.h \
	proxy/am/log_throttle.c \
	proxy/am/log_throttle.h
