#include "runtime/cache/kernel_cache.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BINARY_BYTES = 1000, ROOMY = 1 << 20, MISS = -1, TORN = -2 };

static char last_message[2 * TRIVET_MESSAGE_BYTES];

static void note_message(void *user_data, trivet_log_level level, const char *message) {
    (void)user_data, (void)level;
    (void)snprintf(last_message, sizeof last_message, "%s", message);
}

static trivet_kernel_cache *open_cache(const char *directory, size_t disk_bytes) {
    trivet_kernel_cache *cache;
    const trivet_logger logger = {.callback = note_message};
    ASSERT_OK(trivet_kernel_cache_create(directory, disk_bytes, &logger, &cache, NULL));
    return cache;
}

static trivet_kernel_key key_for(const char *source) {
    return (trivet_kernel_key){source, "options", "device", "driver 2"};
}

/* A binary is one byte, repeated. */
static void put(trivet_kernel_cache *cache, const char *source, char fill) {
    char binary[BINARY_BYTES];
    const trivet_kernel_key key = key_for(source);
    trivet_kernel_cache_put(cache, &key, memset(binary, fill, sizeof binary), sizeof binary);
}

static int get(trivet_kernel_cache *cache, trivet_kernel_key key) {
    size_t bytes;
    unsigned char *binary = trivet_kernel_cache_get(cache, &key, &bytes);
    if (!binary) return MISS;
    const bool whole = bytes == BINARY_BYTES && memcmp(binary, binary + 1, bytes - 1) == 0;
    const int fill = whole ? binary[0] : TORN;
    free(binary);
    return fill;
}

/* What a new process would find. */
static int get_from_disk(const char *directory, trivet_kernel_key key) {
    trivet_kernel_cache *cache = open_cache(directory, ROOMY);
    const int fill = get(cache, key);
    trivet_kernel_cache_destroy(cache);
    return fill;
}

static void put_once(const char *directory, size_t disk_bytes, const char *source, char fill) {
    trivet_kernel_cache *cache = open_cache(directory, disk_bytes);
    put(cache, source, fill);
    ck_assert_int_eq(get(cache, key_for(source)), fill);
    trivet_kernel_cache_destroy(cache);
}

static char found_path[PATH_MAX];

/* Leaves the first match in found_path. */
static size_t count_files(const char *pattern) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) return 0;
    const size_t count = found.gl_pathc;
    (void)snprintf(found_path, sizeof found_path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

START_TEST(the_last_binary_put_is_found_in_memory_and_on_disk) {
    trivet_kernel_cache *cache = open_cache("a/b", ROOMY);
    ck_assert_int_eq(get(cache, key_for("one")), MISS);
    ck_assert_uint_eq(count_files("*"), 0);
    put(cache, "one", 1);
    put(cache, "one", 2);
    ck_assert_int_eq(get_from_disk("a/b", key_for("one")), 2);
    ck_assert_uint_eq(count_files("a/b/*"), 1);
    unlink(found_path);
    ck_assert_int_eq(get(cache, key_for("one")), 2);
    trivet_kernel_cache_destroy(cache);
}

START_TEST(every_part_of_the_key_counts) {
    const trivet_kernel_key others[] = {{"two", "options", "device", "driver 2"},
                                        {"one", "-O3", "device", "driver 2"},
                                        {"one", "options", "another", "driver 2"},
                                        {"one", "options", "device", "driver 1"},
                                        {"on", "eoptions", "device", "driver 2"}};
    put_once("cache", ROOMY, "one", 1);
    for (size_t i = 0; i < TRIVET_COUNT(others); i++)
        ck_assert_int_eq(get_from_disk("cache", others[i]), MISS);
}

START_TEST(a_file_changed_or_cut_at_any_byte_is_rebuilt) {
    put_once("cache", ROOMY, "one", 1);
    count_files("cache/*");
    const int file = open(found_path, O_RDWR);
    const off_t size = lseek(file, 0, SEEK_END);
    for (off_t at = 0; at < size; at++) {
        unsigned char byte;
        ck_assert(pread(file, &byte, 1, at) == 1 &&
                  pwrite(file, &(unsigned char){byte ^ 1}, 1, at) == 1);
        ck_assert_int_eq(get_from_disk("cache", key_for("one")), MISS);
        ck_assert(pwrite(file, &byte, 1, at) == 1);
    }
    ck_assert_int_eq(get_from_disk("cache", key_for("one")), 1);
    for (off_t length = size + 1; length >= 0; length -= length == size + 1 ? 2 : 1) {
        ck_assert_int_eq(ftruncate(file, length), 0);
        ck_assert_int_eq(get_from_disk("cache", key_for("one")), MISS);
    }
    close(file);
    put_once("cache", ROOMY, "one", 2);
    ck_assert_int_eq(get_from_disk("cache", key_for("one")), 2);
}

START_TEST(only_a_private_plain_file_under_its_own_name_is_trusted) {
    char path[PATH_MAX];
    put_once("cache", ROOMY, "one", 1);
    count_files("cache/*");
    memcpy(path, found_path, sizeof path);
    chmod(path, 0666);
    ck_assert_int_eq(get_from_disk("cache", key_for("one")), MISS);
    put_once("other", ROOMY, "two", 2);
    count_files("other/*");
    ck_assert_int_eq(rename(found_path, path), 0);
    ck_assert_int_eq(get_from_disk("cache", key_for("one")), MISS);
    ck_assert(unlink(path) == 0 && mkfifo(path, 0600) == 0);
    ck_assert_int_eq(get_from_disk("cache", key_for("one")), MISS);
}

START_TEST(processes_that_write_at_once_never_show_part_of_a_file) {
    pid_t children[3];
    put_once("cache", ROOMY, "one", 0);
    for (size_t i = 0; i < TRIVET_COUNT(children); i++) {
        children[i] = fork();
        if (children[i] != 0) continue;
        for (int round = 0; round < 200; round++) {
            put_once("cache", ROOMY, "one", (char)i);
            if (get_from_disk("cache", key_for("one")) < 0) _exit(1);
        }
        _exit(0);
    }
    for (size_t i = 0; i < TRIVET_COUNT(children); i++) assert_exits_cleanly(children[i]);
    ck_assert_uint_eq(count_files("cache/*"), 1);
}

START_TEST(a_folder_that_cannot_be_written_leaves_the_memory) {
    write_text("home", "a file, where even root cannot make a folder");
    put_once("home/cache", ROOMY, "one", 1);
    ck_assert_ptr_nonnull(strstr(last_message, "home/cache: Not a directory"));
    put_once("cache", 0, "one", 1);
    put_once("cache", BINARY_BYTES, "one", 1);
    ck_assert_uint_eq(count_files("cache/*"), 0);
}

START_TEST(a_limit_on_file_size_does_not_kill_the_process) {
    trivet_kernel_cache *cache = open_cache("cache", ROOMY);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){BINARY_BYTES / 2, usual.rlim_max});
    put(cache, "one", 1);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert_uint_eq(count_files("cache/*"), 0);
    trivet_kernel_cache_destroy(cache);
}

