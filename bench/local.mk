noinst_PROGRAMS += bench/forward bench/holds bench/live
bench_forward_SOURCES = bench/forward.c bench/timing.h
bench_forward_LDADD = libtrivet.la
bench_holds_SOURCES = bench/holds.c bench/timing.h
bench_holds_LDADD = libtrivet.la
bench_live_SOURCES = bench/live.c bench/timing.h
bench_live_LDADD = libtrivet.la
noinst_PROGRAMS += bench/queue
bench_queue_SOURCES = bench/queue.c bench/timing.h
bench_queue_LDADD = libtrivet.la
noinst_PROGRAMS += bench/footprint bench/waiting
bench_footprint_SOURCES = bench/footprint.c bench/stores.h bench/timing.h
bench_footprint_LDADD = libtrivet.la
bench_waiting_SOURCES = bench/waiting.c bench/stores.h bench/timing.h
bench_waiting_LDADD = libtrivet.la

if X86_64
noinst_PROGRAMS += bench/peak
bench_peak_SOURCES = bench/peak.c bench/timing.h
bench_peak_LDADD = libtrivet.la
endif

EXTRA_DIST += $(srcdir)/bench/*.py $(srcdir)/bench/sides/*.py $(srcdir)/bench/tests/*.py
