/* Tells on standard error what was wrong with a file's lines: the first few, and then a count. */
#ifndef TRIVET_CLI_INPUT_NOTES_H
#define TRIVET_CLI_INPUT_NOTES_H

#include <trivet/encoder.h>

/* Set `name`, and zero the rest. */
typedef struct line_notes {
    const char *name; /* of the file */
    size_t warnings, faults;
} line_notes;

/* `message` names the line, and `hint` follows it. */
void notes_add_fault(line_notes *notes, const char *message, const char *hint);

/* A bad text is a fault, a cut is a warning, and a whole text is nothing. A `line` of 0 is left
 * out. */
void notes_add_text(line_notes *notes, const trivet_encoder *encoder, size_t line,
                    trivet_text_verdict verdict);

/* The same, but even a bad text is only a warning. */
void notes_warn_of_text(line_notes *notes, const trivet_encoder *encoder, size_t line,
                        trivet_text_verdict verdict);

/* Gives the counts if some went untold, out of `total` such as "tasks". False after any fault. */
bool notes_finish(const line_notes *notes, size_t total, const char *plural);

/* For all ranks together, which share a file's records. `cut_lines` has the line of each of this
 * rank's records that was cut, and zeros for all the others. */
bool notes_tell_of_cuts(const char *name, const trivet_encoder *encoder, size_t *cut_lines,
                        size_t records, const char *plural);

#endif
