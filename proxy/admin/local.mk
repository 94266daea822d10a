libproxy_a_SOURCES += \
	proxy/admin/activity.c \
	proxy/admin/activity.h \
	proxy/admin/admin.c \
	proxy/admin/admin.h \
	proxy/admin/applications.c \
	proxy/admin/applications.h \
	proxy/admin/bearer.c \
	proxy/admin/bearer.h \
	proxy/admin/figures.c \
	proxy/admin/figures.h \
	proxy/admin/node.h \
	proxy/admin/proposal.c \
	proxy/admin/proposal.h \
	proxy/admin/reports.c \
	proxy/admin/reports.h \
	proxy/admin/routes.c \
	proxy/admin/routes.h \
	proxy/admin/routes/applications.c \
	proxy/admin/routes/hosts.c \
	proxy/admin/routes/metrics.c \
	proxy/admin/routes/node.c \
	proxy/admin/routes/policies.c \
	proxy/admin/routes/preview.c \
	proxy/admin/routes/subclusters.c
