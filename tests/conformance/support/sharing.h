/* Targets on which several devices share the work, and the checks that they really do. */
#ifndef CONFORMANCE_SHARING_H
#define CONFORMANCE_SHARING_H

#include "tests/conformance/oracle/ranking.h"
#include "tests/conformance/support/target.h"

/* Set by a build with the fault layer: it clears the drivers' faults, and sets the next one. */
extern void (*clear_faults)(void), (*set_next_fault)(void);

/* Gives the options that make such a target, and returns its name. */
const char *describe_sharing(sharing_way way, const char *devices,
                             trivet_runtime_options *out_options, sharing *out_sharing);

/* Before each case: brings back the devices that failed in the last, and sets the next fault. */
void renew_sharing(void);

/* For expect_ran_here. */
void expect_ran_on_group(const trivet_report *report);

/* A call on `rows` inputs, or on as many queries of `store`, ran on as many devices as it should.
 */
void expect_shared(const trivet_report *report, size_t rows, const mirror *store);

/* Writes the counts into the target's detail. False if too few calls were shared. */
bool sum_up_sharing(target *of);

#endif
