# What a node needs beside the programs. docs/installing.md lists where each file goes.

samplesdir = $(docdir)/etc
dist_samples_DATA = etc/amrmproxy.conf etc/machines.csv etc/policies.json
dist_pkgdata_DATA = etc/alerts.yml etc/dashboard.json
dist_pkglibexec_SCRIPTS = etc/node-health etc/redirect

units = amrmproxy.service amrmproxy.socket amrmproxy-redirect.service \
	amrmproxy-redirect-linger.service
EXTRA_DIST += etc/default.conf $(units:%=etc/%)

settings_folder = $(sysconfdir)/amrmproxy
installed_settings = $(DESTDIR)$(settings_folder)/amrmproxy.conf

.PHONY: install-settings uninstall-settings install-units uninstall-units
install-data-local: install-settings install-units
uninstall-local: uninstall-settings uninstall-units

# Settings that somebody has edited are neither replaced nor removed.
install-settings:
	$(MKDIR_P) '$(DESTDIR)$(settings_folder)'
	test -e '$(installed_settings)' || \
		$(INSTALL_DATA) $(srcdir)/etc/default.conf '$(installed_settings)'

uninstall-settings:
	! cmp -s $(srcdir)/etc/default.conf '$(installed_settings)' || rm '$(installed_settings)'

if WITH_SYSTEMD
install-units:
	$(MKDIR_P) '$(DESTDIR)$(systemdsystemunitdir)'
	set -e; for unit in $(units); do \
		sed -e 's|/etc/amrmproxy|$(settings_folder)|' -e 's|/usr/bin/|$(bindir)/|' \
			-e 's|/usr/libexec/amrmproxy|$(pkglibexecdir)|' \
			$(srcdir)/etc/$$unit >'$(DESTDIR)$(systemdsystemunitdir)'/$$unit; \
		chmod 644 '$(DESTDIR)$(systemdsystemunitdir)'/$$unit; \
	done

uninstall-units:
	for unit in $(units); do rm -f '$(DESTDIR)$(systemdsystemunitdir)'/$$unit; done
endif
