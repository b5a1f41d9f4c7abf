cli_shared_sources += \
	cli/hub/cache.c cli/hub/cache.h \
	cli/hub/client.h \
	cli/hub/environment.c cli/hub/environment.h \
	cli/hub/hub.c cli/hub/hub.h

# Only the programs link this, so the library never needs libcurl.
noinst_LTLIBRARIES += cli/hub/libclient.la
cli_hub_libclient_la_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
cli_hub_libclient_la_LIBADD = $(CURL_LIBS)
if WITH_CURL
cli_hub_libclient_la_SOURCES = cli/hub/client.c
else
cli_hub_libclient_la_SOURCES = cli/hub/no_client.c
endif
