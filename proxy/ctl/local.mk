bin_PROGRAMS += amrmproxyctl
amrmproxyctl_SOURCES = \
	proxy/ctl/command.h \
	proxy/ctl/main.c \
	proxy/ctl/split_case.c \
	proxy/ctl/split_case.h \
	proxy/ctl/split_command.c \
	proxy/ctl/table.c \
	proxy/ctl/table.h
