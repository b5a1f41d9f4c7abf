#include "cli/base/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *id_json(arena *memory, trivet_given_id id) {
    const size_t room = trivet_json_write_id(id, NULL, 0) + 1;
    char *text = arena_take(memory, room, 1);
    trivet_json_write_id(id, text, room);
    return text;
}

const char *id_label(arena *memory, trivet_given_id id) {
    const bool is_plain = id.kind == TRIVET_ID_STRING && id.length &&
                          strlen(id.text) == id.length &&
                          trivet_id_of_decimal(id.text).kind == TRIVET_ID_NONE;
    return is_plain ? id.text : id_json(memory, id);
}

void print_string(const char *text) {
    arena memory = {0};
    (void)fputs(id_json(&memory, trivet_id_of_string(text)), stdout);
    arena_free(&memory);
}

void print_float(float value) {
    char text[32];
    trivet_json_write_float(value, text, sizeof text);
    (void)fputs(text, stdout);
}

trivet_identities *new_identities(void) {
    trivet_identities *list = NULL;
    return allocated(trivet_identities_create(&list, NULL) == TRIVET_OK ? list : NULL);
}

trivet_explanations *new_explanations(void) {
    trivet_explanations *list = NULL;
    return allocated(trivet_explanations_create(&list, NULL) == TRIVET_OK ? list : NULL);
}

bool line_print(line_buffer *line, size_t length) {
    if (length < line->room) {
        puts(line->text);
        return true;
    }
    line->room = 2 * length + 1;
    line->text = allocated(realloc(line->text, line->room));
    return false;
}
