libproxy_a_SOURCES += proxy/store/sql/greeting.c proxy/store/sql/greeting.h proxy/store/sql/sql.h

if WITH_SQL
libproxy_a_SOURCES += \
	proxy/store/sql/connector.c \
	proxy/store/sql/connector.h \
	proxy/store/sql/sql.c \
	proxy/store/sql/sql_edits.c \
	proxy/store/sql/sql_history.c \
	proxy/store/sql/sql_job.c \
	proxy/store/sql/sql_job.h \
	proxy/store/sql/sql_reading.c \
	proxy/store/sql/sql_secrets.c \
	proxy/store/sql/sql_session.c \
	proxy/store/sql/sql_session.h \
	proxy/store/sql/sql_tables.c \
	proxy/store/sql/sql_tables.h
else
libproxy_a_SOURCES += proxy/store/sql/absent.c
endif
