noinst_LIBRARIES += libmodel.a
libmodel_a_SOURCES = \
	proxy/sim/model/am.c \
	proxy/sim/model/am.h \
	proxy/sim/model/am_styles.c \
	proxy/sim/model/am_styles.h \
	proxy/sim/model/am_tasks.c \
	proxy/sim/model/am_tasks.h \
	proxy/sim/model/dice.h \
	proxy/sim/model/rm.c \
	proxy/sim/model/rm.h \
	proxy/sim/model/rm/client_port.c \
	proxy/sim/model/rm/containers.c \
	proxy/sim/model/rm/inspect.c \
	proxy/sim/model/rm/lifecycle.c \
	proxy/sim/model/rm/names.c \
	proxy/sim/model/rm/nodes.c \
	proxy/sim/model/rm/requests.c \
	proxy/sim/model/rm/scheduler.c \
	proxy/sim/model/rm/scheduler_port.c \
	proxy/sim/model/rm/sizes.c \
	proxy/sim/model/rm/state.h \
	proxy/sim/model/rm/tokens.c \
	proxy/sim/model/rm/updates.c
