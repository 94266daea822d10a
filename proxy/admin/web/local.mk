libproxy_a_SOURCES += \
	proxy/admin/web/assets.c \
	proxy/admin/web/assets.h

web_files = \
	proxy/admin/web/index.html
EXTRA_DIST += $(web_files)

# The assembler includes the page's files, unseen by the compiler's list of dependencies.
proxy/admin/web/assets.$(OBJEXT): $(web_files)
