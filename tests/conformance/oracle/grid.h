/* Grid steps one at a time, each straight from its definition. */
#ifndef CONFORMANCE_ORACLE_GRID_H
#define CONFORMANCE_ORACLE_GRID_H

#include "tests/conformance/support/case.h"

/* The result's rows follow one another. */
trivet_grid grid_after(trivet_grid grid, const trivet_grid_step *steps, size_t count);

#endif
