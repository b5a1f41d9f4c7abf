/* Random writes, calls, saves and loads, against a naive table and roster. */
#include "tests/conformance/support/history.h"

CASE(a_short_history, small) { live_through((history){.steps = 8, .most = 40}); }

CASE(a_history_of_single_writes, large) { live_through((history){.steps = 150, .most = 2}); }

CASE(a_history_across_tiles, large) { live_through((history){.steps = 60, .most = 150}); }

CASE(a_history_of_dot_products, large) {
    live_through((history){.steps = 30, .most = 70, .metric = TRIVET_METRIC_DOT});
}

CASE(a_history_of_distances_in_float16, large) {
    live_through((history){
        .steps = 40, .most = 70, .metric = TRIVET_METRIC_EUCLIDEAN, .storage = TRIVET_FLOAT16});
}

/* The distinct tags keep crossing 64, past which a file lists them in another way. */
CASE(a_history_of_some_tenants, large) {
    live_through((history){.steps = 60, .most = 50, .tenants = 90});
}

CASE(a_history_of_many_tenants, large) {
    live_through((history){.steps = 40, .most = 600, .tenants = 5000});
}
