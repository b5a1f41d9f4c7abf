/* The ranks of MPI_COMM_WORLD, as the team that runs a command. */
#ifndef TRIVET_MPI_PROGRAM_RANKS_H
#define TRIVET_MPI_PROGRAM_RANKS_H

/* Starts MPI and fills in the team, whose `quit` ends it. */
void ranks_start(int *argc, char ***argv);

#endif
