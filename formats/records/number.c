/* Embeddings hold millions of numbers, so most skip the slower strtod and printf. */
#include "formats/records/number.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXACT_DIGITS = 19, MAX_EXPONENT = 9999 };

static const double powers_of_ten[] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29, 1e30, 1e31};

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    size_t digit_count; /* past EXACT_DIGITS, `digits` has overflowed */
    ptrdiff_t exponent;
} decimal;

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

static const char *read_digits(const char *at, decimal *number) {
    while (!number->digit_count && *at == '0') at++;
    const char *first = at;
    uint64_t digits = number->digits;
    for (; is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
    number->digits = digits;
    number->digit_count += (size_t)(at - first);
    return at;
}

static const char *read_exponent(const char *at, decimal *number) {
    const bool negative = *at == '-';
    at += negative || *at == '+';
    if (!is_digit(*at)) return NULL;
    ptrdiff_t exponent = 0;
    for (; is_digit(*at); at++)
        if (exponent <= MAX_EXPONENT) exponent = exponent * 10 + (*at - '0');
    if (exponent > MAX_EXPONENT) number->digit_count = SIZE_MAX;
    number->exponent += negative ? -exponent : exponent;
    return at;
}

/* Three roundings leave the quotient within a few ulps of the nearest double. Both round to the
 * same float unless they are that close to a midpoint between floats, which returns false. */
static bool convert_quickly(const decimal *number, float *out_value) {
    const size_t power = (size_t)-number->exponent;
    if (number->digit_count > EXACT_DIGITS || power >= sizeof powers_of_ten / sizeof(double))
        return false;
    const double quotient = (double)number->digits / powers_of_ten[power];
    uint64_t bits;
    memcpy(&bits, &quotient, sizeof bits);
    const uint64_t half = UINT64_C(1) << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    const uint64_t dropped = bits & (2 * half - 1);
    const uint64_t margin = 8;
    *out_value = (float)quotient;
    return dropped < half - margin || dropped > half + margin;
}

static const char *parse_word(const char *text, float *out_value) {
    static const struct {
        const char *word;
        float value;
    } words[] = {{"NaN", NAN}, {"null", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        const size_t length = strlen(words[i].word);
        *out_value = words[i].value;
        if (strncmp(text, words[i].word, length) == 0) return text + length;
    }
    return NULL;
}

const char *trivet_number_read(const char *text, float *out_value) {
    const bool negative = *text == '-';
    const char *at = text + negative;
    if (!is_digit(*at)) return parse_word(text, out_value);
    /* JSON has no leading zeros, and [0,05] is more likely a decimal comma than 0 and 5. */
    if (*at == '0' && is_digit(at[1])) return NULL;
    decimal number = {0};
    at = read_digits(at, &number);
    if (*at == '.') {
        const char *fraction = at + 1;
        at = read_digits(fraction, &number);
        if (at == fraction) return NULL;
        number.exponent = fraction - at;
    }
    if (*at == 'e' || *at == 'E') at = read_exponent(at + 1, &number);
    if (!at) return NULL;
    float magnitude;
    *out_value = convert_quickly(&number, &magnitude) ? copysignf(magnitude, 0.5F - (float)negative)
                                                      : (float)strtod(text, NULL);
    return at;
}

/* Many readers take -0 for the integer 0. */
static void put_digits(trivet_printer *text, const char *digits) {
    trivet_printer_put(text, strcmp(digits, "-0") == 0 ? "-0.0" : digits);
}

/* Writes what trivet_printer_add_float's loop would, for a magnitude from 1e-4 up to 1. A float
 * times 10^12 or less is exact in a double, so rounding that gives printf's digits. */
static bool print_quickly(trivet_printer *text, float value) {
    const double magnitude = fabsf(value);
    if (!(magnitude >= 1e-4 && magnitude < 1)) return false;
    int places = FLT_DIG + (magnitude < 1e-1) + (magnitude < 1e-2) + (magnitude < 1e-3);
    double whole;
    for (;; places++) {
        whole = rint(magnitude * powers_of_ten[places]);
        const double read = whole / powers_of_ten[places];
        uint64_t bits;
        memcpy(&bits, &read, sizeof bits);
        /* Halfway between two floats, rounding twice may differ from strtof's rounding once. */
        if (bits << 35 == UINT64_C(1) << 63) return false;
        if ((float)read == (float)magnitude) break;
    }
    uint32_t left = (uint32_t)whole;
    for (; left % 10 == 0; left /= 10) places--;
    char digits[16] = "-0.";
    for (int place = places; place > 0; place--, left /= 10)
        digits[2 + place] = (char)('0' + left % 10);
    trivet_printer_put(text, digits + (value > 0));
    return true;
}

void trivet_printer_add_float(trivet_printer *text, float value) {
    if (print_quickly(text, value)) return;
    char digits[32] = "null";
    /* %g drops trailing zeros, so for a normal number FLT_DIG digits cover all shorter forms. */
    for (int count = isnormal(value) ? FLT_DIG : 1; isfinite(value) && count <= FLT_DECIMAL_DIG;
         count++) {
        (void)snprintf(digits, sizeof digits, "%.*g", count, value);
        if (strtof(digits, NULL) == value && (float)strtod(digits, NULL) == value) break;
    }
    put_digits(text, digits);
}

void trivet_printer_add_double(trivet_printer *text, double value) {
    char digits[32] = "null";
    for (int count = DBL_DIG; isfinite(value) && count <= DBL_DECIMAL_DIG; count++) {
        (void)snprintf(digits, sizeof digits, "%.*g", count, value);
        if (strtod(digits, NULL) == value) break;
    }
    put_digits(text, digits);
}
