# One non-recursive build. Each folder's local.mk adds its files to the lists below.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(builddir) $(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
LDADD = libproxy.a libpolicies.a libcommon.a $(DEPS_LIBS) -lm

bin_PROGRAMS =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES)
EXTRA_DIST =

noinst_LIBRARIES = libcommon.a libpolicies.a libproxy.a
libcommon_a_SOURCES =
nodist_libcommon_a_SOURCES =
libpolicies_a_SOURCES =
libproxy_a_SOURCES =
nodist_libproxy_a_SOURCES =

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=$(builddir) $<

include common/base/local.mk
include common/yarn/local.mk
