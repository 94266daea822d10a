libproxy_a_SOURCES += \
	proxy/admin/admin.c \
	proxy/admin/admin.h \
	proxy/admin/applications.c \
	proxy/admin/applications.h \
	proxy/admin/json_text.c \
	proxy/admin/json_text.h \
	proxy/admin/bearer.c \
	proxy/admin/bearer.h \
	proxy/admin/counters.c \
	proxy/admin/counters.h \
	proxy/admin/node.h \
	proxy/admin/http.c \
	proxy/admin/http.h
