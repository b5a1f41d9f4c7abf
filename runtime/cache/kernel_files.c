#include "runtime/cache/kernel_files.h"

#include "runtime/os/platform.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's name is its key in hexadecimal, then SUFFIX, then DRAFT while it is being written. */
#define SUFFIX ".kernel"
#define DRAFT ".XXXXXX"
#define HEX_DIGITS "0123456789abcdef"

enum {
    KEY_DIGITS = 2 * sizeof(trivet_digest),
    NAME_BYTES = KEY_DIGITS + sizeof SUFFIX DRAFT,
    PATH_BYTES = PATH_MAX + NAME_BYTES
};

/* The start of a cache file. The kernel's binary follows. */
typedef struct file_header {
    char magic[8];
    trivet_digest key;
    trivet_digest checksum;
} file_header;

typedef struct listed_file {
    char name[NAME_BYTES];
    uint64_t used_ns;
    size_t bytes;
} listed_file;

typedef struct listing {
    listed_file *files;
    size_t count, room;
    size_t bytes;
} listing;

trivet_digest trivet_digest_of(const void *data, size_t bytes) {
    trivet_digest digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(data, bytes));
    return digest;
}

static file_header header_for(const trivet_digest *key, const void *binary, size_t bytes) {
    return (file_header){"Trivet1", *key, trivet_digest_of(binary, bytes)};
}

