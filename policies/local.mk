libpolicies_a_SOURCES += \
	policies/broadcast.c \
	policies/fill.c \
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
libpolicies_a_SOURCES += policies/census.c policies/census.h
libpolicies_a_SOURCES += policies/inventory.c policies/inventory.h
libpolicies_a_SOURCES += policies/picker.c policies/picker.h
libpolicies_a_SOURCES += policies/candidates.c policies/candidates.h
libpolicies_a_SOURCES += policies/gathering.c policies/gathering.h
libpolicies_a_SOURCES += policies/placement.c policies/placement.h
libpolicies_a_SOURCES += policies/statements.c policies/statements.h
libpolicies_a_SOURCES += policies/constraints.c policies/constraints.h
libpolicies_a_SOURCES += policies/tags.c policies/tags.h
libpolicies_a_SOURCES += policies/tiers.c policies/tiers.h
