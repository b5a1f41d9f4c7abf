/* A card for each run: its host, its devices and its price. */
#include "cli/report/sections/sections.h"
#include "cli/report/wording.h"

#include <string.h>

enum { OTHER_ITEMS = 3 };

static const char *join_all(arena *memory, const char *const *phrases) {
    const char *text = "";
    for (; *phrases; phrases++) text = words_join(memory, text, ", ", *phrases);
    return text;
}

#define JOIN(memory, ...) join_all(memory, (const char *const[]){__VA_ARGS__, NULL})

static cell describe_device(const document *page, const run *owner, const run_device *device) {
    arena *memory = page->memory;
    const contender *who = comparison_find(page->all, owner, device->name);
    const bool is_cpu = strcmp(device->backend, "cpu") == 0;
    const char *hardware =
        JOIN(memory, device->description,
             device->memory_bytes > 0 ? words_quantity(memory, device->memory_bytes, "B") : "",
             words_around(memory, "", device->driver, is_cpu ? " kernel" : ""),
             words_around(memory, "the same device as ", device->same_as, ""));
    const char *state = strcmp(device->state, "ready") == 0 ? "" : device->state;
    const char *trouble = words_join(memory, who ? state : "not measured", ": ", device->reason);
    cell item = who ? cell_of_contender(memory, who, device->name)
                    : (cell){.text = device->name, .tone = TONE_FAINT};
    item.note = words_join(memory, hardware, "; ", trouble);
    return item;
}

static const char *describe_run(arena *memory, const run *owner) {
    const char *day = arena_copy(memory, owner->started, strcspn(owner->started, "T "));
    return JOIN(memory, day, owner->program, owner->quick ? "quick" : "",
                words_quantity(memory, owner->seconds, "s"),
                words_around(memory, "Trivet ", owner->trivet, ""));
}

static void write_machine(document *page, const run *owner) {
    arena *memory = page->memory;
    const cell others[OTHER_ITEMS] = {
        {.text = "Host",
         .note = JOIN(memory, owner->cpu, words_count(memory, owner->threads, "thread"),
                      words_quantity(memory, owner->memory_bytes, "B"), owner->system,
                      owner->architecture)},
        {.text = "Cluster",
         .note = JOIN(memory, words_count(memory, owner->ranks, "rank"),
                      words_count(memory, owner->hosts, "host"), owner->mpi)},
        {.text = "Run", .note = describe_run(memory, owner)}};
    cell *items = arena_take(memory, owner->device_count + OTHER_ITEMS, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < owner->device_count; i++)
        items[count++] = describe_device(page, owner, &owner->devices[i]);
    for (size_t i = 0; i < OTHER_ITEMS; i++)
        if (*others[i].note) items[count++] = others[i];
    page->format->begin_card(
        page, owner->label,
        words_around(memory, "Price: ", words_exact(memory, owner->price_per_hour), " per hour"));
    page->format->list(page, items, count);
    page->format->end_card(page);
}

void write_machines(document *page) {
    for (size_t i = 0; i < page->all->run_count; i++) write_machine(page, &page->all->runs[i]);
}
