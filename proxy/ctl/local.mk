bin_PROGRAMS += amrmproxyctl
amrmproxyctl_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) -DSYSCONFDIR='"$(sysconfdir)"'
amrmproxyctl_LDADD = $(LDADD) $(CURL_LIBS)
amrmproxyctl_SOURCES = \
	proxy/ctl/field.h \
	proxy/ctl/invocation.c \
	proxy/ctl/invocation.h \
	proxy/ctl/main.c \
	proxy/ctl/client/api.c \
	proxy/ctl/client/api.h \
	proxy/ctl/client/differences.c \
	proxy/ctl/client/differences.h \
	proxy/ctl/client/members.c \
	proxy/ctl/client/members.h \
	proxy/ctl/client/probe.c \
	proxy/ctl/client/probe.h \
	proxy/ctl/client/queue_limits.c \
	proxy/ctl/client/queue_limits.h \
	proxy/ctl/client/redirect.c \
	proxy/ctl/client/redirect.h \
	proxy/ctl/client/revision.c \
	proxy/ctl/client/revision.h \
	proxy/ctl/commands/applications.c \
	proxy/ctl/commands/command.h \
	proxy/ctl/commands/doctor.c \
	proxy/ctl/commands/drain.c \
	proxy/ctl/commands/explain.c \
	proxy/ctl/commands/nodes.c \
	proxy/ctl/commands/operator.c \
	proxy/ctl/commands/policy.c \
	proxy/ctl/commands/queues.c \
	proxy/ctl/commands/redirect.c \
	proxy/ctl/commands/split.c \
	proxy/ctl/commands/status.c \
	proxy/ctl/formats/policy_edit.c \
	proxy/ctl/formats/policy_edit.h \
	proxy/ctl/formats/policy_input.c \
	proxy/ctl/formats/policy_input.h \
	proxy/ctl/formats/routeradmin.c \
	proxy/ctl/formats/routeradmin.h \
	proxy/ctl/formats/split_case.c \
	proxy/ctl/formats/split_case.h \
	proxy/ctl/output/application_show.c \
	proxy/ctl/output/application_show.h \
	proxy/ctl/output/listing_show.c \
	proxy/ctl/output/listing_show.h \
	proxy/ctl/output/policy_show.c \
	proxy/ctl/output/policy_show.h \
	proxy/ctl/output/show.c \
	proxy/ctl/output/show.h
