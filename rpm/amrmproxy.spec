# For RHEL 9 with EPEL. It has the files of the Debian package, and does what debian/postinst and
# debian/prerm do. scripts/package gathers the sources.

%bcond_without check

# The links that a debugger follows belong with the debug information.
%global _build_id_links alldebug
%global zookeeper 3.9.4
%global units amrmproxy.service amrmproxy.socket amrmproxy-redirect.service

# Debian's rpm, which the tests build with, lacks systemd's macros. It also neither compresses man
# pages nor strips symbols.
%if %{undefined _unitdir}
%global __arch_install_post gzip -9n "$RPM_BUILD_ROOT"%{_mandir}/*/*; strip "$RPM_BUILD_ROOT"%{_bindir}/*
%global _unitdir /usr/lib/systemd/system
%global reload_units [ ! -d /run/systemd/system ] || systemctl daemon-reload || :
%define systemd_post() %{reload_units}
%define systemd_preun() [ $1 -ne 0 ] || systemctl --no-reload disable %* 2>/dev/null || :
%define systemd_postun_with_restart() %{reload_units} \
[ $1 -eq 0 ] || [ ! -d /run/systemd/system ] || systemctl try-restart %* || :
%endif

Name:           amrmproxy
Version:        0.1.0
Release:        1%{?dist}
Summary:        Sidecar that spreads YARN jobs over a federation of clusters
# See debian/copyright. The last two are those of ZooKeeper's client.
License:        LicenseRef-None-Granted AND Apache-2.0 AND BSD-3-Clause

Source0:        amrmproxy-%{version}.tar.gz
# RHEL has no ZooKeeper client. These are upstream's source, and its generator of records.
Source1:        parent-%{zookeeper}-source-release.zip
Source2:        zookeeper-jute-%{zookeeper}.jar
# RHEL has no Hadoop to compile against, so scripts/build-listener makes this of Source0's Java.
Source3:        amrmproxy-nodemanager.jar

BuildRequires:  gcc
BuildRequires:  java-headless
BuildRequires:  libcsv-devel
BuildRequires:  make
BuildRequires:  pkgconfig(gnutls)
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(krb5)
BuildRequires:  pkgconfig(krb5-gssapi)
BuildRequires:  pkgconfig(libconfig)
BuildRequires:  pkgconfig(libcrypto)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libmariadb)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libprotobuf-c)
BuildRequires:  pkgconfig(libsasl2)
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(libuv)
BuildRequires:  pkgconfig(libxml-2.0)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  protobuf-c-compiler
BuildRequires:  systemd-rpm-macros
BuildRequires:  unzip
BuildRequires:  uthash-devel
%if %{with check}
BuildRequires:  CUnit-devel
%endif

Requires:       curl
Requires:       cyrus-sasl-gssapi
# The daemon loads it only for the SQL store, so rpm does not see that it is needed.
Requires:       mariadb-connector-c
Requires:       nftables
Suggests:       bash-completion
Provides:       bundled(zookeeper) = %{zookeeper}

%description
An ApplicationMaster on the node takes amrmproxy for the ResourceManager. The
daemon spreads its asks over several sub-clusters and merges their answers, so
the job sees one big cluster. It replaces the AMRMProxy in Hadoop's
NodeManager.

The package also has a unit and a NodeManager plug-in that bring every job to
the daemon, the operator's tool amrmproxyctl, and amrmsim, which simulates
sub-clusters for a trial without Hadoop.

%prep
%autosetup

%build
scripts/build-zookeeper-client %{SOURCE1} %{SOURCE2}
%configure --docdir=%{_docdir}/amrmproxy --with-systemdsystemunitdir=%{_unitdir} \
    --with-zookeeper-client=build/zookeeper --with-listener-jar=%{SOURCE3}
%make_build

%install
%make_install
install -m 644 debian/copyright %{buildroot}%{_docdir}/amrmproxy/

%check
%if %{with check}
%make_build check
%endif

%post
# The operator enables and starts the units, unless the site has a preset for them.
%systemd_post %{units}

%preun
# To stop the first starts the second, and to stop that deletes whatever rules are left.
if [ $1 -eq 0 ] && [ -d /run/systemd/system ]; then
    systemctl stop amrmproxy-redirect.service || :
    systemctl stop amrmproxy-redirect-linger.service || :
    systemctl stop amrmproxy.socket amrmproxy.service || :
fi
%systemd_preun %{units}

%postun
# An upgrade restarts only the service. The socket stays open, and the redirect runs on.
%systemd_postun_with_restart amrmproxy.service

%files
%license build/zookeeper/licenses/*
%dir %{_sysconfdir}/amrmproxy
%config(noreplace) %{_sysconfdir}/amrmproxy/amrmproxy.conf
%{_bindir}/amrmproxy
%{_bindir}/amrmproxyctl
%{_bindir}/amrmsim
%{_unitdir}/amrmproxy*
%{_libexecdir}/amrmproxy/
%{_datadir}/amrmproxy/
%{_datadir}/bash-completion/
%{_mandir}/man[158]/amrm*
%doc %{_docdir}/amrmproxy/

%changelog
* Fri Dec 25 2026 The amrmproxy maintainers <maintainers@amrmproxy.example> - 0.1.0-1
- First release.
