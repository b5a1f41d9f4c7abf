/* Models on the current target. Every prediction made through here is held to float64, to the
 * oracle's bits where it has them, and to the bits that the CPU gives. */
#ifndef CONFORMANCE_MODEL_H
#define CONFORMANCE_MODEL_H

#include "tests/conformance/oracle/network.h"
#include "tests/conformance/support/answer.h"
#include "tests/conformance/support/data.h"
#include "tests/conformance/support/target.h"

typedef struct model {
    network net;
    bool allow_blas;  /* then it is held to float64 alone */
    double tolerance; /* of an output's error, over 1 plus its size */
    trivet_model *handle;
} model;

/* A model with no steps yet. It lasts until the run ends. */
model *new_model(size_t input_width);

/* Each appends a step, whose fields may be changed until the model is built. */
trivet_step *add_step(model *to, trivet_step_kind kind, trivet_activation activation);
trivet_step *add_dense(model *to, size_t width, trivet_activation activation); /* random numbers */
trivet_step *add_slice(model *to, size_t first, size_t count);

/* Dense layers of these widths, the input's first, with ReLU between them. */
#define PERCEPTRON(last_activation, ...) \
    perceptron(last_activation, (size_t[]){__VA_ARGS__}, COUNT(((size_t[]){__VA_ARGS__})))
model *perceptron(trivet_activation last, const size_t *widths, size_t count);

/* 32-64-32-16-8, with a softmax. */
model *reference_model(void);

/* Each keeps its input's width, which is at least 2. Checksums pin the first two, so the steps and
 * activations that they lack are in the third. */
model *every_activation(size_t width);
model *every_kind_of_step(size_t width);
model *branches_and_norms(size_t width);

/* A GPU runs a narrow model in one kernel. This one starts with so many steps that do nothing that
 * a GPU runs it with a kernel for each step. */
model *new_unfused_model(size_t input_width);

/* Creates the library's model, or gives the reason in `why`. */
trivet_status try_build(model *from);

/* The library's model, created at the first call. */
trivet_model *built(model *from);
trivet_model *built_on_another_runtime(const model *from); /* a new one, on the CPU */

/* Saves it, and goes on with what loads from the file. */
void reload_model(model *net);

const float *predict(model *with, trivet_matrix inputs);

#endif
