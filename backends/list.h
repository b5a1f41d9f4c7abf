/* The vtables of the backends, which list.c puts in order of preference. */
#ifndef TRIVET_BACKENDS_LIST_H
#define TRIVET_BACKENDS_LIST_H

#include "runtime/backend.h"

extern const trivet_backend trivet_cuda_backend, trivet_opencl_backend, trivet_cpu_backend;

#endif
