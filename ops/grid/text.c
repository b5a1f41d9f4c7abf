/* Reads a pipeline's steps from text. */
#include "ops/grid/grid.h"

#include "runtime/base/support.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"

enum { QUOTED_BYTES = 40 };

typedef struct reader {
    const char *at;
    trivet_grid_step step;
    uint8_t table[TRIVET_GRID_COLOURS];
} reader;

static bool take(reader *self, char mark) {
    self->at += strspn(self->at, SPACE);
    if (*self->at != mark) return false;
    if (mark) self->at++;
    return true;
}

static bool take_number(reader *self, char mark, long least, long most, long *out_number) {
    if (!take(self, mark)) return false;
    char *end = NULL;
    *out_number = strtol(self->at, &end, 10);
    if (end == self->at || *out_number < least || *out_number > most) return false;
    self->at = end;
    return true;
}

static bool ends_step(reader *self) {
    self->at += strspn(self->at, SPACE);
    return !*self->at || *self->at == ',';
}

/* Each of these reads what follows a step's name, and returns what is wrong with it, or NULL. */

static const char *read_nothing(reader *self) {
    return ends_step(self) ? NULL : "it takes no value, and a comma must come before the next step";
}

static const char *read_turns(reader *self) {
    long turns = 1;
    if (!ends_step(self) && !(take_number(self, ':', INT_MIN, INT_MAX, &turns) && ends_step(self)))
        return "it takes nothing, or a whole number of turns, as in rot90:-1";
    self->step.turns = (int)turns;
    return NULL;
}

static const char *read_threshold(reader *self) {
    long threshold = 0;
    if (!take_number(self, ':', 0, UINT8_MAX, &threshold) || !ends_step(self))
        return "it takes a whole number from 0 to 255, as in gt:5";
    self->step.threshold = (uint8_t)threshold;
    return NULL;
}

static const char *read_table(reader *self) {
    static const char usage[] = "it takes whole numbers from 0 to 255, either as a table, as in "
                                "recolour:0:5:6, or as changes, as in recolour:1=5:5=1";
    const bool has_changes = self->at[strcspn(self->at, ",=")] == '=';
    bool is_set[TRIVET_GRID_COLOURS] = {0};
    for (size_t at = 0; at < TRIVET_GRID_COLOURS; at++) self->table[at] = (uint8_t)at;
    self->step.table = self->table;
    self->step.table_count = TRIVET_GRID_COLOURS;
    long entries = 0;
    do {
        long from = entries++;
        long to = 0;
        if (has_changes && !take_number(self, ':', 0, UINT8_MAX, &from)) return usage;
        if (!take_number(self, has_changes ? '=' : ':', 0, UINT8_MAX, &to)) return usage;
        if (from > UINT8_MAX) return "its table has more than 256 entries";
        if (is_set[from]) return "it changes one colour twice";
        is_set[from] = true;
        self->table[from] = (uint8_t)to;
    } while (!ends_step(self));
    return NULL;
}

static const char *read_step(reader *self) {
    static const struct {
        const char *name;
        trivet_grid_step_kind kind;
        int turns;
        const char *(*read)(reader *);
    } forms[] = {
        {"rot90", TRIVET_GRID_ROTATE, 1, read_turns},
        {"rot180", TRIVET_GRID_ROTATE, 2, read_nothing},
        {"rot270", TRIVET_GRID_ROTATE, 3, read_nothing},
        {"flipud", TRIVET_GRID_FLIP_UD, 1, read_nothing},
        {"fliplr", TRIVET_GRID_FLIP_LR, 1, read_nothing},
        {"transpose", TRIVET_GRID_TRANSPOSE, 1, read_nothing},
        {"gt", TRIVET_GRID_THRESHOLD, 1, read_threshold},
        {"recolour", TRIVET_GRID_RECOLOUR, 1, read_table},
        {"recolor", TRIVET_GRID_RECOLOUR, 1, read_table},
        {"neighbours", TRIVET_GRID_NEIGHBOURS, 1, read_nothing},
        {"neighbors", TRIVET_GRID_NEIGHBOURS, 1, read_nothing},
    };
    if (ends_step(self)) return "it is empty";
    const size_t length = strcspn(self->at, ",:=" SPACE);
    for (size_t at = 0; at < TRIVET_COUNT(forms); at++) {
        if (strncmp(forms[at].name, self->at, length) != 0 || forms[at].name[length]) continue;
        trivet_grid_step_init(&self->step, sizeof self->step);
        self->step.kind = forms[at].kind;
        self->step.turns = forms[at].turns;
        self->at += length;
        return forms[at].read(self);
    }
    return "there is no such step; the steps are rot90, rot180, rot270, flipud, fliplr, transpose, "
           "recolour, gt and neighbours";
}

/* How many bytes of a step to quote in a one-line message, without splitting a UTF-8 character. */
static int quoted_length(const char *step) {
    size_t length = trivet_min(strcspn(step, ",\r\n"), QUOTED_BYTES);
    while (length && (step[length] & 0xC0) == 0x80) length--;
    return (int)length;
}

static trivet_status add_all(trivet_grid_pipeline *pipeline, const char *text,
                             trivet_error *error) {
    reader self = {.at = text};
    if (take(&self, '\0')) return TRIVET_OK;
    size_t number = 0;
    do {
        const char *start = self.at + strspn(self.at, SPACE);
        const char *fault = read_step(&self);
        number++;
        if (fault)
            return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "step %zu, \"%.*s\": %s", number,
                               quoted_length(start), start, fault);
        TRIVET_TRY(trivet_grid_pipeline_add(pipeline, &self.step, number, error));
    } while (take(&self, ','));
    return TRIVET_OK;
}

trivet_status trivet_grid_pipeline_parse(const char *text, trivet_grid_pipeline **out_pipeline,
                                         trivet_error *error) {
    TRIVET_REQUIRE(out_pipeline, error);
    *out_pipeline = NULL;
    TRIVET_REQUIRE(text, error);
    trivet_grid_pipeline *pipeline = NULL;
    TRIVET_TRY(trivet_grid_pipeline_create(NULL, 0, &pipeline, error));
    const trivet_status status = add_all(pipeline, text, error);
    if (status == TRIVET_OK)
        *out_pipeline = pipeline;
    else
        trivet_grid_pipeline_destroy(pipeline);
    return status;
}
