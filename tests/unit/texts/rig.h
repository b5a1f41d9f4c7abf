/* What the tests of texts in tables and rosters share. */
#ifndef TRIVET_TESTS_UNIT_TEXTS_RIG_H
#define TRIVET_TESTS_UNIT_TEXTS_RIG_H

#include "tests/encoder/tiny.h"
#include "tests/unit/objects.h"

enum { WIDTH = 32, MOST_TEXTS = 8 };

#define THAI "ขอคืนเงิน"
#define TOO_LONG "a b c d e f g h i j k l m n o p q r s t u v w x y z a b c d e f g h i j k"

/* The list lasts as long as the block. A NULL string stands for a vector. */
#define TEXTS(...)                                    \
    texts_of((const char *[MOST_TEXTS]){__VA_ARGS__}, \
             TRIVET_COUNT(((const char *[]){__VA_ARGS__})), (trivet_text[MOST_TEXTS]){{0}})

trivet_texts texts_of(const char *const *strings, size_t count, trivet_text *out_items);

/* Two encoders on cpu(), named "tiny". The second has prefixes, so its roles differ. */
trivet_encoder *plain_encoder(void);
trivet_encoder *prefixed_encoder(void);

/* Encodes directly. `out_vectors` has room for MOST_TEXTS. */
trivet_matrix vectors_of(trivet_encoder *encoder, trivet_texts texts, trivet_text_role role,
                         float *out_vectors);

/* Empty ones, on cpu(). */
trivet_table *text_table(trivet_encoder *encoder, bool texts_only);
trivet_roster *text_roster(trivet_encoder *encoder, bool texts_only);

/* Hashes all that the object would save, but for its origin. */
uint64_t table_state(trivet_table *table);
uint64_t roster_state(trivet_roster *roster);

/* The results of up to MOST_TEXTS queries or tasks, with k up to 2. They compare as bytes. */
typedef struct answers {
    trivet_id ids[2 * MOST_TEXTS];
    float scores[2 * MOST_TEXTS];
    size_t counts[MOST_TEXTS];
    trivet_outcome outcomes[MOST_TEXTS];
    trivet_text_verdict verdicts[MOST_TEXTS];
} answers;

/* Fills the answers with ones, so that what a call fails to write shows. */
trivet_results results_in(answers *out_answers);

#endif
