#include "runtime/devices/choice.h"

#include "runtime/base/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const trivet_backend *trivet_host_backend(void) {
    const trivet_backend *const *backend = trivet_backends;
    while (backend[1]) backend++;
    return *backend;
}

size_t trivet_choice_rank(const trivet_choice *choice, const trivet_backend *backend) {
    size_t rank = 0;
    while (rank < choice->count && choice->order[rank] != backend) rank++;
    return rank;
}

uint32_t trivet_choice_named(const trivet_choice *choice, const trivet_backend *backend) {
    const size_t rank = trivet_choice_rank(choice, backend);
    return rank < choice->count ? choice->named[rank] : 0;
}

static trivet_status find_backend(const char *name, size_t length, const trivet_backend **out,
                                  trivet_error *error) {
    char names[128] = "";
    for (const trivet_backend *const *backend = trivet_backends; *backend; backend++) {
        *out = *backend;
        if (strlen((*out)->name) == length && !memcmp((*out)->name, name, length)) return TRIVET_OK;
        const size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", (*out)->name);
    }
    return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                       "no backend is called \"%.*s\": give \"auto\" alone, or one or more of %s",
                       (int)trivet_min(length, 64), name, names);
}

typedef trivet_status word_parser(const char *word, trivet_choice *choice, trivet_error *error);

static trivet_status parse_list(const char *list, word_parser *parse, trivet_choice *choice,
                                trivet_error *error) {
    do {
        list += strspn(list, " ");
        const size_t length = strcspn(list, ",");
        size_t trimmed = length;
        while (trimmed && list[trimmed - 1] == ' ') trimmed--;
        char word[65];
        (void)snprintf(word, sizeof word, "%.*s", (int)trivet_min(trimmed, sizeof word - 1), list);
        TRIVET_TRY(parse(word, choice, error));
        list += length;
    } while (*list++);
    return TRIVET_OK;
}

static trivet_status add_backend(const char *name, trivet_choice *choice, trivet_error *error) {
    const trivet_backend *backend = NULL;
    TRIVET_TRY(find_backend(name, strlen(name), &backend, error));
    if (trivet_choice_rank(choice, backend) < choice->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the backend %s is named twice",
                           backend->name);
    choice->order[choice->count++] = backend;
    return TRIVET_OK;
}

static bool parse_number(const char *text, size_t *out_number) {
    if (!*text || text[strspn(text, "0123456789")]) return false;
    *out_number = strtoul(text, NULL, 10);
    return true;
}

static trivet_status parse_device(const char *device, trivet_choice *choice, trivet_error *error) {
    choice->picks_device = true;
    if (parse_number(device, &choice->device_number)) {
        choice->device_backend = choice->automatic ? NULL : choice->order[0];
        return TRIVET_OK;
    }
    const size_t length = strcspn(device, ":");
    const bool well_formed =
        find_backend(device, length, &choice->device_backend, NULL) == TRIVET_OK &&
        (device[length] ? parse_number(device + length + 1, &choice->device_number)
                        : choice->device_backend == trivet_host_backend());
    if (!well_formed)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "\"%.64s\" is not a device: give a number, or a name such as %s:0",
                           device, trivet_backends[0]->name);
    if (trivet_choice_rank(choice, choice->device_backend) == choice->count)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT,
                           "the device %.64s is not of a backend that was asked for", device);
    return TRIVET_OK;
}

static trivet_status add_device(const char *device, trivet_choice *choice, trivet_error *error) {
    trivet_choice one = *choice;
    TRIVET_TRY(parse_device(device, &one, error));
    if (one.device_number >= TRIVET_MAX_BACKEND_DEVICES)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE,
                           "there is no device %s: a backend has %d at most, numbered from 0",
                           device, TRIVET_MAX_BACKEND_DEVICES);
    uint32_t *numbers = one.device_backend
                            ? &choice->named[trivet_choice_rank(choice, one.device_backend)]
                            : &choice->bare_numbers;
    if (*numbers >> one.device_number & 1)
        return TRIVET_FAIL(error, TRIVET_ERROR_ARGUMENT, "the device %s is named twice", device);
    *numbers |= UINT32_C(1) << one.device_number;
    return TRIVET_OK;
}

trivet_status trivet_choice_parse(const char *backend, const char *device,
                                  trivet_choice *out_choice, trivet_error *error) {
    *out_choice = (trivet_choice){.automatic = !backend || !strcmp(backend, "auto")};
    if (out_choice->automatic) {
        for (size_t at = 0; trivet_backends[at]; at++)
            out_choice->order[out_choice->count++] = trivet_backends[at];
    } else {
        TRIVET_TRY(parse_list(backend, add_backend, out_choice, error));
    }
    if (!device) return TRIVET_OK;
    out_choice->takes_all = !strcmp(device, "all");
    out_choice->shares = out_choice->takes_all || strchr(device, ',');
    if (out_choice->takes_all) return TRIVET_OK;
    return out_choice->shares ? parse_list(device, add_device, out_choice, error)
                              : parse_device(device, out_choice, error);
}
