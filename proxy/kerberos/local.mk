libproxy_a_SOURCES += proxy/kerberos/kerberos.h

if WITH_KERBEROS
libproxy_a_SOURCES += \
	proxy/kerberos/gssapi.c \
	proxy/kerberos/gssapi.h \
	proxy/kerberos/kerberos.c \
	proxy/kerberos/login.c \
	proxy/kerberos/login.h \
	proxy/kerberos/tickets.c \
	proxy/kerberos/tickets.h
else
libproxy_a_SOURCES += proxy/kerberos/absent.c
endif
