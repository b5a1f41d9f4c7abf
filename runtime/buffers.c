#include <trivet/memory.h>

#include "runtime/base/sized.h"
#include "runtime/base/support.h"
#include "runtime/dispatch/dispatch.h"

TRIVET_DEFINE_INIT(trivet_pool_stats, .requests = 0)

static trivet_pool *pool_of(trivet_runtime *runtime) {
    return trivet_runtime_services(runtime)->pool;
}

trivet_status trivet_buffer_create(trivet_runtime *runtime, size_t bytes, void **out_buffer,
                                   trivet_error *error) {
    TRIVET_REQUIRE(out_buffer, error);
    *out_buffer = NULL;
    TRIVET_REQUIRE(runtime, error);
    return trivet_pool_acquire_buffer(pool_of(runtime), bytes, out_buffer, error);
}

void trivet_buffer_destroy(trivet_runtime *runtime, void *buffer) {
    if (runtime && buffer) trivet_pool_release_buffer(pool_of(runtime), buffer);
}

trivet_status trivet_runtime_pool_stats(trivet_runtime *runtime, trivet_pool_stats *out_stats,
                                        trivet_error *error) {
    TRIVET_REQUIRE(runtime, error);
    TRIVET_REQUIRE(out_stats, error);
    TRIVET_TRY(trivet_sized_check(out_stats, "trivet_pool_stats", error));
    const trivet_pool_stats stats = trivet_pool_read_stats(pool_of(runtime));
    trivet_sized_write(out_stats, &stats);
    return TRIVET_OK;
}

void trivet_runtime_trim(trivet_runtime *runtime, size_t keep_bytes) {
    if (runtime) trivet_pool_trim(pool_of(runtime), keep_bytes);
}
