/* The network that a model's config.json describes. */
#ifndef TRIVET_FORMATS_ENCODERS_ARCHITECTURE_H
#define TRIVET_FORMATS_ENCODERS_ARCHITECTURE_H

#include "ops/encoder/encoder.h"

enum { TRIVET_MPNET_BUCKETS = 32 };

typedef struct trivet_architecture {
    /* `positions` is the rows of the file's table, and `most_tokens` what those allow. The
     * precision, the pooling and the normalising are not set. */
    trivet_network_shape shape;
    trivet_numbering numbering;
    size_t token_types;        /* the rows of their table; 0 if there is none */
    const char *tensor_prefix; /* which names have if the model was saved with a task's head */
} trivet_architecture;

/* `is_bare` says that no file calls the model a sentence encoder. One that was trained for another
 * task, such as reranking, is then refused. */
trivet_status trivet_architecture_read(const char *folder, bool is_bare,
                                       trivet_architecture *out_architecture, trivet_error *error);

#endif
