queue_tests = tests/queue/test_batches tests/queue/test_failures tests/queue/test_lifetime \
	tests/queue/test_grids tests/queue/test_holds tests/queue/test_identities tests/queue/test_order \
	tests/queue/test_pins tests/queue/test_texts
check_PROGRAMS += $(queue_tests)
TESTS += $(queue_tests)
thread_programs += tests/queue/test_batches tests/queue/test_lifetime tests/queue/test_order \
	tests/queue/test_pins
queue_rig = tests/queue/rig.c tests/queue/rig.h

tests_queue_test_batches_SOURCES = tests/queue/test_batches.c $(queue_rig)
tests_queue_test_batches_LDADD = $(unit_test_libs)
tests_queue_test_grids_SOURCES = tests/queue/test_grids.c $(queue_rig)
tests_queue_test_grids_LDADD = $(unit_test_libs)
tests_queue_test_holds_SOURCES = tests/queue/test_holds.c $(queue_rig)
tests_queue_test_holds_LDADD = $(unit_test_libs)
tests_queue_test_identities_SOURCES = tests/queue/test_identities.c $(queue_rig)
tests_queue_test_identities_LDADD = $(unit_test_libs)
tests_queue_test_lifetime_SOURCES = tests/queue/test_lifetime.c $(queue_rig)
tests_queue_test_lifetime_LDADD = $(unit_test_libs)
tests_queue_test_order_SOURCES = tests/queue/test_order.c $(queue_rig)
tests_queue_test_order_LDADD = $(unit_test_libs)
tests_queue_test_pins_SOURCES = tests/queue/test_pins.c $(queue_rig)
tests_queue_test_pins_LDADD = $(unit_test_libs)
tests_queue_test_pins_LDFLAGS = -Wl,--wrap=trivet_give_pin_notice
tests_queue_test_texts_SOURCES = tests/queue/test_texts.c $(queue_rig)
tests_queue_test_texts_LDADD = tests/encoder/libtiny.la $(unit_test_libs)

tests_queue_test_failures_SOURCES = tests/queue/test_failures.c $(queue_rig) \
	tests/dispatch/allocations.c tests/dispatch/allocations.h
tests_queue_test_failures_LDADD = $(unit_test_libs)
tests_queue_test_failures_LDFLAGS = -Wl,--wrap=trivet_dispatch $(allocation_ldflags)
