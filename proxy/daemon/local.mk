libproxy_a_SOURCES += \
	proxy/daemon/candidate.c \
	proxy/daemon/candidate.h \
	proxy/daemon/controls.c \
	proxy/daemon/controls.h \
	proxy/daemon/daemon.c \
	proxy/daemon/daemon.h \
	proxy/daemon/draining.c \
	proxy/daemon/draining.h \
	proxy/daemon/edits.c \
	proxy/daemon/federation.c \
	proxy/daemon/federation.h \
	proxy/daemon/federation_state.h \
	proxy/daemon/handover.c \
	proxy/daemon/handover.h \
	proxy/daemon/listeners.c \
	proxy/daemon/listeners.h \
	proxy/daemon/process.c \
	proxy/daemon/process.h \
	proxy/daemon/remains.c \
	proxy/daemon/remains.h \
	proxy/daemon/restart.c \
	proxy/daemon/restart.h \
	proxy/daemon/restock.c \
	proxy/daemon/restock.h \
	proxy/daemon/sealing.c \
	proxy/daemon/sealing.h \
	proxy/daemon/snapshot.c \
	proxy/daemon/snapshot.h \
	proxy/daemon/survey.c \
	proxy/daemon/survey.h \
	proxy/daemon/systemd.h \
	proxy/daemon/table.c \
	proxy/daemon/table.h

if WITH_SYSTEMD
libproxy_a_SOURCES += proxy/daemon/systemd.c
else
libproxy_a_SOURCES += proxy/daemon/systemd_absent.c
endif

bin_PROGRAMS += amrmproxy
amrmproxy_SOURCES = proxy/daemon/main.c
