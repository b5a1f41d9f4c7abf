/* What callers of readers and writers can do that the program does not. */
#include <trivet/files.h>

#include "tests/unit/unit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const float numbers[] = {1, 2, 3, 4, 5, 6};

static trivet_writer *start_writing(const char *path, size_t rows, int descriptor) {
    trivet_writer_options options;
    trivet_writer_options_init(&options, sizeof options);
    options.rows = rows;
    options.descriptor = descriptor;
    trivet_writer *writer;
    ASSERT_OK(trivet_writer_create(path, 2, &options, &writer, NULL));
    const trivet_matrix all = trivet_matrix_of(numbers, 3, 2);
    ASSERT_OK(trivet_writer_write(writer, &all, NULL));
    return writer;
}

static void finish_writing(trivet_writer *writer) {
    ASSERT_OK(trivet_writer_commit(writer, NULL));
    trivet_writer_destroy(writer);
}

static void expect_rows(trivet_reader *reader, size_t count, const float *expected, size_t rows) {
    trivet_matrix view;
    ASSERT_OK(trivet_reader_read(reader, count, &view, NULL));
    ck_assert_uint_eq(view.rows, rows);
    ck_assert_uint_eq(view.columns, 2);
    float values[TRIVET_COUNT(numbers)];
    ASSERT_OK(trivet_matrix_copy(&view, values, NULL));
    for (size_t at = 0; at < rows * 2; at++) ck_assert_float_eq(values[at], expected[at]);
}

static void expect_numbers(const char *path, int descriptor) {
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    options.descriptor = descriptor;
    trivet_reader *reader;
    ASSERT_OK(trivet_reader_create(path, &options, &reader, NULL));
    ck_assert_uint_eq(trivet_reader_rows(reader), 3);
    expect_rows(reader, 1, numbers, 1);
    expect_rows(reader, 0, numbers, 0);
    expect_rows(reader, TRIVET_ALL_ROWS, numbers + 2, 2);
    expect_rows(reader, 1, numbers, 0);
    trivet_reader_destroy(reader);
}

static int count_files(void) {
    DIR *folder = opendir(".");
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count - 2;
}

START_TEST(a_file_appears_at_the_commit_with_its_rows_counted) {
    trivet_writer *writer = start_writing("a.npy", TRIVET_ALL_ROWS, -1);
    ck_assert_int_ne(access("a.npy", F_OK), 0);
    ASSERT_OK(trivet_writer_commit(writer, NULL));
    const trivet_matrix more = trivet_matrix_of(numbers, 1, 2);
    ck_assert_int_eq(trivet_writer_write(writer, &more, NULL), TRIVET_ERROR_ARGUMENT);
    ck_assert_int_eq(trivet_writer_commit(writer, NULL), TRIVET_ERROR_ARGUMENT);
    trivet_writer_destroy(writer);
    expect_numbers("a.npy", -1);
    ck_assert_int_eq(count_files(), 1);
}

START_TEST(a_pipe_gets_rows_that_were_not_announced) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    finish_writing(start_writing("pipe", TRIVET_ALL_ROWS, ends[1]));
    ck_assert_int_eq(close(ends[1]), 0);
    expect_numbers("pipe", ends[0]);
    ck_assert_int_eq(close(ends[0]), 0);
}

