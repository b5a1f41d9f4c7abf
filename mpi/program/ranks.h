/* What trivet-mpi adds to cli/base/ranks.h. */
#ifndef TRIVET_MPI_PROGRAM_RANKS_H
#define TRIVET_MPI_PROGRAM_RANKS_H

/* Starts MPI. Call this before any function of cli/base/ranks.h. ranks_exit ends MPI. */
void ranks_start(int *argc, char ***argv);

#endif
