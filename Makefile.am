# One non-recursive build. Each folder's local.mk adds its files to the lists below.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(builddir) $(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(WERROR) $(SANITIZERS)
ARFLAGS = cr
AM_LDFLAGS = -Wl,--as-needed
LDADD = libproxy.a libpolicies.a libcommon.a $(DEPS_LIBS) -lcsv -lm

bin_PROGRAMS =
check_PROGRAMS =
TESTS =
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

.PHONY: generated programs print-cppflags
generated: $(BUILT_SOURCES)

# The products and the test programs, built but not run.
programs: all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

# For clang-tidy, which runs in the source folder.
print-cppflags:
	@echo $(filter-out -I$(srcdir) -I$(builddir),$(AM_CPPFLAGS)) -I$(abs_srcdir) -I$(abs_builddir) \
		'-DPACKAGE_VERSION="$(VERSION)"' '-DWEB_FOLDER="$(abs_srcdir)/proxy/admin/web/"'

# Bash looks for a file with the name of each program.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completions/amrmproxy completions/amrmproxyctl completions/amrmsim
EXTRA_DIST += etc/completion.bash
CLEANFILES += $(completion_DATA)

$(completion_DATA): etc/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $< $@

# The tarball can do all that a checkout can. EXTRA_DIST would also take the objects that lie in
# the build folder's tests/.
EXTRA_DIST += .ci .clang-format .clang-tidy .gitignore pyproject.toml scripts
dist-hook:
	tar -C $(srcdir) -cf - --mode=u+w --exclude=__pycache__ --exclude='*.o' --exclude=.deps \
		--exclude=.dirstamp tests | tar -C $(distdir) -xf -

include common/base/local.mk
include common/codec/local.mk
include common/ipc/local.mk
include common/net/local.mk
include common/yarn/local.mk
include debian/local.mk
include docs/local.mk
include etc/local.mk
include nodemanager/local.mk
include policies/local.mk
include proxy/core/local.mk
include proxy/admin/local.mk
include proxy/admin/web/local.mk
include proxy/am/local.mk
include proxy/apps/local.mk
include proxy/config/local.mk
include proxy/ctl/local.mk
include proxy/daemon/local.mk
include proxy/federation/local.mk
include proxy/http/local.mk
include proxy/journal/local.mk
include proxy/kerberos/local.mk
include proxy/rm/local.mk
include proxy/sim/local.mk
include proxy/store/local.mk
include proxy/store/sql/local.mk
include proxy/store/zookeeper/local.mk
include rpm/local.mk
include tests/bench/local.mk
include tests/fuzz/local.mk
include tests/simulation/local.mk
include tests/unit/local.mk
