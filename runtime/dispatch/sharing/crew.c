#include "runtime/dispatch/sharing/crew.h"

#include "runtime/dispatch/reasons.h"

#include <stdlib.h>
#include <string.h>

typedef struct trivet_crew {
    struct trivet_crew *next;
    trivet_device_set devices;
    char name[];
} crew;

static trivet_device *first_of(const trivet_fleet *fleet, trivet_device_set devices) {
    trivet_device *device = fleet->devices;
    while (!(trivet_device_bit(device) & devices)) device = device->next;
    return device;
}

static trivet_device_set named_by(const trivet_fleet *fleet, const trivet_report *report) {
    if (!*report->device) return 0;
    TRIVET_EACH_DEVICE (device, fleet) {
        if (report->device == device->info.name) return trivet_device_bit(device);
    }
    return ((const crew *)(const void *)(report->device - offsetof(crew, name)))->devices;
}

/* Two threads may each add the same crew, which only wastes its bytes. */
static const crew *add_crew(trivet_fleet *fleet, trivet_device_set devices) {
    const size_t count = (size_t)__builtin_popcountll(devices);
    crew *added = malloc(sizeof *added + count * sizeof fleet->host->info.name);
    if (!added) return NULL;
    added->devices = devices;
    char *end = added->name;
    TRIVET_EACH_DEVICE (device, fleet) {
        if (!(trivet_device_bit(device) & devices)) continue;
        if (end != added->name) *end++ = ',';
        end = stpcpy(end, device->info.name);
    }
    added->next = fleet->crews;
    while (!atomic_compare_exchange_weak(&fleet->crews, &added->next, added)) continue;
    return added;
}

/* With no memory for the name, the first device stands for all: the call itself is done. */
static const char *name_of(trivet_fleet *fleet, trivet_device_set devices) {
    const crew *found = NULL;
    if (devices & (devices - 1)) {
        for (found = fleet->crews; found && found->devices != devices;) found = found->next;
        if (!found) found = add_crew(fleet, devices);
    }
    return found ? found->name : first_of(fleet, devices)->info.name;
}

void trivet_crew_report(trivet_fleet *fleet, trivet_device_set devices, trivet_reason reason,
                        trivet_report *report) {
    report->device = name_of(fleet, devices | named_by(fleet, report));
    report->reason = trivet_further(report->reason, reason);
}

trivet_device *trivet_crew_lead(const trivet_fleet *fleet, const trivet_report *report) {
    return first_of(fleet, named_by(fleet, report));
}

void trivet_crews_free(trivet_fleet *fleet) {
    for (crew *each = fleet->crews, *next; each; each = next) {
        next = each->next;
        free(each);
    }
}
