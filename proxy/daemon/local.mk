libproxy_a_SOURCES += \
	proxy/daemon/daemon.c \
	proxy/daemon/daemon.h \
	proxy/daemon/listeners.c \
	proxy/daemon/listeners.h \
	proxy/daemon/process.c \
	proxy/daemon/process.h \
	proxy/daemon/reload.c \
	proxy/daemon/reload.h \
	proxy/daemon/systemd.h

if WITH_SYSTEMD
libproxy_a_SOURCES += proxy/daemon/systemd.c
else
libproxy_a_SOURCES += proxy/daemon/systemd_absent.c
endif

bin_PROGRAMS += amrmproxy
amrmproxy_SOURCES = proxy/daemon/main.c
