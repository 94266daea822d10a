libproxy_a_SOURCES += \
	proxy/apps/bypass.c \
	proxy/apps/bypass.h \
	proxy/apps/counters.c \
	proxy/apps/counters.h \
	proxy/apps/deferred_free.c \
	proxy/apps/deferred_free.h \
	proxy/apps/table.c \
	proxy/apps/table.h \
	proxy/apps/store_lookup.c \
	proxy/apps/store_lookup.h
