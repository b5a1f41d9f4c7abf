/* Calls that would wait for ever. */
#include "ops/table/table.h"
#include "tests/cancel/countdown.h"
#include "tests/unit/objects.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* More than a call asks before it begins to wait. */
enum { WHILE_WAITING = 30 };

static const uint32_t fvecs_row[] = {2, 0x3F800000, 0x40000000};

START_TEST(a_pipe_that_has_no_writer) {
    ck_assert_int_eq(mkfifo("pipe", S_IRWXU), 0);
    countdown check;
    trivet_reader *reader = NULL;
    cancel_after(&check, 3);
    ASSERT_REFUSED(trivet_reader_create("pipe", NULL, &reader, &why), CANCELLED, "pipe");
    trivet_model *model = NULL;
    cancel_after(&check, 3);
    ASSERT_REFUSED(trivet_model_load(cpu(), "pipe", NULL, &model, &why), CANCELLED, "pipe");
}

static void *write_rows(void *argument) {
    const int descriptor = open("pipe", O_WRONLY);
    for (int row = 0; row < 100; row++)
        ck_assert_int_eq(write(descriptor, fvecs_row, sizeof fvecs_row), sizeof fvecs_row);
    *(int *)argument = descriptor;
    return NULL;
}

START_TEST(a_pipe_whose_writer_comes_late_and_then_stalls) {
    ck_assert_int_eq(mkfifo("pipe", S_IRWXU), 0);
    countdown check;
    cancel_after(&check, SIZE_MAX);
    int descriptor = -1;
    const pthread_t writer = start_thread(write_rows, &descriptor);
    trivet_reader *reader = NULL;
    trivet_matrix rows;
    ASSERT_OK(trivet_reader_create("pipe", NULL, &reader, &why));
    ASSERT_OK(trivet_reader_read(reader, 100, &rows, &why));
    ck_assert_uint_eq(rows.rows, 100);
    pthread_join(writer, NULL);
    cancel_after(&check, WHILE_WAITING);
    ASSERT_REFUSED(trivet_reader_read(reader, 1, &rows, &why), CANCELLED, "cancelled");
    trivet_reader_destroy(reader);
    close(descriptor);
}

START_TEST(a_fetch_from_an_idle_queue) {
    trivet_queue *queue = NULL;
    ASSERT_OK(trivet_queue_create(cpu(), NULL, &queue, NULL));
    countdown check;
    cancel_after(&check, 2);
    const trivet_completion *done = NULL;
    ck_assert_uint_eq(trivet_queue_fetch(queue, &done, 1, -1), 0);
    ck_assert_uint_eq(check.runs, 3);
    trivet_queue_destroy(queue);
}

/* The locks stand for another thread's long write, and for one that has had to start again. */
START_TEST(a_write_behind_another) {
    enum { LONG_ROWS = 20000 };
    static float values[LONG_ROWS];
    const trivet_matrix many = trivet_matrix_of(values, LONG_ROWS, 1);
    const trivet_matrix one = trivet_matrix_of(values, 1, 1);
    trivet_table *table = NULL;
    ASSERT_OK(trivet_table_create(cpu(), 1, NULL, &table, &why));
    trivet_resident *resident = table->collection.resident;
    countdown check;
    ASSERT_OK(trivet_resident_await_long_write(resident, &why));
    cancel_after(&check, WHILE_WAITING);
    ASSERT_REFUSED(trivet_table_insert(table, &many, NULL, &why), CANCELLED, "cancelled");
    trivet_resident_end_long_write(resident);
    trivet_resident_begin_turn(resident);
    cancel_after(&check, WHILE_WAITING);
    ASSERT_REFUSED(trivet_table_insert(table, &one, NULL, &why), CANCELLED, "cancelled");
    trivet_resident_end_turn(resident);
    stop_cancelling();
    ck_assert_uint_eq(trivet_table_row_count(table), 0);
    ASSERT_OK(trivet_table_insert(table, &many, NULL, &why));
    trivet_table_destroy(table);
}

START_TEST(a_reader_s_copy_of_a_long_text_is_cancelled) {
    trivet_json_reader_options options;
    trivet_json_reader_options_init(&options, sizeof options);
    options.bytes = 5 << 20;
    char *text = calloc(options.bytes, 1);
    options.text = text;
    trivet_json_reader *reader = NULL;
    countdown check;
    cancel_after(&check, 2);
    ASSERT_REFUSED(trivet_json_reader_create(&options, &reader, &why), CANCELLED, "cancelled");
    ck_assert_ptr_null(reader);
    stop_cancelling();
    free(text);
}

UNIT_MAIN("cancelling waits", a_pipe_that_has_no_writer,
          a_pipe_whose_writer_comes_late_and_then_stalls, a_fetch_from_an_idle_queue,
          a_write_behind_another, a_reader_s_copy_of_a_long_text_is_cancelled)
