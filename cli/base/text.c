#include "cli/base/text.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { SPELLING_BYTES = 16, COMPARED_LETTERS = 128, MAX_SUGGESTIONS = 3, MAX_LISTED = 16 };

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

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* A name folded for comparison: in lower case, and without zero-width characters. */
typedef struct folded {
    wchar_t letters[COMPARED_LETTERS + 1];
    size_t length;
    bool had_marks;
} folded;

static void fold(const char *text, folded *out_name) {
    mbstate_t state = {0};
    wchar_t letter;
    out_name->length = 0;
    out_name->had_marks = false;
    for (size_t bytes = 0; *text && out_name->length < COMPARED_LETTERS; text += bytes) {
        bytes = mbrtowc(&letter, text, strnlen(text, 4), &state);
        if (bytes > 4) break;
        if (wcwidth(letter) == 0)
            out_name->had_marks = true;
        else
            out_name->letters[out_name->length++] = (wchar_t)towlower((wint_t)letter);
    }
    out_name->letters[out_name->length] = L'\0';
}

/* Counts the insertions, deletions, substitutions and adjacent swaps that turn `a` into `b`. */
static size_t edit_distance(const wchar_t *a, size_t a_length, const wchar_t *b, size_t b_length) {
    size_t rows[3][COMPARED_LETTERS + 1];
    for (size_t j = 0; j <= b_length; j++) rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* Lower is nearer, and SIZE_MAX is no match. A substring match ranks after every typo. */
static size_t name_distance(const folded *name, const char *known) {
    folded other;
    fold(known, &other);
    const size_t edits = edit_distance(name->letters, name->length, other.letters, other.length);
    if (edits <= (name->length + 1) / 3) return edits;
    return name->length >= 3 && wcsstr(other.letters, name->letters) ? COMPARED_LETTERS + edits
                                                                     : SIZE_MAX;
}

static const char *list_all(arena *memory, trivet_names known) {
    const char *list = "";
    for (size_t i = 0; known.count <= MAX_LISTED && i < known.count; i++)
        if (known.items[i])
            list = arena_format(memory, "%s%s%s", list, *list ? ", " : "; the choices are ",
                                known.items[i]);
    return list;
}

const char *text_suggest(arena *memory, const char *name, trivet_names known) {
    folded wanted;
    fold(name, &wanted);
    size_t *distances = arena_take(memory, known.count, sizeof *distances);
    for (size_t i = 0; i < known.count; i++)
        distances[i] = known.items[i] ? name_distance(&wanted, known.items[i]) : SIZE_MAX;
    const char *list = "";
    bool marks = wanted.had_marks;
    for (size_t found = 0; found < least(MAX_SUGGESTIONS, known.count); found++) {
        size_t best = 0;
        for (size_t i = 1; i < known.count; i++)
            if (distances[i] < distances[best]) best = i;
        if (distances[best] == SIZE_MAX) break;
        distances[best] = SIZE_MAX;
        list = arena_format(memory, "%s%s\"%s\"", list, found ? " or " : "", known.items[best]);
        folded suggested;
        fold(known.items[best], &suggested);
        marks = marks || suggested.had_marks;
    }
    if (!*list) return list_all(memory, known);
    /* Without this note, the suggestion may look just like what was typed. */
    return arena_format(memory, "; did you mean %s?%s", list,
                        marks ? " (combining accents and invisible characters count too)" : "");
}

size_t text_find(const char *name, trivet_names known) {
    size_t index = 0;
    while (index < known.count && (!known.items[index] || strcmp(name, known.items[index]) != 0))
        index++;
    return index;
}

trivet_names text_keys(arena *memory, json_t *object) {
    const char **keys = arena_take(memory, json_object_size(object), sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    return (trivet_names){keys, count};
}
