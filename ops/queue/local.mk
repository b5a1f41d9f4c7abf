core_sources += \
	ops/queue/batch.c ops/queue/batch.h \
	ops/queue/call.c ops/queue/call.h \
	ops/queue/doorbell.c ops/queue/doorbell.h \
	ops/queue/grid.c \
	ops/queue/order.c ops/queue/order.h \
	ops/queue/packing.c ops/queue/packing.h \
	ops/queue/queue.c ops/queue/queue.h \
	ops/queue/submit.c ops/queue/submit.h \
	ops/queue/threads.c
