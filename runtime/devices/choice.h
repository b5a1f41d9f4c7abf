/* Which backends and device the caller asked for. */
#ifndef TRIVET_RUNTIME_DEVICES_CHOICE_H
#define TRIVET_RUNTIME_DEVICES_CHOICE_H

#include "runtime/backend.h"

enum { TRIVET_MAX_BACKENDS = 4 };

typedef struct trivet_choice {
    bool automatic;
    const trivet_backend *order[TRIVET_MAX_BACKENDS]; /* each at most once */
    size_t count;

    bool picks_device;
    /* NULL for a bare number under "auto", which means the first backend that has devices. */
    const trivet_backend *device_backend;
    size_t device_number;

    /* Several devices share the work: all, or those with a bit in `named`, indexed as `order`. */
    bool shares, takes_all;
    uint32_t named[TRIVET_MAX_BACKENDS];
    uint32_t bare_numbers; /* under "auto", until a backend is found that has devices */
} trivet_choice;

/* Parses the options `backend` and `device`, either of which may be NULL. Loads no driver. */
trivet_status trivet_choice_parse(const char *backend, const char *device,
                                  trivet_choice *out_choice, trivet_error *error);

/* The backend's index in `order`, or `count` if it is not there. */
size_t trivet_choice_rank(const trivet_choice *choice, const trivet_backend *backend);

/* A bit for each of the backend's devices that is named to share the work. */
uint32_t trivet_choice_named(const trivet_choice *choice, const trivet_backend *backend);

/* The last of trivet_backends. */
const trivet_backend *trivet_host_backend(void);

#endif
