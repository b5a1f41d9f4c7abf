core_sources += \
	runtime/stats/count.c runtime/stats/count.h \
	runtime/stats/counters.h \
	runtime/stats/json.c \
	runtime/stats/prometheus.c \
	runtime/stats/shards.c runtime/stats/shards.h \
	runtime/stats/snapshot.c \
	runtime/stats/text.c runtime/stats/text.h
