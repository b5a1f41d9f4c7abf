#include "runtime/jobs/operation.h"

#define DESCRIPTOR(slot, name) &trivet_##name##_operation,

const trivet_operation_descriptor *const trivet_operations[TRIVET_OPERATION_COUNT] = {
    TRIVET_OPERATIONS(DESCRIPTOR)};
