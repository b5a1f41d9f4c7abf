#include "formats/io/sink.h"

#include "formats/io/support.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 1000, NEW_FILE_MODE = 0666, PERMISSIONS = 0777 };

static char *base_name(char *path) {
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The descriptor that a link such as /dev/fd/1 stands for, or -1. */
static int linked_descriptor(char *path, const struct stat *link) {
    struct stat folder;
    struct stat target;
    struct stat open_file;
    const int descriptor = (int)strtol(base_name(path), NULL, 10);
    const bool same = stat("/dev/fd", &folder) == 0 && folder.st_dev == link->st_dev &&
                      stat(path, &target) == 0 && fstat(descriptor, &open_file) == 0 &&
                      target.st_dev == open_file.st_dev && target.st_ino == open_file.st_ino;
    return same ? descriptor : -1;
}

/* Unlike realpath, this follows a link whose target is not there yet, and stops at a descriptor. */
static trivet_status follow_links(trivet_sink *sink, int *out_descriptor, trivet_error *error) {
    struct stat link;
    for (int links = 0; lstat(sink->path, &link) == 0 && S_ISLNK(link.st_mode); links++) {
        *out_descriptor = linked_descriptor(sink->path, &link);
        if (*out_descriptor >= 0) break;
        char target[PATH_MAX] = "";
        errno = ELOOP;
        if (links == MAX_LINKS || readlink(sink->path, target, sizeof target - 1) < 0)
            return REFUSE_ERRNO(error, "cannot follow the link");
        const size_t kept = *target == '/' ? 0 : (size_t)(base_name(sink->path) - sink->path);
        char *next = realloc(sink->path, kept + strlen(target) + 1);
        if (!next) return NO_MEMORY(error);
        memcpy(next + kept, target, strlen(target) + 1);
        sink->path = next;
    }
    return TRIVET_OK;
}

static int link_descriptor(int descriptor, int directory, const char *name) {
    char path[32];
    (void)snprintf(path, sizeof path, "/dev/fd/%d", descriptor);
    return linkat(AT_FDCWD, path, directory, name, AT_SYMLINK_FOLLOW);
}

/* Links the unnamed file `descriptor` to an unused temporary name or, for -1, creates a file with
 * such a name and returns its descriptor. Returns -1 on failure. */
static int take_temporary_name(trivet_sink *sink, int descriptor) {
    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        (void)snprintf(sink->temporary, sizeof sink->temporary, ".trivet-%ld-%d", (long)getpid(),
                       attempt);
        const int result = descriptor >= 0
                               ? link_descriptor(descriptor, sink->directory, sink->temporary)
                               : openat(sink->directory, sink->temporary,
                                        O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
        if (result >= 0) return result;
        if (errno != EEXIST) break;
    }
    sink->temporary[0] = '\0';
    return -1;
}

/* Prefers an unnamed file, which vanishes if the process dies. Not every file system has them. */
static int open_unfinished(trivet_sink *sink) {
    char *name = base_name(sink->path);
    const char first = *name;
    *name = '\0';
    sink->directory = open(*sink->path ? sink->path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *name = first;
    sink->name = name;
    if (sink->directory < 0) return -1;
#ifdef O_TMPFILE
    if (access("/dev/fd", X_OK) == 0) {
        const int nameless =
            openat(sink->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
        if (nameless >= 0) return nameless;
    }
#endif
    return take_temporary_name(sink, -1);
}

static int open_path(trivet_sink *sink) {
    struct stat old;
    if (stat(sink->path, &old) != 0)
        return errno == ENOENT && *sink->path ? open_unfinished(sink) : -1;
    sink->in_place = !S_ISREG(old.st_mode);
    if (sink->in_place) return open(sink->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    /* Renaming would replace a file that its owner has made read-only. */
    if (faccessat(AT_FDCWD, sink->path, W_OK, AT_EACCESS) != 0) return -1;
    const int descriptor = open_unfinished(sink);
    /* Best effort: only root may change the owner, and some file systems have no permissions. */
    if (descriptor >= 0) {
        (void)!fchown(descriptor, old.st_uid, old.st_gid);
        (void)fchmod(descriptor, old.st_mode & PERMISSIONS);
    }
    return descriptor;
}

trivet_status trivet_sink_open(trivet_sink *sink, const char *path, int descriptor,
                               trivet_error *error) {
    *sink = (trivet_sink){.directory = -1, .path = strdup(path)};
    if (!sink->path) return NO_MEMORY(error);
    trivet_status status = descriptor < 0 ? follow_links(sink, &descriptor, error) : TRIVET_OK;
    if (status != TRIVET_OK) return status;
    sink->in_place = descriptor >= 0;
    const int own = sink->in_place ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : open_path(sink);
    if (own >= 0) sink->stream = fdopen(own, "wb");
    if (sink->stream) return TRIVET_OK;
    status = REFUSE_ERRNO(error, "cannot write");
    if (own >= 0) close(own);
    return status;
}

trivet_status trivet_sink_commit(trivet_sink *sink, trivet_error *error) {
    if (fflush(sink->stream) != 0) return REFUSE_ERRNO(error, "cannot write");
    if (sink->in_place) return TRIVET_OK;
    const int descriptor = fileno(sink->stream);
    if (fsync(descriptor) != 0) return REFUSE_ERRNO(error, "cannot write");
    if ((!sink->temporary[0] && take_temporary_name(sink, descriptor) < 0) ||
        renameat(sink->directory, sink->temporary, sink->directory, sink->name) != 0)
        return REFUSE_ERRNO(error, "cannot put the new file in place");
    sink->temporary[0] = '\0';
    /* The file is whole either way; this only makes the rename durable sooner. */
    (void)fsync(sink->directory);
    return TRIVET_OK;
}

void trivet_sink_close(trivet_sink *sink) {
    if (sink->stream) (void)fclose(sink->stream);
    if (sink->temporary[0]) unlinkat(sink->directory, sink->temporary, 0);
    if (sink->directory >= 0) close(sink->directory);
    free(sink->path);
    *sink = (trivet_sink){.directory = -1};
}
