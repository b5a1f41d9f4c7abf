/* Which devices hold a resident, and which of its rows. The layout follows the devices that are
 * ready, their room and the host copy's size, and changes only while no job runs on the resident.
 */
#ifndef TRIVET_RUNTIME_DISPATCH_SHARING_LAYOUT_H
#define TRIVET_RUNTIME_DISPATCH_SHARING_LAYOUT_H

#include "runtime/dispatch/sharing/group.h"

typedef struct trivet_layout {
    /* Jobs share this lock. Take it after the resident's lock, and before the process lock. */
    trivet_rwlock lock;
    /* By slot. Changing these needs the process lock too, since uploads read them. */
    trivet_interval rows[TRIVET_MAX_DEVICES];
    trivet_device_set holders;
    bool is_sharded; /* if not, each holder has every row */

    /* The state that the layout was planned for. */
    bool is_planned;
    trivet_device_set ready;
    size_t row_count;
    uint64_t discards;

    /* By slot: how many uploads ran out of memory, and the most rows to try next. */
    unsigned char refusals[TRIVET_MAX_DEVICES];
    size_t ceilings[TRIVET_MAX_DEVICES];
    trivet_error refusal;
    unsigned retries;
    uint64_t retry_at_ns; /* when the refusals expire; 0 if there are none */
} trivet_layout;

/* NULL if there is no memory. */
trivet_layout *trivet_layout_create(void);

/* For the child of a fork. */
void trivet_layout_reset(trivet_layout *layout);

/* Finds the ready devices, reassigns rows if needed, and waits for the uploads. The layout is then
 * fixed until trivet_layout_leave, though a holder may fail at any time. The caller has pinned
 * the host copy, or holds the resident's read lock. */
void trivet_layout_enter(trivet_device_group *group);
void trivet_layout_leave(const trivet_device_group *group);

/* Inside the layout: whether the CPU must do work that the devices have no memory for. */
bool trivet_layout_spills(const trivet_device_group *group);

/* Inside the layout: records that lack of memory as the group's failure. */
void trivet_layout_note_spill(trivet_device_group *group);

#endif
