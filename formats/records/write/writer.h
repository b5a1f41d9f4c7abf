/* What the files that write JSON share. */
#ifndef TRIVET_FORMATS_RECORDS_WRITE_WRITER_H
#define TRIVET_FORMATS_RECORDS_WRITE_WRITER_H

#include "ops/ids/given_id.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/locale.h"
#include "runtime/json/strings.h"

typedef struct writer {
    trivet_printer text;
    locale_t callers_locale;
    trivet_float_mode callers_mode;
} writer;

static inline writer begin(char *out_text, size_t room) {
    return (writer){
        {out_text, out_text ? room : 0, 0}, trivet_locale_enter(), trivet_float_mode_enter()};
}

static inline size_t end(writer *to) {
    trivet_float_mode_leave(to->callers_mode);
    trivet_locale_leave(to->callers_locale);
    return trivet_printer_end(&to->text);
}

static inline void add_string(trivet_printer *text, const char *string) {
    trivet_printer_quote(text, string, string ? strlen(string) : 0);
}

/* Adds what goes before a list's item. */
static inline trivet_printer *item(trivet_printer *text, size_t index) {
    if (index) trivet_printer_put(text, ",");
    return text;
}

static inline trivet_printer *member(trivet_printer *text, size_t index, const char *name) {
    add_string(item(text, index), name);
    trivet_printer_put(text, ":");
    return text;
}

static inline void add_count(trivet_printer *text, size_t index, const char *name, uint64_t count) {
    const trivet_given_id number = trivet_id_of_number(count);
    trivet_printer_add_id(member(text, index, name), &number);
}

static inline void add_strings(trivet_printer *text, trivet_names strings) {
    trivet_printer_put(text, "[");
    for (size_t at = 0; at < strings.count; at++) add_string(item(text, at), strings.items[at]);
    trivet_printer_put(text, "]");
}

#endif
