AC_PREREQ([2.69])
AC_INIT([amrmproxy], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([proxy/core/application.h])
AM_INIT_AUTOMAKE([foreign subdir-objects serial-tests tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_DEFINE_UNQUOTED([WEB_FOLDER], ["$srcdir/proxy/admin/web/"])
AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing; scripts/setup installs it])])
AC_PATH_PROG([LOWDOWN], [lowdown])
# A tarball has what lowdown makes.
AS_IF([test -z "$LOWDOWN" && test ! -f "$srcdir/man/amrmproxy.8.in"],
    [AC_MSG_ERROR([lowdown is missing; scripts/setup installs it])])

# No version may be newer than RHEL 9 with EPEL or Ubuntu 22.04 has.
PKG_CHECK_MODULES([DEPS], m4_normalize([
    gnutls >= 3.7
    jansson >= 2.13
    libconfig >= 1.5
    libcrypto >= 3.0
    libmicrohttpd >= 0.9.72
    libprotobuf-c >= 1.3.3
    libsodium >= 1.0.18
    libuv >= 1.42
    libxml-2.0 >= 2.9.12
    sqlite3 >= 3.34]))
PKG_CHECK_MODULES([CURL], [libcurl >= 7.76])

AC_SEARCH_LIBS([csv_init], [csv], [], [AC_MSG_ERROR([libcsv is missing; scripts/setup installs it])])

AC_ARG_WITH([zookeeper], [AS_HELP_STRING([--without-zookeeper], [leave out the ZooKeeper store])])
AC_ARG_WITH([zookeeper-client],
    [AS_HELP_STRING([--with-zookeeper-client=DIR],
        [link the client that scripts/build-zookeeper-client has left in DIR, which has SASL])],
    [], [with_zookeeper_client=no])
AS_IF([test "$with_zookeeper" = no], [],
    [test "$with_zookeeper_client" = no], [AC_SEARCH_LIBS([zookeeper_interest], [zookeeper_st], [],
        [AC_MSG_ERROR([libzookeeper_st is missing; run scripts/setup, or pass --without-zookeeper])])],
    [test -f "$with_zookeeper_client/lib/libzookeeper_st.a"], [
        zookeeper_client=$(realpath "$with_zookeeper_client")
        DEPS_CFLAGS="$DEPS_CFLAGS -isystem $zookeeper_client/include"
        LIBS="$zookeeper_client/lib/libzookeeper_st.a -lsasl2 -lm $LIBS"],
    [AC_MSG_ERROR([--with-zookeeper-client: $with_zookeeper_client has no lib/libzookeeper_st.a; scripts/build-zookeeper-client makes it])])
AM_CONDITIONAL([WITH_ZOOKEEPER], [test "$with_zookeeper" != no])

# The daemon loads libmariadb.so.3 only on a node that uses the SQL store, so it is not linked.
AC_ARG_WITH([sql], [AS_HELP_STRING([--without-sql], [leave out the SQL store])])
AS_IF([test "$with_sql" != no], [PKG_CHECK_MODULES([MARIADB], [libmariadb >= 3.1],
    [DEPS_CFLAGS="$DEPS_CFLAGS $MARIADB_CFLAGS"; AC_SEARCH_LIBS([dlopen], [dl])],
    [AC_MSG_ERROR([libmariadb is missing; run scripts/setup, or pass --without-sql])])])
AM_CONDITIONAL([WITH_SQL], [test "$with_sql" != no])

AC_ARG_WITH([kerberos], [AS_HELP_STRING([--without-kerberos], [leave out Kerberos])])
AS_IF([test "$with_kerberos" != no], [PKG_CHECK_MODULES([KERBEROS],
    [krb5 >= 1.19 krb5-gssapi libsasl2 >= 2.1.27],
    [DEPS_CFLAGS="$DEPS_CFLAGS $KERBEROS_CFLAGS" DEPS_LIBS="$DEPS_LIBS $KERBEROS_LIBS"],
    [AC_MSG_ERROR([libkrb5 or libsasl2 is missing; run scripts/setup, or pass --without-kerberos])])])
AM_CONDITIONAL([WITH_KERBEROS], [test "$with_kerberos" != no])

AS_IF([test "$with_zookeeper" != no && test "$with_kerberos" != no],
    [AC_CHECK_FUNC([zookeeper_init_sasl], [zookeeper_sasl=yes
        DEPS_LIBS="$DEPS_LIBS -Wl,--wrap=sasl_client_new,--undefined=__wrap_sasl_client_new"],
        [AC_MSG_WARN([this ZooKeeper client has no SASL; see --with-zookeeper-client])])])
AM_CONDITIONAL([WITH_ZOOKEEPER_SASL], [test "$zookeeper_sasl" = yes])

AC_ARG_WITH([systemd], [AS_HELP_STRING([--without-systemd], [leave out libsystemd and the units])])
AS_IF([test "$with_systemd" != no], [PKG_CHECK_MODULES([SYSTEMD], [libsystemd >= 249],
    [DEPS_CFLAGS="$DEPS_CFLAGS $SYSTEMD_CFLAGS" DEPS_LIBS="$DEPS_LIBS $SYSTEMD_LIBS"],
    [AC_MSG_ERROR([libsystemd is missing; run scripts/setup, or pass --without-systemd])])])
AM_CONDITIONAL([WITH_SYSTEMD], [test "$with_systemd" != no])
AC_ARG_WITH([systemdsystemunitdir],
    [AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [for the units (PREFIX/lib/systemd/system)])],
    [], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

# The jar is built apart, so that this build needs no Java.
AC_ARG_WITH([listener-jar],
    [AS_HELP_STRING([--with-listener-jar=FILE], [install the jar from scripts/build-listener])],
    [], [with_listener_jar=no])
AS_IF([test "$with_listener_jar" != no], [
    AS_IF([test ! -f "$with_listener_jar"],
        [AC_MSG_ERROR([--with-listener-jar: there is no file $with_listener_jar; scripts/build-listener makes it])])
    AC_SUBST([LISTENER_JAR], [$(realpath "$with_listener_jar")])])
AM_CONDITIONAL([WITH_LISTENER_JAR], [test "$with_listener_jar" != no])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

# A daemon that aborts takes every AM of its node with it, so only test builds have assertions.
AC_ARG_ENABLE([assertions], [AS_HELP_STRING([--enable-assertions], [abort on a broken invariant])])
AS_IF([test "$enable_assertions" != yes], [AC_DEFINE([NDEBUG])])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes], [AC_SUBST([SANITIZERS],
    ["-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
