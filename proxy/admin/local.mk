libproxy_a_SOURCES += \
	proxy/admin/admin.c \
	proxy/admin/admin.h \
	proxy/admin/bearer.c \
	proxy/admin/bearer.h \
	proxy/admin/http.c \
	proxy/admin/http.h
