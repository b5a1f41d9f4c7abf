#include "cli/input/notes.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

enum { MOST_TOLD = 20 };

void notes_add_fault(line_notes *notes, const char *message, const char *hint) {
    if (++notes->faults <= MOST_TOLD) say("%s: %s%s", notes->name, message, hint);
}

static void tell_of_text(const char *prefix, const char *name, const trivet_encoder *encoder,
                         size_t line, trivet_text_verdict verdict) {
    char cause[TRIVET_MESSAGE_BYTES];
    trivet_describe_text(encoder, verdict, cause);
    if (line)
        say("%s%s: line %zu: %s", prefix, name, line, cause);
    else
        say("%s%s: %s", prefix, name, cause);
}

void notes_warn_of_text(line_notes *notes, const trivet_encoder *encoder, size_t line,
                        trivet_text_verdict verdict) {
    if (verdict != TRIVET_TEXT_WHOLE && ++notes->warnings <= MOST_TOLD)
        tell_of_text("warning: ", notes->name, encoder, line, verdict);
}

void notes_add_text(line_notes *notes, const trivet_encoder *encoder, size_t line,
                    trivet_text_verdict verdict) {
    if (!trivet_text_is_bad(verdict))
        notes_warn_of_text(notes, encoder, line, verdict);
    else if (++notes->faults <= MOST_TOLD)
        tell_of_text("", notes->name, encoder, line, verdict);
}

bool notes_finish(const line_notes *notes, size_t total, const char *plural) {
    if (notes->warnings > MOST_TOLD)
        say("warning: %s: in all, %zu of %zu %s got such a warning", notes->name, notes->warnings,
            total, plural);
    if (notes->faults > MOST_TOLD)
        say("%s: in all, %zu of %zu %s could not be read", notes->name, notes->faults, total,
            plural);
    return !notes->faults;
}

bool notes_tell_of_cuts(const char *name, const trivet_encoder *encoder, size_t *cut_lines,
                        size_t records, const char *plural) {
    if (!ranks_bitwise_or(cut_lines, records * sizeof *cut_lines)) return false;
    line_notes notes = {.name = name};
    for (size_t at = 0; at < records; at++)
        if (cut_lines[at]) notes_warn_of_text(&notes, encoder, cut_lines[at], TRIVET_TEXT_CUT);
    return notes_finish(&notes, records, plural);
}
