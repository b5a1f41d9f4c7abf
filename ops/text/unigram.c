/* Unigram takes the pieces whose scores have the greatest sum, by Viterbi's method. Sums are in
 * double and in Hugging Face's order, since their rounding breaks ties. */
#include "ops/text/pass.h"
#include "ops/text/unicode.h"
#include "runtime/base/support.h"

enum { UNKNOWN_PENALTY = 10, MOST_CHAR_BYTES = 4 };

/* Most words are one piece, which no split of it beats. Its flags remember that once it is seen,
 * since to work it out for every piece would make loading several times as slow. */
enum { IS_OWN_BEST_PATH = 1 };

/* For each offset in a word: the best path that ends there, by its last piece. */
typedef struct node {
    double score;
    uint32_t id;
    uint16_t bytes; /* 0 if no path ends here */
    uint16_t ahead; /* the bytes of the piece that leaves here, on a path that is followed */
} node;

static void offer(node *start, size_t bytes, uint32_t id, double score) {
    const double sum = score + start->score;
    if (!start[bytes].bytes || sum > start[bytes].score)
        start[bytes] = (node){sum, id, (uint16_t)bytes, 0};
}

static void fill(const trivet_tokeniser *tokeniser, trivet_text word, node *nodes) {
    memset(nodes, 0, (word.bytes + 1) * sizeof *nodes);
    for (size_t at = 0, next = 0; at < word.bytes; at = next) {
        (void)trivet_next_char(word, &next);
        trivet_token_search search = trivet_search_tokens(
            &tokeniser->vocabulary, (trivet_text){"", 0}, trivet_slice(word, at, word.bytes));
        bool knows_char = false;
        for (const trivet_token *token = NULL; (token = trivet_next_token(&search));) {
            offer(nodes + at, token->bytes, token->id, token->score);
            knows_char |= token->bytes == next - at;
        }
        if (!knows_char)
            offer(nodes + at, next - at, tokeniser->unknown_id,
                  tokeniser->least_score - UNKNOWN_PENALTY);
    }
}

/* However an open word goes on, its best path stops at one of the last `longest` offsets. Returns
 * the last offset that the paths to all of those share. */
static size_t settled_end(node *nodes, size_t bytes, size_t longest) {
    size_t paths = 0;
    for (size_t at = bytes; at; at--) {
        if (!nodes[at].bytes) continue;
        if (!nodes[at].ahead && at + longest <= bytes) continue;
        paths += !nodes[at].ahead;
        if (paths == 1 && at + longest <= bytes) return at;
        node *before = &nodes[at - nodes[at].bytes];
        paths -= before->ahead != 0;
        before->ahead = nodes[at].bytes;
    }
    return 0;
}

void trivet_pass_unigram(trivet_text_pass *pass, trivet_piece word) {
    const trivet_tokeniser *tokeniser = pass->tokeniser;
    const trivet_token *whole =
        word.is_open ? NULL : trivet_vocabulary_find(&tokeniser->vocabulary, word.text);
    if (whole && __atomic_load_n(&whole->flags, __ATOMIC_RELAXED) == IS_OWN_BEST_PATH) {
        trivet_pass_emit(pass, whole->id);
        return;
    }
    trivet_text_buffer *paths = &pass->buffers[TRIVET_PASS_PATHS];
    if (!trivet_text_buffer_reserve(paths, (word.text.bytes + 1) * sizeof(node))) {
        pass->is_over = true;
        return;
    }
    node *nodes = (node *)(void *)paths->data;
    fill(tokeniser, word.text, nodes);
    size_t end = word.text.bytes;
    if (whole && nodes[end].bytes == end && nodes[end].id == whole->id)
        __atomic_store_n(&((trivet_token *)whole)->flags, IS_OWN_BEST_PATH, __ATOMIC_RELAXED);
    if (word.is_open)
        end = settled_end(nodes, end, trivet_max(tokeniser->vocabulary.longest, MOST_CHAR_BYTES));
    for (size_t at = end; at; at -= nodes[at].bytes)
        nodes[at - nodes[at].bytes].ahead = nodes[at].bytes;

    for (size_t at = 0; at < end && !pass->is_over;) {
        const size_t start = at;
        at += nodes[at].ahead;
        uint32_t id = nodes[at].id;
        if (id == tokeniser->unknown_id) {
            /* A run of unknown pieces is one token, which Hugging Face looks up again. */
            while (at < end && nodes[at + nodes[at].ahead].id == id) at += nodes[at].ahead;
            if (word.is_open && at == end) return;
            const trivet_token *run =
                trivet_vocabulary_find(&tokeniser->vocabulary, trivet_slice(word.text, start, at));
            if (run) id = run->id;
        }
        trivet_pass_emit(pass, id);
    }
}