START_TEST(a_descriptor_is_used_from_where_it_stands) {
    const int file = open("a", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    ck_assert_int_eq(write(file, "abc", 3), 3);
    finish_writing(start_writing("a", 3, file));
    ck_assert_int_eq(lseek(file, 3, SEEK_SET), 3);
    expect_numbers("a", file);
    close(file);
}

START_TEST(wrong_rows_are_refused_and_change_nothing) {
    trivet_writer *writer = start_writing("a.npy", 3, -1);
    const trivet_matrix more = trivet_matrix_of(numbers, 1, 2);
    const trivet_matrix wide = trivet_matrix_of(numbers, 1, 3);
    ck_assert_int_eq(trivet_writer_write(writer, &more, NULL), TRIVET_ERROR_ARGUMENT);
    finish_writing(writer);

    writer = start_writing("a.npy", 4, -1);
    ck_assert_int_eq(trivet_writer_write(writer, &wide, NULL), TRIVET_ERROR_ARGUMENT);
    ck_assert_int_eq(trivet_writer_commit(writer, NULL), TRIVET_ERROR_ARGUMENT);
    trivet_writer_destroy(writer);
    expect_numbers("a.npy", -1);
    ck_assert_int_eq(count_files(), 1);
}

START_TEST(any_view_is_written_as_float32) {
    const double columns[] = {1, 3, 5, 2, 4, 6};
    const trivet_matrix view = {columns, 3, 2, sizeof(double), 3 * sizeof(double), TRIVET_FLOAT64};
    trivet_writer *writer;
    ASSERT_OK(trivet_writer_create("a.npy", 2, NULL, &writer, NULL));
    ASSERT_OK(trivet_writer_write(writer, &view, NULL));
    finish_writing(writer);
    expect_numbers("a.npy", -1);
}

START_TEST(a_file_that_shrinks_fails_every_later_read) {
    finish_writing(start_writing("a.npy", 3, -1));
    trivet_reader *reader;
    ASSERT_OK(trivet_reader_create("a.npy", NULL, &reader, NULL));
    ck_assert_int_eq(truncate("a.npy", 128 + 12), 0);
    for (size_t count = 3; count > 0; count--) {
        trivet_matrix view;
        trivet_error error;
        ck_assert_int_eq(trivet_reader_read(reader, count, &view, &error), TRIVET_ERROR_FORMAT);
        ck_assert_str_eq(error.message, "a.npy: cut off at byte 140, in its 3 x 2 numbers");
    }
    trivet_reader_destroy(reader);
}

START_TEST(options_of_other_releases) {
    finish_writing(start_writing("a.npy", 3, -1));
    struct {
        trivet_reader_options known;
        size_t later;
    } options = {0};
    trivet_reader *reader;
    ck_assert_int_eq(trivet_reader_create("a.npy", &options.known, &reader, NULL),
                     TRIVET_ERROR_ARGUMENT);
    trivet_reader_options_init(&options.known, sizeof options);
    ASSERT_OK(trivet_reader_create("a.npy", &options.known, &reader, NULL));
    trivet_reader_destroy(reader);
    options.later = 1;
    ck_assert_int_eq(trivet_reader_create("a.npy", &options.known, &reader, NULL),
                     TRIVET_ERROR_UNSUPPORTED);
    ck_assert_ptr_null(reader);
}

static void expect_skips(bool is_piped, bool is_npy) {
    static const int32_t dimension = 2;
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    const int descriptor = is_piped ? ends[1] : open("rows", O_WRONLY | O_CREAT, 0600);
    if (is_npy) finish_writing(start_writing("rows", 3, descriptor));
    for (size_t row = 0; !is_npy && row < 3; row++) {
        ck_assert_int_eq(write(descriptor, &dimension, sizeof dimension), sizeof dimension);
        ck_assert_int_eq(write(descriptor, numbers + 2 * row, 8), 8);
    }
    close(descriptor);
    trivet_reader_options options;
    trivet_reader_options_init(&options, sizeof options);
    if (is_piped) options.descriptor = ends[0];
    trivet_reader *reader;
    ASSERT_OK(trivet_reader_create("rows", &options, &reader, NULL));
    ASSERT_OK(trivet_reader_skip(reader, 0, NULL));
    ASSERT_OK(trivet_reader_skip(reader, 1, NULL));
    expect_rows(reader, 1, numbers + 2, 1);
    ASSERT_OK(trivet_reader_skip(reader, TRIVET_ALL_ROWS, NULL));
    expect_rows(reader, 1, numbers, 0);
    trivet_reader_destroy(reader);
}

START_TEST(rows_are_skipped_in_files_and_pipes) {
    for (int kind = 0; kind < 4; kind++) expect_skips(kind & 1, kind & 2);
}

/* Adds a fault for tests/unit/failing_disk.c to the earlier ones. */
static void fail_step(const char *step, int cause) {
    const char *earlier = getenv("TRIVET_TEST_DISK_FAULT");
    char faults[128];
    (void)snprintf(faults, sizeof faults, "%s %s:%d", earlier ? earlier : "", step, cause);
    ck_assert_int_eq(setenv("TRIVET_TEST_DISK_FAULT", faults, 1), 0);
}

static void mend_disk(void) { ck_assert_int_eq(unsetenv("TRIVET_TEST_DISK_FAULT"), 0); }

static trivet_status write_rows(const char *path, trivet_error *error) {
    trivet_writer *writer = start_writing(path, 3, -1);
    const trivet_status status = trivet_writer_commit(writer, error);
    trivet_writer_destroy(writer);
    return status;
}

static trivet_status save_snapshot(const char *path, trivet_error *error) {
    trivet_snapshot *snapshot;
    ASSERT_OK(trivet_snapshot_create("table", 1, &snapshot, NULL));
    const trivet_status status = trivet_snapshot_save(snapshot, path, error);
    trivet_snapshot_destroy(snapshot);
    return status;
}

static void expect_old_text(const char *path) {
    char text[8] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    ck_assert_int_eq(read(file, text, sizeof text - 1), 3);
    ck_assert_str_eq(text, "old");
    close(file);
}

static bool has_unnamed_files(void) {
    const int file = open(".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
}

START_TEST(a_failure_on_the_way_to_the_disk_leaves_the_path_as_it_was) {
    const char *const steps[] = {"flush_file", "close", "rename", "flush_directory", "link_new"};
    write_text("old", "old");
    for (size_t at = 0; at < TRIVET_COUNT(steps) - !has_unnamed_files(); at++) {
        fail_step(steps[at], EIO);
        for (int way = 0; way < 4; way++) {
            trivet_error error;
            const char *path = way & 1 ? "old" : "new";
            const trivet_status status = (way & 2 ? save_snapshot : write_rows)(path, &error);
            ck_assert_msg(status == TRIVET_ERROR_IO, "%s went unnoticed", steps[at]);
            ck_assert_ptr_nonnull(strstr(error.message, "Input/output error"));
            ck_assert_ptr_null(strstr(error.message, "is in place"));
            expect_old_text("old");
            ck_assert_int_eq(count_files(), 1);
        }
        mend_disk();
    }
}

START_TEST(a_file_system_need_not_flush_directories_or_link_files) {
    const struct {
        const char *step;
        int cause;
    } lacks[] = {{"flush_directory", EINVAL}, {"flush_directory", ENOTSUP}, {"link_old", EPERM}};
    for (size_t at = 0; at < TRIVET_COUNT(lacks); at++) {
        write_text("a.npy", "old");
        fail_step(lacks[at].step, lacks[at].cause);
        ASSERT_OK(write_rows("a.npy", NULL));
        mend_disk();
        expect_numbers("a.npy", -1);
        ck_assert_int_eq(count_files(), 1);
    }
}

START_TEST(the_old_file_stays_even_without_hard_links) {
    write_text("a.npy", "old");
    fail_step("link_old", EPERM);
    fail_step("flush_directory", EIO);
    ck_assert_int_eq(write_rows("a.npy", NULL), TRIVET_ERROR_IO);
    mend_disk();
    expect_old_text("a.npy");
    ck_assert_int_eq(count_files(), 1);
}

START_TEST(a_rename_that_cannot_be_undone_is_reported) {
    write_text("a.npy", "old");
    fail_step("link_old", EPERM);
    fail_step("flush_new_name", EIO);
    trivet_error error;
    ck_assert_int_eq(write_rows("a.npy", &error), TRIVET_ERROR_IO);
    mend_disk();
    ck_assert_ptr_nonnull(strstr(error.message, "a.npy: is in place, but may not be on disk"));
    expect_numbers("a.npy", -1);
    ck_assert_int_eq(count_files(), 1);
}

START_TEST(a_descriptor_that_cannot_be_flushed_or_closed_fails_the_commit) {
    const int file = open("a", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (int way = 0; way < 2; way++) {
        trivet_writer *writer = start_writing("a", 3, file);
        fail_step(way ? "close" : "flush_file", ENOSPC);
        ck_assert_int_eq(trivet_writer_commit(writer, NULL), TRIVET_ERROR_IO);
        mend_disk();
        trivet_writer_destroy(writer);
    }
    close(file);
}

START_TEST(a_directory_need_not_be_readable) {
    enum { NOBODY = 65534 };
    const uid_t user = geteuid();
    ck_assert_int_eq(chmod(".", 0333), 0);
    /* Root can read any directory. */
    ck_assert_int_eq(seteuid(user ? user : NOBODY), 0);
    const trivet_status sound = write_rows("a.npy", NULL);
    fail_step("flush_directory", EIO);
    const trivet_status failing = save_snapshot("a.npy", NULL);
    mend_disk();
    ck_assert_int_eq(seteuid(user), 0);
    ck_assert_int_eq(chmod(".", 0700), 0);
    ASSERT_OK(sound);
    ck_assert_int_eq(failing, TRIVET_ERROR_IO);
    expect_numbers("a.npy", -1);
    ck_assert_int_eq(count_files(), 1);
}

START_TEST(one_tensor_is_read_alone) {
    static const char header[] = "{\"a\":{\"dtype\":\"U8\",\"shape\":[2],\"data_offsets\":[0,2]},"
                                 "\"b\":{\"dtype\":\"U8\",\"shape\":[3],\"data_offsets\":[2,5]}}";
    FILE *file = fopen("tensors", "wb");
    const uint64_t length = strlen(header);
    ck_assert(file && fwrite(&length, sizeof length, 1, file) == 1);
    ck_assert(fprintf(file, "%saabcd", header) > 0 && fclose(file) == 0);
    char bytes[] = "....";
    size_t count = 0;
    ASSERT_OK(trivet_file_read_tensor("tensors", "a", NULL, 0, &count, NULL));
    ck_assert_uint_eq(count, 2);
    ASSERT_OK(trivet_file_read_tensor("tensors", "b", bytes, 2, &count, NULL));
    ck_assert(count == 3 && strcmp(bytes, "bc..") == 0);
    ASSERT_OK(trivet_file_read_tensor("tensors", "b", bytes, 4, &count, NULL));
    ck_assert_str_eq(bytes, "bcd.");
    trivet_error error;
    ck_assert(trivet_file_read_tensor("tensors", "c", bytes, 4, &count, &error) ==
              TRIVET_ERROR_NOT_FOUND);
    ck_assert_str_eq(error.message, "tensors: has no tensor \"c\"");
    finish_writing(start_writing("rows.npy", 3, -1));
    ck_assert(trivet_file_read_tensor("rows.npy", "a", bytes, 4, &count, NULL) ==
              TRIVET_ERROR_FORMAT);
}

UNIT_MAIN("files", one_tensor_is_read_alone,
          a_failure_on_the_way_to_the_disk_leaves_the_path_as_it_was,
          a_file_system_need_not_flush_directories_or_link_files,
          the_old_file_stays_even_without_hard_links, a_rename_that_cannot_be_undone_is_reported,
          a_descriptor_that_cannot_be_flushed_or_closed_fails_the_commit,
          a_directory_need_not_be_readable, rows_are_skipped_in_files_and_pipes,
          a_file_appears_at_the_commit_with_its_rows_counted,
          a_pipe_gets_rows_that_were_not_announced, a_descriptor_is_used_from_where_it_stands,
          wrong_rows_are_refused_and_change_nothing, any_view_is_written_as_float32,
          a_file_that_shrinks_fails_every_later_read, options_of_other_releases)
