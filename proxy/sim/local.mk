noinst_LIBRARIES += libmodel.a
libmodel_a_SOURCES = \
	proxy/sim/model/am.c \
	proxy/sim/model/am.h \
	proxy/sim/model/am_job.h \
	proxy/sim/model/am_styles.c \
	proxy/sim/model/am_styles.h \
	proxy/sim/model/am_tasks.c \
	proxy/sim/model/am_tasks.h \
	proxy/sim/model/am_updates.c \
	proxy/sim/model/am_updates.h \
	proxy/sim/model/rng.h \
	proxy/sim/model/rm.h \
	proxy/sim/model/rm/client_port.c \
	proxy/sim/model/rm/containers.c \
	proxy/sim/model/rm/events.c \
	proxy/sim/model/rm/inspect.c \
	proxy/sim/model/rm/lifecycle.c \
	proxy/sim/model/rm/names.c \
	proxy/sim/model/rm/nodes.c \
	proxy/sim/model/rm/requests.c \
	proxy/sim/model/rm/rm.c \
	proxy/sim/model/rm/scheduler.c \
	proxy/sim/model/rm/scheduler_port.c \
	proxy/sim/model/rm/sizes.c \
	proxy/sim/model/rm/state.c \
	proxy/sim/model/rm/state.h \
	proxy/sim/model/rm/tokens.c \
	proxy/sim/model/rm/updates.c

bin_PROGRAMS += amrmsim
amrmsim_LDADD = libmodel.a libproxy.a libcommon.a $(DEPS_LIBS) -lm
amrmsim_SOURCES = \
	proxy/sim/demo/demo.c \
	proxy/sim/demo/demo.h \
	proxy/sim/demo/neighbours.c \
	proxy/sim/demo/neighbours.h \
	proxy/sim/demo/sidecar.c \
	proxy/sim/demo/sidecar.h \
	proxy/sim/main.c \
	proxy/sim/server/cluster.c \
	proxy/sim/server/cluster.h \
	proxy/sim/server/describe.c \
	proxy/sim/server/describe.h \
	proxy/sim/server/jobs.c \
	proxy/sim/server/jobs.h \
	proxy/sim/server/command.c \
	proxy/sim/server/command.h \
	proxy/sim/server/serve.c \
	proxy/sim/server/serve.h \
	proxy/sim/server/cluster_spec.c \
	proxy/sim/server/cluster_spec.h \
	proxy/sim/server/rm_server.c \
	proxy/sim/server/rm_server.h
