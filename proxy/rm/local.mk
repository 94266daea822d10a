libproxy_a_SOURCES += \
	proxy/rm/channel.c \
	proxy/rm/channel.h \
	proxy/rm/directory.c \
	proxy/rm/directory.h
