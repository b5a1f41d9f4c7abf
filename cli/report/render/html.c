/* The report as one page, with no script and nothing to fetch. */
#include "cli/report/render/html.h"

#include <string.h>

static const char *const tone_classes[] = {[TONE_PLAIN] = "",
                                           [TONE_GOOD] = " class=\"good\"",
                                           [TONE_DOUBTFUL] = " class=\"doubtful\"",
                                           [TONE_BAD] = " class=\"bad\"",
                                           [TONE_FAINT] = " class=\"faint\""};

void html_put(document *page, const char *before, const char *text, const char *after) {
    if (!filled(text)) return;
    PUT(page, "%s", before);
    while (*text) {
        const int plain = (int)strcspn(text, "<>&\"");
        PUT(page, "%.*s", plain, text);
        text += plain;
        if (*text) PUT(page, "&#%d;", *text++);
    }
    PUT(page, "%s", after);
}

static void leave_cards(document *page) {
    if (page->in_card || !page->among_cards) return;
    PUT(page, "</div>\n");
    page->among_cards = false;
}

static void begin(document *page, const char *title, const char *subtitle, trivet_names sections) {
    PUT(page, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" "
              "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n");
    html_put(page, "<title>", title, ": ");
    html_put(page, "", subtitle, "</title>\n");
    PUT(page, "<style>\n%s</style>\n</head>\n<body>\n", html_style);
    html_define_marks(page);
    html_put(page, "<header>\n<h1>", title, "</h1>\n");
    html_put(page, "<p>", subtitle, "</p>\n<nav>\n");
    for (size_t i = 0; i < sections.count; i++) {
        PUT(page, "<a href=\"#section-%zu\">", i + 1);
        html_put(page, "", sections.items[i], "</a>\n");
    }
    PUT(page, "</nav>\n</header>\n<main>\n");
}

static void end(document *page) {
    leave_cards(page);
    PUT(page, "</main>\n</body>\n</html>\n");
}

static void section(document *page, const char *title) {
    leave_cards(page);
    PUT(page, "<h2 id=\"section-%zu\">", ++page->sections);
    html_put(page, "", title, "</h2>\n");
}

static void paragraph(document *page, const char *text) {
    leave_cards(page);
    html_put(page, "<p>", text, "</p>\n");
}

static void put_content(document *page, const cell *item) {
    for (size_t i = 0; i < item->named_count; i++) html_put_name(page, item->named[i]);
    html_put(page, "<span>", item->text, "</span>");
    html_put(page, " <small>", item->note, "</small>");
}

static void put_items(document *page, const char *class, const cell *items, size_t count) {
    leave_cards(page);
    PUT(page, "<ul class=\"%s\">\n", class);
    for (size_t i = 0; i < count; i++) {
        PUT(page, "<li%s>", tone_classes[items[i].tone]);
        put_content(page, &items[i]);
        PUT(page, "</li>\n");
    }
    PUT(page, "</ul>\n");
}

static void findings(document *page, const cell *items, size_t count) {
    put_items(page, "findings", items, count);
}

static void list(document *page, const cell *items, size_t count) {
    put_items(page, "facts", items, count);
}

static void put_cell(document *page, const table *rows, size_t index) {
    const cell *item = &rows->cells[index];
    const char *tag = index < rows->columns ? "th" : "td";
    if (rows->style == TABLE_MAP && item->named_count == 1)
        PUT(page, "<%s class=\"won c%zu\">", tag, colour_of(item->named[0]));
    else if (table_holds_numbers(rows, index % rows->columns))
        PUT(page, "<%s class=\"number%s\">", tag, item->tone == TONE_FAINT ? " faint" : "");
    else
        PUT(page, "<%s%s>", tag, tone_classes[item->tone]);
    put_content(page, item);
    PUT(page, "</%s>", tag);
}

static void put_table(document *page, const table *rows) {
    static const char *const classes[] = {
        [TABLE_WORDS] = "words", [TABLE_MAP] = "map", [TABLE_FIGURES] = "figures"};
    const bool folded = rows->style == TABLE_FIGURES;
    leave_cards(page);
    PUT(page, "%s<div class=\"scroll\" tabindex=\"0\"><table class=\"%s\">\n<thead>",
        folded ? "<details name=\"figures\"><summary>All figures</summary>\n" : "",
        classes[rows->style]);
    for (size_t first = 0; first < rows->count; first += rows->columns) {
        PUT(page, "<tr>");
        for (size_t i = 0; i < rows->columns; i++) put_cell(page, rows, first + i);
        PUT(page, "</tr>%s\n", first ? "" : "</thead><tbody>");
    }
    PUT(page, "</tbody></table></div>%s\n", folded ? "</details>" : "");
}

static void begin_card(document *page, const char *title, const char *note) {
    PUT(page, "%s<article>\n", page->among_cards ? "" : "<div class=\"cards\">\n");
    page->in_card = page->among_cards = true;
    html_put(page, "<h3>", title, "</h3>\n");
    html_put(page, "<p>", note, "</p>\n");
}

static void end_card(document *page) {
    PUT(page, "</article>\n");
    page->in_card = false;
}

const document_format html_format = {.begin = begin,
                                     .end = end,
                                     .findings = findings,
                                     .section = section,
                                     .paragraph = paragraph,
                                     .list = list,
                                     .table = put_table,
                                     .begin_card = begin_card,
                                     .end_card = end_card,
                                     .draw = html_draw};
