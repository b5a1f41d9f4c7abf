/* Models that are given new weights between predictions. */
#include "tests/conformance/support/model.h"

static void predict_before_and_after(model *net, model *next) {
    const trivet_matrix inputs = gaussians(20, net->net.input_width);
    predict(net, inputs);
    OK(trivet_model_set_weights(built(net), built_on_another_runtime(next), &why));
    net->net = next->net;
    predict(net, inputs);
    OK(trivet_model_set_weights(net->handle, net->handle, &why));
    predict(net, inputs);
}

CASE(a_fused_model_takes_new_weights, small) {
    model *net = reference_model();
    predict_before_and_after(net, reference_model());
}

CASE(every_kind_of_step_takes_new_numbers, large) {
    model *net = every_kind_of_step(333);
    predict_before_and_after(net, every_kind_of_step(333));
}

CASE(blas_gets_the_new_weights_too, large) {
    model *net = PERCEPTRON(TRIVET_ACTIVATION_NONE, 300, 300, 130);
    net->allow_blas = true;
    predict_before_and_after(net, PERCEPTRON(TRIVET_ACTIVATION_NONE, 300, 300, 130));
    predict(net, gaussians(300, 300));
}

CASE(weights_of_another_shape_are_refused, small) {
    model *net = reference_model();
    const struct {
        model *other;
        const char *cause;
    } others[] = {
        {PERCEPTRON(TRIVET_ACTIVATION_SOFTMAX, 32, 8), "has 4 steps"},
        {PERCEPTRON(TRIVET_ACTIVATION_SOFTMAX, 32, 64, 32, 15, 8), "step 2 of the two models"},
        {PERCEPTRON(TRIVET_ACTIVATION_NONE, 32, 64, 32, 16, 8), "differs in its activation"}};
    for (size_t at = 0; at < COUNT(others); at++) {
        trivet_model *other = built_on_another_runtime(others[at].other);
        REFUSED(trivet_model_set_weights(built(net), other, &why), ARGUMENT, others[at].cause);
    }
    REFUSED(trivet_model_set_weights(built(net), NULL, &why), ARGUMENT, "from is NULL");
    predict(net, gaussians(2, 32));

    model *bounded = every_kind_of_step(4);
    trivet_model *first = built_on_another_runtime(bounded);
    bounded->net.steps[5].high = 3;
    trivet_model *second = built_on_another_runtime(bounded);
    REFUSED(trivet_model_set_weights(first, second, &why), ARGUMENT, "step 5");
}
