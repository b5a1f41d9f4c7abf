core_sources += \
	runtime/stats/count.c runtime/stats/count.h \
	runtime/stats/counters.h \
	runtime/stats/shards.c runtime/stats/shards.h
