/* Which devices hold a resident, and which of its rows. The layout follows the devices that are
 * ready, their room and the host copy's size, and changes only while no job runs on the resident.
 */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_LAYOUT_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_LAYOUT_H

#include "runtime/dispatch/sharing/group.h"

typedef struct trivet_layout {
    /* Jobs share it. It is taken after the resident's lock, and before the process's. */
    trivet_rwlock lock;
    /* By slot. These change under the process's lock too, since uploads read them. */
    trivet_interval rows[TRIVET_MAX_DEVICES];
    trivet_device_set holders;
    bool is_sharded; /* or else each holder has it all */

    /* What it was planned for. */
    bool is_planned;
    trivet_device_set ready;
    size_t row_count;
    uint64_t invalidated_at, discards;

    /* Uploads that found less room than was promised: how many, and the most rows to try next. */
    unsigned char refusals[TRIVET_MAX_DEVICES];
    size_t ceilings[TRIVET_MAX_DEVICES];
    trivet_error refusal;
    unsigned retries;
    uint64_t retry_at_ns; /* when they are forgotten; 0 if there are none */
} trivet_layout;

/* NULL if there is no memory. */
trivet_layout *trivet_layout_create(void);

/* For the child of a fork. */
void trivet_layout_reset(trivet_layout *layout);

/* Musters the group, plans the layout anew if that is due, and waits for the uploads. The layout
 * then stands until trivet_layout_leave, though a holder may fail at any time. The caller has begun
 * to read the resident. */
void trivet_layout_enter(trivet_device_group *group);
void trivet_layout_leave(const trivet_device_group *group);

/* Between those: whether the CPU has to do work that the devices lack the room for. */
bool trivet_layout_spills(const trivet_device_group *group);

/* Likewise: makes that the group's failure. */
void trivet_layout_note_spill(trivet_device_group *group);

#endif
