/* The kernel cache's folder: one file for each kernel, shared by any number of processes. */
#ifndef TRIVET_RUNTIME_CACHE_KERNEL_FILES_H
#define TRIVET_RUNTIME_CACHE_KERNEL_FILES_H

#include "runtime/base/log.h"

#include <limits.h>
#include <xxhash.h>

typedef XXH128_canonical_t trivet_digest;

typedef struct trivet_kernel_files {
    char directory[PATH_MAX]; /* absolute; empty where nothing is kept on disk */
    size_t limit_bytes;
    trivet_logger logger;
} trivet_kernel_files;

trivet_digest trivet_digest_of(const void *data, size_t bytes);

/* Resolves the folder's path without touching any file. NULL means the user's cache folder. */
void trivet_kernel_files_init(trivet_kernel_files *files, const char *directory, size_t limit_bytes,
                              const trivet_logger *logger);

/* The binary, for the caller to free; NULL if its file is missing or not to be trusted. */
void *trivet_kernel_files_read(const trivet_kernel_files *files, const trivet_digest *key,
                               size_t *out_bytes);

/* Writes the file atomically, then removes the least recently used files that exceed the limit. */
void trivet_kernel_files_write(const trivet_kernel_files *files, const trivet_digest *key,
                               const void *binary, size_t bytes);

#endif
