/* The launcher ends the job when a rank dies, but does not notice one that is frozen or cut off. So
 * a thread of each rank sends signs of life to the next rank, and ends the job if the last one's
 * stop. How long a rank computes does not matter. */
#ifndef TRIVET_MPI_PROGRAM_WATCH_H
#define TRIVET_MPI_PROGRAM_WATCH_H

#include <stddef.h>

/* Every rank calls both. With 0 seconds, nothing is watched. */
void watch_start(size_t timeout_seconds);
void watch_stop(void);

#endif
