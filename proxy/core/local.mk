libproxy_a_SOURCES += \
	proxy/core/admission.c \
	proxy/core/admission.h \
	proxy/core/am_calls.c \
	proxy/core/am_calls.h \
	proxy/core/application.c \
	proxy/core/application.h \
	proxy/core/attempt.c \
	proxy/core/attempt.h \
	proxy/core/backlog.c \
	proxy/core/backlog.h \
	proxy/core/bearings.c \
	proxy/core/bearings.h \
	proxy/core/blacklist.c \
	proxy/core/blacklist.h \
	proxy/core/changes.c \
	proxy/core/changes.h \
	proxy/core/choice.c \
	proxy/core/choice.h \
	proxy/core/delivery.c \
	proxy/core/delivery.h \
	proxy/core/demand.c \
	proxy/core/demand.h \
	proxy/core/errands.c \
	proxy/core/errands.h \
	proxy/core/exchange.c \
	proxy/core/exchange.h \
	proxy/core/grants.c \
	proxy/core/grants.h \
	proxy/core/home.c \
	proxy/core/home.h \
	proxy/core/id_ranges.c \
	proxy/core/id_ranges.h \
	proxy/core/intake.c \
	proxy/core/intake.h \
	proxy/core/key.h \
	proxy/core/ledger.c \
	proxy/core/ledger.h \
	proxy/core/limits.h \
	proxy/core/link.c \
	proxy/core/link.h \
	proxy/core/mailbox.c \
	proxy/core/mailbox.h \
	proxy/core/nm_tokens.c \
	proxy/core/nm_tokens.h \
	proxy/core/outlook.c \
	proxy/core/outlook.h \
	proxy/core/reasons.c \
	proxy/core/reasons.h \
	proxy/core/rebalance.c \
	proxy/core/rebalance.h \
	proxy/core/records.h \
	proxy/core/records_load.c \
	proxy/core/records_save.c \
	proxy/core/shape.c \
	proxy/core/shape.h \
	proxy/core/shares.c \
	proxy/core/shares.h \
	proxy/core/sharing.c \
	proxy/core/sharing.h \
	proxy/core/state.c \
	proxy/core/state.h \
	proxy/core/status.c \
	proxy/core/status.h \
	proxy/core/step.h \
	proxy/core/turn.c \
	proxy/core/turn.h \
	proxy/core/uam.c \
	proxy/core/uam.h \
	proxy/core/view.c \
	proxy/core/view.h

libproxy_a_SOURCES += \
	proxy/core/claims.c \
	proxy/core/claims.h \
	proxy/core/origin.c \
	proxy/core/origin.h \
	proxy/core/rewrite.c \
	proxy/core/rewrite.h \
	proxy/core/steering.c \
	proxy/core/steering.h \
	proxy/core/wishes.c \
	proxy/core/wishes.h

core_generated = proxy/core/records.pb-c.c proxy/core/records.pb-c.h
EXTRA_DIST += proxy/core/records.proto
BUILT_SOURCES += $(core_generated)
nodist_libproxy_a_SOURCES += $(core_generated)
