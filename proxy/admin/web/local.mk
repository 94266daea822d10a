libproxy_a_SOURCES += \
	proxy/admin/web/assets.c \
	proxy/admin/web/assets.h

web_files = \
	proxy/admin/web/activity.js \
	proxy/admin/web/address.js \
	proxy/admin/web/answers.js \
	proxy/admin/web/api.js \
	proxy/admin/web/applications.js \
	proxy/admin/web/controls.js \
	proxy/admin/web/dom.js \
	proxy/admin/web/draft.js \
	proxy/admin/web/drains.js \
	proxy/admin/web/editor.js \
	proxy/admin/web/entry.js \
	proxy/admin/web/history.js \
	proxy/admin/web/icon.svg \
	proxy/admin/web/index.html \
	proxy/admin/web/job.js \
	proxy/admin/web/jobs.js \
	proxy/admin/web/main.js \
	proxy/admin/web/pager.js \
	proxy/admin/web/placement.js \
	proxy/admin/web/preview.js \
	proxy/admin/web/queues.js \
	proxy/admin/web/router.js \
	proxy/admin/web/search.js \
	proxy/admin/web/style.css \
	proxy/admin/web/subclusters.js \
	proxy/admin/web/tiers.js \
	proxy/admin/web/waiting.js \
	proxy/admin/web/widgets.js
EXTRA_DIST += $(web_files)

# The assembler includes the page's files, unseen by the compiler's list of dependencies.
proxy/admin/web/assets.$(OBJEXT): $(web_files)
