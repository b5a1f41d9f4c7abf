#include "runtime/jobs/probe_job.h"

const trivet_operation_descriptor trivet_probe_operation = {.name = "probe",
                                                            .job_bytes = sizeof(trivet_probe_job),
                                                            .has_host_copy = true,
                                                            .is_internal = true};
