/* The report as GitHub's Markdown: every table, and no pictures. */
#include "cli/report/render/render.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Whether text[i] needs escaping: as Markdown, or as a link, emoji or formula on GitHub. */
static bool is_markup(const char *text, size_t i) {
    if (text[i] == ':') return text[i + 1] == '/' || isalpha((unsigned char)text[i + 1]);
    if (text[i] == '.') return i >= 3 && strncasecmp(text + i - 3, "www", 3) == 0;
    return strchr("\\`*_[]<>|&~$#", text[i]);
}

static void put_text(document *page, const char *text) {
    for (size_t i = 0; text && text[i]; i++) {
        if (is_markup(text, i)) (void)fputc('\\', page->stream);
        (void)fputc(text[i], page->stream);
        /* GitHub finds addresses and mentions after it has removed the backslashes. */
        if (text[i] == '@') PUT(page, "<!-- -->");
    }
}

static void put_between(document *page, const char *before, const char *text, const char *after) {
    if (!filled(text)) return;
    PUT(page, "%s", before);
    put_text(page, text);
    PUT(page, "%s", after);
}

static void put_names(document *page, const cell *item) {
    for (size_t i = 0; i < item->named_count; i++)
        put_between(page, i ? ", " : "", item->named[i]->name, "");
}

/* No line begins with a run's own text, which could open a list or a heading. */
static void begin(document *page, const char *title, const char *subtitle, trivet_names sections) {
    (void)sections;
    put_between(page, "# ", title, ": ");
    put_between(page, "", subtitle, "\n");
}

static void nothing(document *page) { (void)page; }

static void section(document *page, const char *title) { put_between(page, "\n## ", title, "\n"); }

static void paragraph(document *page, const char *text) { put_between(page, "\n", text, "\n"); }

static void list(document *page, const cell *items, size_t count) {
    if (count) PUT(page, "\n");
    for (const cell *item = items; item < items + count; item++) {
        PUT(page, "- **");
        put_names(page, item);
        put_text(page, item->text);
        PUT(page, "**");
        put_between(page, ": ", item->note, "");
        PUT(page, "\n");
    }
}

static void put_cell(document *page, const cell *item) {
    PUT(page, " ");
    put_names(page, item);
    put_between(page, item->named_count ? ": " : "", item->text, "");
    if (filled(item->text))
        put_between(page, " (", item->note, ")");
    else
        put_text(page, item->note);
    PUT(page, " |");
}

static void put_table(document *page, const table *rows) {
    for (size_t first = 0; first < rows->count; first += rows->columns) {
        PUT(page, "\n|");
        for (size_t i = 0; i < rows->columns; i++) put_cell(page, &rows->cells[first + i]);
        if (first) continue;
        PUT(page, "\n|");
        for (size_t i = 0; i < rows->columns; i++)
            PUT(page, "%s", table_holds_numbers(rows, i) ? "--:|" : "---|");
    }
    PUT(page, "\n");
}

static void begin_card(document *page, const char *title, const char *note) {
    put_between(page, "\n### ", title, "");
    put_between(page, " (", note, ")");
    PUT(page, "\n");
}

const document_format markdown_format = {.begin = begin,
                                         .end = nothing,
                                         .findings = list,
                                         .section = section,
                                         .paragraph = paragraph,
                                         .list = list,
                                         .table = put_table,
                                         .begin_card = begin_card,
                                         .end_card = nothing};
