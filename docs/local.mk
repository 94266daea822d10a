# The manual keeps its layout when it is installed, so that its links hold.
manual_files = $(wildcard $(addprefix $(srcdir)/docs/*.,md json png svg))
nobase_dist_doc_DATA = README.md CHANGELOG.md $(manual_files:$(srcdir)/%=%) examples/am.sh

man_MANS = man/amrmproxy.8 man/amrmproxy.conf.5 man/amrmproxyctl.1 man/amrmsim.1
EXTRA_DIST += docs/man-page
CLEANFILES += $(man_MANS)

man/amrmproxy.8: summary = spread the asks of YARN jobs over a federation
man/amrmproxy.8: docs/operating.md amrmproxy$(EXEEXT)
man/amrmproxy.conf.5: summary = the settings of a node
man/amrmproxy.conf.5: docs/settings.md
man/amrmproxyctl.1: summary = steer, explain and check amrmproxy
man/amrmproxyctl.1: docs/amrmproxyctl.md amrmproxyctl$(EXEEXT)
man/amrmsim.1: summary = try amrmproxy on simulated sub-clusters
man/amrmsim.1: docs/simulator.md amrmsim$(EXEEXT)

$(man_MANS): docs/man-page Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		LOWDOWN='$(LOWDOWN)' RELEASE='$(PACKAGE_STRING)' MANUAL='$(docdir)/docs' \
		$(srcdir)/docs/man-page $@ '$(summary)' $(filter %.md,$^) $(filter $(bin_PROGRAMS),$^)
