libpolicies_a_SOURCES += \
	policies/broadcast.c \
	policies/home.c \
	policies/locality_multicast.c \
	policies/policy.c \
	policies/policy.h \
	policies/queues.c \
	policies/queues.h \
	policies/reject.c \
	policies/rounding.c \
	policies/rounding.h \
	policies/rules.h \
	policies/split.c \
	policies/split.h \
	policies/subclusters.c \
	policies/subclusters.h \
	policies/topology.c \
	policies/topology.h
