/* Floats to and from decimal text. The caller is in the C locale and the defined float mode. */
#ifndef TRIVET_FORMATS_RECORDS_NUMBER_H
#define TRIVET_FORMATS_RECORDS_NUMBER_H

#include "runtime/json/strings.h"

/* Reads a JSON number, or what Python and JavaScript write for those that JSON lacks: NaN,
 * Infinity, -Infinity and null. The value is the nearest double, rounded to float32, as NumPy would
 * have it. Returns where the number ends, or NULL if there is none. The text must end in a
 * non-digit. */
const char *trivet_number_read(const char *text, float *out_value);

/* Each adds the fewest digits that read back as `value`, or null if it is not finite. */
void trivet_printer_add_float(trivet_printer *text, float value);
void trivet_printer_add_double(trivet_printer *text, double value);

#endif