static bool join(char out_path[PATH_MAX], const char *folder, const char *name) {
    return folder && (size_t)snprintf(out_path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool locate(char out_path[PATH_MAX], const char *directory) {
    char current[PATH_MAX];
    if (directory && *directory == '/') return join(out_path, "", directory + 1);
    /* A daemon changes its working directory after it starts. */
    if (directory) return *directory && join(out_path, getcwd(current, sizeof current), directory);
    const char *cache_home = trivet_environment("XDG_CACHE_HOME");
    if (cache_home && *cache_home == '/') return join(out_path, cache_home, "trivet");
    return join(out_path, trivet_environment("HOME"), ".cache/trivet");
}

void trivet_kernel_files_init(trivet_kernel_files *files, const char *directory, size_t limit_bytes,
                              const trivet_logger *logger) {
    files->limit_bytes = limit_bytes;
    files->logger = *logger;
    if (!limit_bytes || !locate(files->directory, directory)) files->directory[0] = '\0';
}

static void path_of(const trivet_kernel_files *files, const trivet_digest *key, const char *suffix,
                    char out_path[PATH_BYTES]) {
    char digits[KEY_DIGITS + 1] = "";
    for (size_t i = 0; i < sizeof key->digest; i++)
        (void)snprintf(digits + 2 * i, 3, "%02x", key->digest[i]);
    (void)snprintf(out_path, PATH_BYTES, "%s/%s%s", files->directory, digits, suffix);
}

/* A kernel is code, so it is taken only from a file that no other user could have written. */
static bool is_trusted(const struct stat *about) {
    return S_ISREG(about->st_mode) && (about->st_uid == geteuid() || about->st_uid == 0) &&
           !(about->st_mode & (S_IWGRP | S_IWOTH));
}

static void *read_binary(int file, const trivet_digest *key, size_t limit, size_t *out_bytes) {
    struct stat about;
    file_header header;
    if (fstat(file, &about) != 0 || !is_trusted(&about) || (size_t)about.st_size > limit ||
        (size_t)about.st_size <= sizeof header ||
        read(file, &header, sizeof header) != sizeof header)
        return NULL;
    const size_t bytes = (size_t)about.st_size - sizeof header;
    void *binary = malloc(bytes);
    if (binary && read(file, binary, bytes) == (ssize_t)bytes) {
        const file_header expected = header_for(key, binary, bytes);
        if (memcmp(&header, &expected, sizeof header) == 0) {
            *out_bytes = bytes;
            return binary;
        }
    }
    free(binary);
    return NULL;
}

void *trivet_kernel_files_read(const trivet_kernel_files *files, const trivet_digest *key,
                               size_t *out_bytes) {
    if (!files->directory[0]) return NULL;
    char path[PATH_BYTES];
    path_of(files, key, SUFFIX, path);
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return NULL;
    void *binary = read_binary(file, key, files->limit_bytes, out_bytes);
    if (binary)
        futimens(file, NULL);
    else
        trivet_log(&files->logger, TRIVET_LOG_INFO,
                   "the cached kernel %s is damaged or not this user's, and is passed over", path);
    close(file);
    return binary;
}

static void make_directories(const char *directory) {
    char path[PATH_MAX];
    memcpy(path, directory, strlen(directory) + 1);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

static bool write_all(int file, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t written = write(file, (const char *)data + done, bytes - done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

/* Returns 0 or an errno. There is no fsync: the checksum finds a file that a crash has torn. */
static int publish(const trivet_kernel_files *files, const trivet_digest *key, const void *binary,
                   size_t bytes) {
    const file_header header = header_for(key, binary, bytes);
    struct rlimit largest;
    /* Writing past this limit would kill the process. */
    if (getrlimit(RLIMIT_FSIZE, &largest) == 0 && sizeof header + bytes > largest.rlim_cur)
        return EFBIG;
    char path[PATH_BYTES];
    char draft[PATH_BYTES];
    path_of(files, key, SUFFIX, path);
    path_of(files, key, SUFFIX DRAFT, draft);
    make_directories(files->directory);
    const int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) return errno;
    int failure = 0;
    if (!write_all(file, &header, sizeof header) || !write_all(file, binary, bytes))
        failure = errno;
    if (close(file) != 0 && !failure) failure = errno;
    if (!failure && rename(draft, path) != 0) failure = errno;
    if (failure) unlink(draft);
    return failure;
}

/* Drafts match too, so that pruning eventually removes those left by a process that died. */
static bool is_our_name(const char *name) {
    const size_t length = strlen(name);
    return (length == KEY_DIGITS + strlen(SUFFIX) || length == NAME_BYTES - 1) &&
           strspn(name, HEX_DIGITS) == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX)) == 0;
}

static void list_file(listing *list, DIR *folder, const char *name) {
    struct stat about;
    if (!is_our_name(name) || fstatat(dirfd(folder), name, &about, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    if (list->count == list->room) {
        const size_t room = 2 * list->room + 16;
        listed_file *grown = realloc(list->files, room * sizeof *grown);
        if (!grown) return;
        list->files = grown;
        list->room = room;
    }
    listed_file *file = &list->files[list->count++];
    memcpy(file->name, name, strlen(name) + 1);
    file->used_ns = (uint64_t)about.st_mtim.tv_sec * 1000000000U + (uint64_t)about.st_mtim.tv_nsec;
    file->bytes = (size_t)about.st_size;
    list->bytes += file->bytes;
}

static int compare_use(const void *left, const void *right) {
    const listed_file *a = left;
    const listed_file *b = right;
    return (a->used_ns > b->used_ns) - (a->used_ns < b->used_ns);
}

static void prune(const trivet_kernel_files *files) {
    DIR *folder = opendir(files->directory);
    if (!folder) return;
    listing list = {0};
    for (const struct dirent *entry; (entry = readdir(folder));)
        list_file(&list, folder, entry->d_name);
    if (list.count) qsort(list.files, list.count, sizeof *list.files, compare_use);
    for (size_t i = 0; i < list.count && list.bytes > files->limit_bytes; i++) {
        unlinkat(dirfd(folder), list.files[i].name, 0);
        list.bytes -= list.files[i].bytes;
    }
    free(list.files);
    closedir(folder);
}

void trivet_kernel_files_write(const trivet_kernel_files *files, const trivet_digest *key,
                               const void *binary, size_t bytes) {
    if (!files->directory[0] || sizeof(file_header) + bytes > files->limit_bytes) return;
    const int failure = publish(files, key, binary, bytes);
    prune(files);
    if (failure)
        trivet_log(&files->logger, TRIVET_LOG_INFO, "cannot keep a compiled kernel in %s: %s",
                   files->directory, strerror(failure));
}
