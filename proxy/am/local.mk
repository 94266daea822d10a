libproxy_a_SOURCES += \
	proxy/am/gate.c \
	proxy/am/gate.h \
	proxy/am/ipc_door.c \
	proxy/am/ipc_door.h \
	proxy/am/nm_private.c \
	proxy/am/nm_private.h \
	proxy/am/service.h \
	proxy/am/throttle.c \
	proxy/am/throttle.h
