bin_PROGRAMS += amrmproxyctl
amrmproxyctl_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) -DSYSCONFDIR='"$(sysconfdir)"'
amrmproxyctl_LDADD = $(LDADD) $(CURL_LIBS)
amrmproxyctl_SOURCES = \
	proxy/ctl/am_node.c \
	proxy/ctl/am_node.h \
	proxy/ctl/api.c \
	proxy/ctl/api.h \
	proxy/ctl/command.h \
	proxy/ctl/doctor_command.c \
	proxy/ctl/drain_commands.c \
	proxy/ctl/explain_command.c \
	proxy/ctl/field.c \
	proxy/ctl/field.h \
	proxy/ctl/hosts.c \
	proxy/ctl/hosts.h \
	proxy/ctl/invocation.c \
	proxy/ctl/invocation.h \
	proxy/ctl/main.c \
	proxy/ctl/policy_commands.c \
	proxy/ctl/policy_edit.c \
	proxy/ctl/policy_edit.h \
	proxy/ctl/policy_input.c \
	proxy/ctl/policy_input.h \
	proxy/ctl/policy_show.c \
	proxy/ctl/policy_show.h \
	proxy/ctl/probe.c \
	proxy/ctl/probe.h \
	proxy/ctl/queue_limits.c \
	proxy/ctl/queue_limits.h \
	proxy/ctl/revision.c \
	proxy/ctl/revision.h \
	proxy/ctl/roster.c \
	proxy/ctl/roster.h \
	proxy/ctl/routeradmin.c \
	proxy/ctl/routeradmin.h \
	proxy/ctl/show.c \
	proxy/ctl/show.h \
	proxy/ctl/split_case.c \
	proxy/ctl/split_case.h \
	proxy/ctl/split_command.c \
	proxy/ctl/status_commands.c \
	proxy/ctl/table.c \
	proxy/ctl/table.h \
	proxy/ctl/weights_xml.c \
	proxy/ctl/weights_xml.h