START_TEST(the_files_unused_longest_go_first_and_strangers_stay) {
    const char *const sources[] = {"one", "two", "three"};
    const size_t room_for_three = 3 * BINARY_BYTES + BINARY_BYTES / 2;
    write_text("cache/notes.kernel", "not ours");
    write_text("cache/0123456789abcdef0123456789abcdef.kernel.a1B2c3", "a dead process's draft");
    for (size_t i = 0; i < TRIVET_COUNT(sources); i++) {
        sleep_ms(30); /* file times are coarse */
        put_once("cache", room_for_three, sources[i], 1);
    }
    sleep_ms(30);
    ck_assert_int_eq(get_from_disk("cache", key_for("one")), 1);
    put_once("cache", room_for_three, "four", 1);
    ck_assert_int_eq(get_from_disk("cache", key_for("two")), MISS);
    ck_assert_int_eq(get_from_disk("cache", key_for("one")), 1);
    ck_assert_uint_eq(count_files("cache/*"), 4);
    ck_assert_uint_eq(count_files("cache/notes.kernel"), 1);
    put_once("cache", room_for_three, "four", 2);
    ck_assert_uint_eq(count_files("cache/*"), 4);
}

START_TEST(the_memory_is_bounded_too) {
    const size_t bytes = 40 << 20;
    const trivet_kernel_key keys[] = {key_for("one"), key_for("two")};
    trivet_kernel_cache *cache = open_cache(NULL, 0);
    void *binary = calloc(1, bytes);
    for (size_t i = 0; i < TRIVET_COUNT(keys); i++)
        trivet_kernel_cache_put(cache, &keys[i], binary, bytes);
    ck_assert(get(cache, keys[0]) == MISS && get(cache, keys[1]) != MISS);
    free(binary);
    trivet_kernel_cache_destroy(cache);
}

START_TEST(the_default_folder_follows_xdg) {
    char here[PATH_MAX];
    ck_assert_ptr_nonnull(getcwd(here, sizeof here));
    setenv("HOME", here, 1);
    setenv("XDG_CACHE_HOME", here, 1);
    put_once(NULL, ROOMY, "one", 1);
    ck_assert_uint_eq(count_files("trivet/*"), 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    put_once(NULL, ROOMY, "one", 1);
    ck_assert_uint_eq(count_files(".cache/trivet/*"), 1);
    unsetenv("HOME");
    put_once(NULL, ROOMY, "one", 1);
    ck_assert_uint_eq(count_files("*"), 1);
}

START_TEST(a_relative_folder_stays_where_it_was) {
    trivet_kernel_cache *cache = open_cache("cache", ROOMY);
    ck_assert(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    put(cache, "one", 1);
    ck_assert_uint_eq(count_files("../cache/*"), 1);
    trivet_kernel_cache_destroy(cache);
}

static void *put_and_get(void *cache) {
    for (char round = 0; round < 50; round++) {
        put(cache, round % 2 ? "one" : "two", round);
        ck_assert_int_ge(get(cache, key_for("two")), 0);
    }
    return NULL;
}

START_TEST(threads_and_the_child_of_a_fork_share_a_cache) {
    trivet_kernel_cache *cache = open_cache("cache", ROOMY);
    run_on_threads(8, put_and_get, cache);
    trivet_kernel_cache_before_fork(cache);
    const pid_t child = fork();
    if (child == 0) {
        trivet_kernel_cache_after_fork_in_child(cache);
        _exit(get(cache, key_for("one")) != 49);
    }
    trivet_kernel_cache_after_fork_in_parent(cache);
    assert_exits_cleanly(child);
    ck_assert_int_eq(get(cache, key_for("one")), 49);
    trivet_kernel_cache_destroy(cache);
}

UNIT_MAIN("kernel_cache", the_last_binary_put_is_found_in_memory_and_on_disk,
          every_part_of_the_key_counts, a_file_changed_or_cut_at_any_byte_is_rebuilt,
          only_a_private_plain_file_under_its_own_name_is_trusted,
          processes_that_write_at_once_never_show_part_of_a_file,
          a_folder_that_cannot_be_written_leaves_the_memory,
          a_limit_on_file_size_does_not_kill_the_process,
          the_files_unused_longest_go_first_and_strangers_stay, the_memory_is_bounded_too,
          the_default_folder_follows_xdg, a_relative_folder_stays_where_it_was,
          threads_and_the_child_of_a_fork_share_a_cache)
