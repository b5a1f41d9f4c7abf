#include "ops/roster/holds.h"

#include "runtime/base/support.h"

#include <stdlib.h>

void trivet_holds_clear(trivet_holds *holds) {
    trivet_id_index_clear(&holds->index);
    free(holds->tasks);
    free(holds->picks);
    *holds = (trivet_holds){0};
}

trivet_status trivet_holds_reserve(trivet_holds *holds, size_t more, trivet_error *error) {
    if (more > TRIVET_MAX_ROWS - holds->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_LIMIT, "%zu more holds are past the limit of %d",
                           more, TRIVET_MAX_ROWS);
    const size_t wanted = holds->count + more;
    if (wanted > holds->room) {
        const size_t room = trivet_max(wanted, 2 * holds->room);
        trivet_id *tasks = realloc(holds->tasks, room * sizeof *tasks);
        if (!tasks) return trivet_out_of_memory(error);
        holds->tasks = tasks;
        trivet_hold *picks = realloc(holds->picks, room * sizeof *picks);
        if (!picks) return trivet_out_of_memory(error);
        holds->picks = picks;
        holds->room = room;
    }
    return trivet_id_index_reserve(&holds->index, holds->tasks, holds->count, wanted, error);
}

trivet_hold *trivet_holds_add(trivet_holds *holds, trivet_id task) {
    holds->tasks[holds->count] = task;
    trivet_id_index_add(&holds->index, holds->tasks, holds->count);
    return &holds->picks[holds->count++];
}

void trivet_holds_remove(trivet_holds *holds, size_t position) {
    const size_t last = --holds->count;
    trivet_id_index_remove(&holds->index, holds->tasks, position);
    if (position == last) return;
    trivet_id_index_remove(&holds->index, holds->tasks, last);
    holds->tasks[position] = holds->tasks[last];
    holds->picks[position] = holds->picks[last];
    trivet_id_index_add(&holds->index, holds->tasks, position);
}
