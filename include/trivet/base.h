/* Version, linkage and the small value types that every other header uses.
 *
 * Rules for the whole API:
 * - Every call is thread-safe, except that nothing may use an object while it is destroyed, and
 *   that a reader or writer of a file, or a snapshot that is being added to, serves one thread at a
 *   time. A call sees one whole state of each object, with every write that had finished.
 * - A struct that begins with `size` may grow. Fill it with its initialiser, passing your sizeof,
 *   then set the fields you need. In an array of them, every element has the same size. Other
 *   structs never change.
 * - An enum may gain values, so allow for one that you do not know. Its `_name` function gives
 *   "unknown" for one that the library does not know, unless the declaration says otherwise.
 * - The library keeps no pointer that a call was given, unless the declaration says so.
 * - Outputs belong to the caller and must not overlap inputs.
 * - A call that fails changes no object, and what it left in its outputs is unspecified. But one
 *   that was to make an object leaves NULL, which every `_destroy` ignores. */
#ifndef TRIVET_BASE_H
#define TRIVET_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRIVET_VERSION_MAJOR 0
#define TRIVET_VERSION_MINOR 1
#define TRIVET_VERSION_PATCH 0

#if defined(__GNUC__)
#define TRIVET_API __attribute__((visibility("default")))
#define TRIVET_MUST_USE __attribute__((warn_unused_result))
#define TRIVET_PRINTF(format_at, arguments_at) \
    __attribute__((format(printf, format_at, arguments_at)))
#else
#define TRIVET_API
#define TRIVET_MUST_USE
#define TRIVET_PRINTF(format_at, arguments_at)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The caller's name for a row, an agent or a task: any value but TRIVET_NO_ID. */
typedef uint64_t trivet_id;

/* Fills unused result slots. Read as a signed number it is -1. */
#define TRIVET_NO_ID UINT64_MAX

/* The longest tag, attribute name or agent name, in bytes. */
#define TRIVET_MAX_NAME_BYTES 1024

/* A list of NUL-terminated strings, compared byte for byte. */
typedef struct trivet_names {
    const char *const *items;
    size_t count;
} trivet_names;

/* The version of the library that is loaded, such as "0.1.0". */
TRIVET_API const char *trivet_version(void);

#ifdef __cplusplus
}
#endif

#endif
