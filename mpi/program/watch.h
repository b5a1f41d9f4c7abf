/* The launcher ends the job when a rank dies, but not when one is frozen or unreachable. So a
 * thread in each rank sends heartbeats to the next rank, and aborts the job if those from the
 * previous rank stop. A long computation does not delay them. */
#ifndef TRIVET_MPI_PROGRAM_WATCH_H
#define TRIVET_MPI_PROGRAM_WATCH_H

#include <stddef.h>

/* Every rank calls both. With 0 seconds, nothing is watched. */
void watch_start(size_t timeout_seconds);
void watch_stop(void);

#endif
