core_sources += \
	ops/shards/host.c \
	ops/shards/lists.c ops/shards/lists.h \
	ops/shards/offers.c ops/shards/offers.h \
	ops/shards/route.c \
	ops/shards/search.c \
	ops/shards/shards.h
