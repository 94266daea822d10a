# The manual keeps its layout when it is installed, so that its links hold.
manual_files = $(wildcard $(addprefix $(srcdir)/docs/*.,md json png svg))
nobase_dist_doc_DATA = README.md CHANGELOG.md $(manual_files:$(srcdir)/%=%) examples/am.sh

man_MANS = man/amrmproxy.8 man/amrmproxy.conf.5 man/amrmproxyctl.1 man/amrmsim.1
CLEANFILES += $(man_MANS)

# The tarball has the pages' templates, since not every system has lowdown.
man_templates = $(man_MANS:=.in)
EXTRA_DIST += docs/man-page docs/man-template $(man_templates)
MAINTAINERCLEANFILES = $(man_templates)

man/amrmproxy.8.in: summary = spread the asks of YARN jobs over a federation
man/amrmproxy.8.in: docs/operating.md
man/amrmproxy.conf.5.in: summary = the settings of a node
man/amrmproxy.conf.5.in: docs/settings.md
man/amrmproxyctl.1.in: summary = steer, explain and check amrmproxy
man/amrmproxyctl.1.in: docs/amrmproxyctl.md
man/amrmsim.1.in: summary = try amrmproxy on simulated sub-clusters
man/amrmsim.1.in: docs/simulator.md

$(man_templates): docs/man-template
	$(AM_V_GEN)$(MKDIR_P) $(@D) && LOWDOWN='$(LOWDOWN)' \
		$(srcdir)/docs/man-template $@ '$(summary)' $(filter %.md,$^)

man/amrmproxy.8: amrmproxy$(EXEEXT)
man/amrmproxyctl.1: amrmproxyctl$(EXEEXT)
man/amrmsim.1: amrmsim$(EXEEXT)

$(man_MANS): %: %.in docs/man-page Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && RELEASE='$(PACKAGE_STRING)' MANUAL='$(docdir)/docs' \
		$(srcdir)/docs/man-page $@ $< $(filter $(bin_PROGRAMS),$^)
