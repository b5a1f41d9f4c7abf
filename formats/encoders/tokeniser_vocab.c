/* Reads a vocabulary in one pass: WordPiece's {"piece": id, ...} or Unigram's [["piece", score],
 * ...]. */
#include "formats/encoders/tokeniser_sections.h"
#include "ops/text/unicode.h"
#include "runtime/base/support.h"
#include "runtime/json/strings.h"
#include "runtime/os/cancel.h"

#include <math.h>
#include <stdlib.h>

/* Moves past the character and the white space around it, if it is next. */
static bool take(const char **at, char character) {
    *at = trivet_skip_spaces(*at);
    if (**at != character) return false;
    *at = trivet_skip_spaces(*at + 1);
    return true;
}

/* Returns where the value of an object's member starts, or NULL. Unlike trivet_next_member, it
 * does not scan that value. */
static const char *find_member(const char *at, const char *quoted_key) {
    if (!at || !take(&at, '{')) return NULL;
    do {
        const trivet_span key = trivet_span_of_value(at);
        at = key.end;
        if (!take(&at, ':')) return NULL;
        if (trivet_span_is(key, quoted_key)) return at;
        at = trivet_span_of_value(at).end;
    } while (take(&at, ','));
    return NULL;
}

/* Takes a string, and unquotes it where it lies. */
static bool take_piece(const char **at, trivet_text *out_piece) {
    if (**at != '"') return false;
    const char *begin = *at + 1, *end = begin;
    while (*end != '"' && *end != '\\' && (unsigned char)*end >= ' ') end++;
    *out_piece = (trivet_text){begin, (size_t)(end - begin)};
    if (*end != '"') {
        const trivet_span quoted = trivet_span_of_value(*at);
        if (!trivet_span_length(quoted) || trivet_unquote(quoted, (char *)*at, &out_piece->bytes))
            return false;
        out_piece->data = *at;
        end = quoted.end - 1;
    }
    *at = end + 1;
    return trivet_text_is_utf8(*out_piece);
}

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

/* Adds digits to `*number` while they fit, and returns how many did. Moves past them all. */
static size_t take_digits(const char **at, uint64_t *number) {
    size_t count = 0;
    for (; is_digit(**at) && *number <= (UINT64_MAX - (uint64_t)(**at - '0')) / 10; count++)
        *number = *number * 10 + (uint64_t)(*(*at)++ - '0');
    while (is_digit(**at)) ++*at;
    return count;
}

static double power_of_ten(long exponent) {
    double power = 1;
    if (exponent <= 22) { /* these are exact */
        while (exponent--) power *= 10;
        return power;
    }
    char text[32];
    (void)snprintf(text, sizeof text, "1e%ld", exponent);
    return strtod(text, NULL);
}

/* Hugging Face's reader rounds the digits to a double, and then scales that. The result can be one
 * place from strtod's, which is enough to break a tie between two paths the other way. */
static bool take_score(const char **at, double *out_score) {
    const bool is_negative = **at == '-';
    const char *whole = *at += is_negative;
    uint64_t digits = 0, written = 0;
    const size_t kept = take_digits(at, &digits);
    if (!kept) return false;
    long exponent = (long)((size_t)(*at - whole) - kept);
    if (**at == '.') {
        if (!is_digit(*++*at)) return false;
        exponent -= (long)take_digits(at, &digits);
    }
    if (**at == 'e' || **at == 'E') {
        const char sign = *++*at;
        *at += sign == '-' || sign == '+';
        if (!take_digits(at, &written) || written > 999) return false;
        exponent += sign == '-' ? -(long)written : (long)written;
    }
    const double power = power_of_ten(labs(exponent));
    const double size = exponent < 0 ? (double)digits / power : (double)digits * power;
    *out_score = is_negative && size != 0 ? -size : size;
    return isfinite(size);
}

static trivet_status read_entry(const char **at, trivet_tokeniser *tokeniser, trivet_error *error) {
    trivet_vocabulary *vocabulary = &tokeniser->vocabulary;
    trivet_text piece = {0};
    uint64_t id = tokeniser->is_unigram ? vocabulary->count : 0;
    double score = 0;
    TRIVET_TRY(trivet_check_cancelled_at(vocabulary->count, 1024, error));
    const bool is_read = tokeniser->is_unigram
                             ? take(at, '[') && take_piece(at, &piece) && take(at, ',') &&
                                   take_score(at, &score) && take(at, ']')
                             : take_piece(at, &piece) && take(at, ':') && take_digits(at, &id);
    if (!is_read)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT,
                           "entry %zu of \"vocab\" should be a UTF-8 string and its %s",
                           vocabulary->count + 1, tokeniser->is_unigram ? "score" : "id");
    if (!vocabulary->count || score < tokeniser->least_score) tokeniser->least_score = score;
    return trivet_vocabulary_add(vocabulary, piece, id, score, 0, error);
}

trivet_status trivet_read_vocab(char *json, size_t *bytes, trivet_tokeniser *tokeniser,
                                trivet_error *error) {
    const char *at = find_member(find_member(json, "\"model\""), "\"vocab\"");
    if (!at || (*at != '[' && *at != '{')) return TRIVET_OK;
    tokeniser->is_unigram = *at == '[';
    const char closing = tokeniser->is_unigram ? ']' : '}';
    const size_t start = (size_t)(at + 1 - json);
    at = trivet_skip_spaces(at + 1);
    if (*at == closing) return TRIVET_OK;
    do TRIVET_TRY(read_entry(&at, tokeniser, error));
    while (take(&at, ','));
    if (*at != closing)
        return TRIVET_FAIL(error, TRIVET_ERROR_FORMAT,
                           "\"vocab\" should have a comma or end after entry %zu",
                           tokeniser->vocabulary.count);
    const size_t rest = *bytes - (size_t)(at - json);
    memmove(json + start, at, rest + 1);
    *bytes = start + rest;
    return TRIVET_OK;
}
