/* What dispatch does for an encoder: it tests a device on first use, and cuts only between texts.
 */
#include "tests/dispatch/mock.h"

#include "runtime/base/support.h"

#include <string.h>

enum { TEXT = MOCK_TEXT_ROWS };

static trivet_runtime *runtime;
static mock_table *encoder, *model;

static void begin(trivet_runtime_options options) {
    runtime = mock_runtime(options);
    encoder = mock_table_create(runtime, TRIVET_OPERATION_ENCODE);
    model = mock_table_create(runtime, TRIVET_OPERATION_PREDICT);
}

static void end(void) {
    mock_table_destroy(model);
    mock_table_destroy(encoder);
    trivet_runtime_destroy(runtime);
}

START_TEST(device_is_tested_once_on_first_use) {
    begin(mock_options("alpha"));
    ck_assert_uint_eq(alpha.calls[MOCK_START], 0);
    ck_assert_str_eq(mock_where(encoder, TEXT), "alpha:0 preferred");
    ck_assert_uint_eq(alpha.calls[MOCK_START], 2);
    ck_assert_str_eq(mock_where(encoder, TEXT), "alpha:0 preferred");
    ck_assert_uint_eq(alpha.calls[MOCK_START], 3);
    end();
}

START_TEST(wrong_encoder_leaves_the_device_its_other_work) {
    alpha.arithmetic = MOCK_WRONG_ENCODER;
    begin(mock_options("alpha,beta"));
    if (_i) ck_assert_int_eq(trivet_runtime_warm_up(runtime, NULL), TRIVET_OK);
    ck_assert_uint_eq(beta.calls[MOCK_UPLOAD], _i);
    ck_assert_str_eq(mock_where(encoder, TEXT), "beta:0 inexact");
    ck_assert_str_eq(mock_where(model, 3), "alpha:0 preferred");
    ck_assert_contains(mock_info(runtime, "alpha:0").reason, "its encode operation differs");
    end();
}

START_TEST(wrong_encoder_with_nowhere_to_go_is_an_error) {
    alpha.arithmetic = MOCK_WRONG_ENCODER;
    begin(mock_options("alpha"));
    trivet_report report;
    trivet_error error;
    ck_assert_int_eq(mock_call(encoder, TEXT, &report, &error), TRIVET_ERROR_UNAVAILABLE);
    ck_assert_contains(error.message, "its encode operation differs");
    end();
}

START_TEST(device_that_fails_in_the_test_is_tested_again) {
    begin(mock_options("alpha,cpu"));
    alpha.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    ck_assert_str_eq(mock_where(encoder, TEXT), "cpu failed");
    mock_settle(runtime);
    alpha.faults[MOCK_WAIT] = TRIVET_OK;
    alpha.arithmetic = MOCK_WRONG_ENCODER;
    mock_clock_ns += 2000 * MILLISECOND;
    ck_assert_str_eq(mock_where(encoder, TEXT), "cpu inexact");
    end();
}

static trivet_runtime_options sharing_options(void) {
    trivet_runtime_options options = mock_options("auto");
    options.device = "alpha:0,beta:0,cpu";
    options.even_shares = true;
    return options;
}

START_TEST(wrong_encoder_gets_no_share) {
    alpha.arithmetic = MOCK_WRONG_ENCODER;
    begin(sharing_options());
    ck_assert_str_eq(mock_where(encoder, 6 * TEXT), "beta:0,cpu inexact");
    ck_assert_str_eq(mock_where(model, 6), "alpha:0,beta:0,cpu preferred");
    end();
}

START_TEST(shares_are_whole_texts) {
    begin(sharing_options());
    ck_assert_ptr_null(strchr(mock_where(encoder, TEXT), ','));
    for (size_t texts = 3; texts < 12; texts++)
        ck_assert_str_eq(mock_where(encoder, texts * TEXT), "alpha:0,beta:0,cpu preferred");
    beta.faults[MOCK_WAIT] = TRIVET_ERROR_DEVICE;
    ck_assert_str_eq(mock_where(encoder, 10 * TEXT), "alpha:0,cpu failed");
    end();
}

/* A call that encodes texts and then uses their vectors has one report for both steps. */
static void assert_reported(trivet_trace first, trivet_trace second, const char *device,
                            trivet_reason reason) {
    trivet_report report = {.size = sizeof report};
    trivet_trace_add(&second, &first);
    trivet_trace_report(&second, &report);
    ck_assert_str_eq(report.device, device);
    ck_assert_int_eq(report.reason, reason);
}

START_TEST(report_of_two_steps_has_the_one_that_fell_further) {
    const bool shares = _i;
    alpha.arithmetic = MOCK_WRONG_ENCODER;
    begin(shares ? sharing_options() : mock_options("alpha,beta"));
    (void)mock_where(encoder, 6 * TEXT);
    const trivet_trace fallen = mock_last_trace;
    (void)mock_where(model, 6);
    const char *both = shares ? "alpha:0,beta:0,cpu" : "beta:0";
    assert_reported(fallen, mock_last_trace, both, TRIVET_REASON_INEXACT);
    assert_reported(mock_last_trace, fallen, both, TRIVET_REASON_INEXACT);
    assert_reported(mock_last_trace, (trivet_trace){0}, shares ? both : "alpha:0",
                    TRIVET_REASON_PREFERRED);
    end();
}

/* While the device starts the CPU takes ranges, and later each side gets trials and probes. */
START_TEST(placement_cuts_between_texts_and_finds_the_faster_side) {
    cpu.row_ns = 100e3;
    alpha.launch_ns = 3e6;
    alpha.row_ns = 100;
    begin(mock_options("auto"));
    encoder->row_work = 1e7;
    static const size_t batches[] = {3001, 1, 2, 50};
    size_t last_on_device[TRIVET_COUNT(batches)] = {0};
    for (size_t call = 0; call < 400; call++) {
        const size_t at = call % TRIVET_COUNT(batches);
        const char *where = mock_where(encoder, batches[at] * TEXT);
        if (call >= 200) last_on_device[at] += !strncmp(where, "alpha", 5);
        mock_settle(runtime);
    }
    ck_assert_uint_ge(last_on_device[0], 40);
    ck_assert_uint_le(last_on_device[1], 10);
    ck_assert_uint_le(last_on_device[2], 10);
    ck_assert_uint_ge(last_on_device[3], 40);
    end();
}

Suite *encoder_suite(void) {
    Suite *suite = suite_create("encoder");
    TCase *cases = mock_case(suite, "encoder");
    tcase_add_test(cases, device_is_tested_once_on_first_use);
    tcase_add_loop_test(cases, wrong_encoder_leaves_the_device_its_other_work, 0, 2);
    tcase_add_test(cases, wrong_encoder_with_nowhere_to_go_is_an_error);
    tcase_add_test(cases, device_that_fails_in_the_test_is_tested_again);
    tcase_add_test(cases, wrong_encoder_gets_no_share);
    tcase_add_test(cases, shares_are_whole_texts);
    tcase_add_loop_test(cases, report_of_two_steps_has_the_one_that_fell_further, 0, 2);
    tcase_add_test(cases, placement_cuts_between_texts_and_finds_the_faster_side);
    return suite;
}
