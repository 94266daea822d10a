# The class that runs in the NodeManager. scripts/build-listener makes its jar.

EXTRA_DIST += nodemanager/SubstituteTokenListener.java

if WITH_LISTENER_JAR
pkgdata_DATA = nodemanager/amrmproxy-nodemanager.jar
CLEANFILES += $(pkgdata_DATA)

$(pkgdata_DATA): $(LISTENER_JAR)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $< $@
endif
