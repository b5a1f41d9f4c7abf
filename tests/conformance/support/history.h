/* A table, a roster and a model that live through random writes, calls, saves and loads. */
#ifndef CONFORMANCE_HISTORY_H
#define CONFORMANCE_HISTORY_H

#include "tests/conformance/support/case.h"

typedef struct history {
    size_t steps;
    size_t most;               /* rows or agents that a write touches */
    void (*before_step)(void); /* may be NULL */
    trivet_metric metric;      /* the table's */
    trivet_type storage;
    size_t tenants; /* if not 0, most rows and agents also get one of so many tags */
} history;

void live_through(history plan);

#endif
