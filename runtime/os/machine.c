/* The functions of platform.h that inspect loaded libraries and the PCI bus. */
#include "runtime/os/platform.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef HAVE_DL_ITERATE_PHDR

#include <link.h>

typedef struct load_order {
    uintptr_t code, earlier;
    bool has_passed_earlier;
} load_order;

static bool holds(const struct dl_phdr_info *library, uintptr_t address) {
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        const uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && address - start < segment->p_memsz) return true;
    }
    return false;
}

/* Libraries are visited in the order in which they were loaded. */
static int visit_library(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    load_order *order = context;
    if (order->has_passed_earlier) return holds(library, order->code);
    order->has_passed_earlier = holds(library, order->earlier);
    return 0;
}

bool trivet_is_loaded_after(uintptr_t code, uintptr_t earlier) {
    return dl_iterate_phdr(visit_library, &(load_order){.code = code, .earlier = earlier}) != 0;
}

#else

bool trivet_is_loaded_after(uintptr_t code, uintptr_t earlier) { return code != earlier; }

#endif

/* 0 if it cannot be read. */
static unsigned long read_number(const char *folder, const char *device, const char *name) {
    char path[PATH_MAX];
    char text[32] = "";
    if (snprintf(path, sizeof path, "%s/%s/%s", folder, device, name) >= PATH_MAX) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    const bool is_read = fgets(text, sizeof text, file) != NULL;
    (void)fclose(file);
    return is_read ? strtoul(text, NULL, 16) : 0;
}

bool trivet_has_pci_display(const char *root, unsigned vendor) {
    enum { DISPLAY_CLASS = 3 };
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/sys/bus/pci/devices", root) >= PATH_MAX) return false;
    DIR *devices = opendir(folder);
    if (!devices) return false;
    const struct dirent *entry = readdir(devices);
    while (entry && (read_number(folder, entry->d_name, "class") >> 16 != DISPLAY_CLASS ||
                     read_number(folder, entry->d_name, "vendor") != vendor))
        entry = readdir(devices);
    const bool is_found = entry != NULL;
    closedir(devices);
    return is_found;
}
