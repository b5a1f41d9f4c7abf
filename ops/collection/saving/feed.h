/* Gives a write its vectors a few at a time, from a matrix or from a streamed snapshot. */
#ifndef TRIVET_OPS_COLLECTION_SAVING_FEED_H
#define TRIVET_OPS_COLLECTION_SAVING_FEED_H

#include <trivet/snapshot.h>

/* In place of a count: as many as is convenient, and at least one. */
#define TRIVET_FEED_SOME SIZE_MAX

typedef struct trivet_vector_feed {
    trivet_matrix all;             /* if they are streamed, it has only their shape */
    const trivet_snapshot *stream; /* or NULL */
    char *buffer;                  /* for the owner to free */
    size_t room;
} trivet_vector_feed;

/* The rows last until the next call. Take them in order. */
trivet_status trivet_vector_feed_take(trivet_vector_feed *feed, size_t first, size_t count,
                                      trivet_matrix *out_rows, trivet_error *error);

#endif
