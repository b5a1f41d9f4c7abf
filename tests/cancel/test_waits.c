/* Calls that would wait for ever. */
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

UNIT_MAIN("cancelling waits", a_pipe_that_has_no_writer,
          a_pipe_whose_writer_comes_late_and_then_stalls, a_fetch_from_an_idle_queue)
