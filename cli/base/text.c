#include "cli/base/text.h"

#include <trivet/status.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { SPELLING_BYTES = 16 };

/* Bidirectional controls would reorder the rest of the line. */
static bool overrides_direction(wchar_t character) {
    return (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* Writes the next character or its escape, moves `*text` past it, and returns the width. */
static size_t spell(const char **text, char out_spelling[SPELLING_BYTES]) {
    mbstate_t state = {0};
    wchar_t character;
    const char *start = *text;
    const size_t length = mbrtowc(&character, start, strnlen(start, 4), &state);
    if (length > 4) {
        ++*text;
        return (size_t)snprintf(out_spelling, SPELLING_BYTES, "\\x%02x", (unsigned char)*start);
    }
    *text += length;
    if (character == '\n' || character == '\t')
        return (size_t)snprintf(out_spelling, SPELLING_BYTES, "\\%c",
                                character == '\n' ? 'n' : 't');
    const int width = wcwidth(character);
    if (width < 0 || overrides_direction(character))
        return (size_t)snprintf(out_spelling, SPELLING_BYTES, "\\u%04x", (unsigned)character);
    memcpy(out_spelling, start, length);
    out_spelling[length] = '\0';
    return (size_t)width;
}

size_t text_make_printable(const char *text, size_t max_width, char *out_text, size_t capacity) {
    static const char cut[] = "...";
    size_t width = 0;
    size_t used = 0;
    size_t width_before_cut = 0;
    size_t used_before_cut = 0;
    while (*text) {
        char spelling[SPELLING_BYTES];
        width += spell(&text, spelling);
        const size_t length = strlen(spelling);
        if (width > max_width || used + length + sizeof cut > capacity) {
            memcpy(out_text + used_before_cut, cut, sizeof cut);
            return width_before_cut + strlen(cut);
        }
        memcpy(out_text + used, spelling, length);
        used += length;
        if (width + strlen(cut) <= max_width) {
            width_before_cut = width;
            used_before_cut = used;
        }
    }
    out_text[used] = '\0';
    return width;
}

const char *text_suggest(arena *memory, const char *name, trivet_names known) {
    return trivet_suggest(name, known, arena_take(memory, TRIVET_MESSAGE_BYTES, 1));
}

size_t text_find(const char *name, trivet_names known) {
    size_t index = 0;
    while (index < known.count && (!known.items[index] || strcmp(name, known.items[index]) != 0))
        index++;
    return index;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

trivet_names text_sorted(arena *memory, trivet_names names) {
    const char **sorted = arena_take(memory, names.count, sizeof *sorted);
    for (size_t at = 0; at < names.count; at++) sorted[at] = names.items[at];
    qsort((void *)sorted, names.count, sizeof *sorted, compare_texts);
    return (trivet_names){sorted, names.count};
}

size_t text_find_sorted(const char *name, trivet_names sorted) {
    const char *const *found = bsearch((const void *)&name, (const void *)sorted.items,
                                       sorted.count, sizeof name, compare_texts);
    return found ? (size_t)(found - sorted.items) : sorted.count;
}

trivet_names text_keys(arena *memory, json_t *object) {
    const char **keys = arena_take(memory, json_object_size(object), sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    return (trivet_names){keys, count};
}
