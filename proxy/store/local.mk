libproxy_a_SOURCES += \
	proxy/store/store.h
