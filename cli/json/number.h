/* Floats to and from decimal text. */
#ifndef TRIVET_CLI_JSON_NUMBER_H
#define TRIVET_CLI_JSON_NUMBER_H

#include <stddef.h>

/* Reads a JSON number, or what Python and JavaScript write for those that JSON lacks: NaN,
 * Infinity, -Infinity and null. The value is the nearest double, rounded to float32, as NumPy would
 * have it. Returns where the number ends, or NULL if there is none. The text must end in a
 * non-digit. */
const char *number_parse(const char *text, float *out_value);

/* Prints the fewest digits that read back as `value`, or null if it is not finite. */
void number_print(float value);

/* Prints the values as a JSON array, each as number_print does. */
void number_print_array(const float *values, size_t count);

#endif
