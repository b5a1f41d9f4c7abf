/* The names of the devices that did a call together, such as "cuda:0,cuda:1,cpu". A report points
 * to one, so each is kept as long as the fleet. No function needs the lock. */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_CREW_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_CREW_H

#include "runtime/devices/fleet.h"

/* Has the report name these devices, besides those of the call's earlier jobs. */
void trivet_crew_report(trivet_fleet *fleet, trivet_device_set devices, trivet_reason reason,
                        trivet_report *report);

/* The first device that a filled report names. */
trivet_device *trivet_crew_lead(const trivet_fleet *fleet, const trivet_report *report);

void trivet_crews_free(trivet_fleet *fleet);

#endif
