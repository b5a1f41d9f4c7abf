/* Feed-forward models: one forward pass, or a batch of them. */
#ifndef TRIVET_MODEL_H
#define TRIVET_MODEL_H

#include <trivet/matrix.h>
#include <trivet/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_MAX_STEPS 1024
#define TRIVET_MAX_WIDTH 65536 /* of the input, and of each step's output */

typedef struct trivet_model trivet_model;

typedef enum trivet_activation {
    TRIVET_ACTIVATION_NONE = 0,
    TRIVET_ACTIVATION_RELU = 1,
    TRIVET_ACTIVATION_LEAKY_RELU = 2,
    TRIVET_ACTIVATION_ELU = 3,
    TRIVET_ACTIVATION_GELU = 4,      /* by erf */
    TRIVET_ACTIVATION_GELU_TANH = 5, /* the tanh approximation */
    TRIVET_ACTIVATION_SILU = 6,
    TRIVET_ACTIVATION_SIGMOID = 7,
    TRIVET_ACTIVATION_TANH = 8,
    TRIVET_ACTIVATION_SOFTMAX = 9,
    TRIVET_ACTIVATION_LOG_SOFTMAX = 10,
    TRIVET_ACTIVATION_SOFTPLUS = 11,
    TRIVET_ACTIVATION_SELU = 12
} trivet_activation;

/* Each step maps the previous step's output x to y, and then applies its activation. */
typedef enum trivet_step_kind {
    TRIVET_STEP_DENSE = 0,       /* y = weights x + bias */
    TRIVET_STEP_ACTIVATION = 1,  /* y = x */
    TRIVET_STEP_SCALE_SHIFT = 2, /* y = x * scale + bias, element by element */
    TRIVET_STEP_NORMALISE = 3,   /* y = (x - mean) / sqrt(variance + epsilon) * scale + bias */
    TRIVET_STEP_ADD = 4,         /* y = x + the input of step `source` */
    TRIVET_STEP_SLICE = 5,       /* y = `count` values of x, from `first` */
    TRIVET_STEP_CLIP = 6,        /* y = x clamped between `low` and `high` */
    TRIVET_STEP_ZERO_NAN = 7,    /* y = x, but 0 for NaN */
    /* y = x, but `low` for minus infinity and `high` for infinity. Either may be NaN. */
    TRIVET_STEP_REPLACE_INFINITY = 8,
    TRIVET_STEP_RMS_NORMALISE = 9, /* y = x / sqrt(mean of x^2 + epsilon) * scale + bias */
    /* y = x / max(norm + epsilon, low) * scale + bias. For a norm of exactly 1, set epsilon to 0.
     */
    TRIVET_STEP_L2_NORMALISE = 10,  /* the norm is the root of the sum of squares */
    TRIVET_STEP_L1_NORMALISE = 11,  /* the sum of magnitudes */
    TRIVET_STEP_MAX_NORMALISE = 12, /* the largest magnitude */
    /* y = x * scale + bias, but y = bias where scale is 0, whatever x is. The bias may hold minus
     * infinity, for which a softmax gives 0. */
    TRIVET_STEP_MASK = 13,
    /* In these, s is the input of step `source`. */
    TRIVET_STEP_RECALL = 14,      /* y = s, which starts another branch */
    TRIVET_STEP_CONCATENATE = 15, /* y = s, followed by x */
    TRIVET_STEP_MULTIPLY = 16,    /* y = x * s, element by element */
    TRIVET_STEP_MAXIMUM = 17,     /* y = the larger of x and s; NaN if either is */
    TRIVET_STEP_MINIMUM = 18      /* y = the smaller, likewise */
} trivet_step_kind;

/* Fields that the step's kind does not use must keep their defaults. */
typedef struct trivet_step {
    size_t size;
    trivet_step_kind kind;        /* default: dense */
    trivet_activation activation; /* default: none */
    /* For leaky ReLU and ELU; for softplus, the threshold above which it gives x. NaN, the default,
     * means 0.01, 1 and 20. */
    float alpha;
    trivet_matrix weights; /* outputs x inputs, as PyTorch; swap the strides for the transpose */
    trivet_matrix scale;   /* one row, or empty for ones */
    trivet_matrix bias;    /* one row, or empty for zeros */
    float epsilon;         /* default: 1e-5 */
    float low, high;       /* default: the infinities */
    size_t source;         /* this step or an earlier one; 0 gives the model's input */
    size_t first, count;
} trivet_step;

typedef struct trivet_model_options {
    size_t size;
    /* Lets OpenBLAS and cuBLAS run wide layers, in float32. The model's results may then differ in
     * their last bits between devices and batch sizes. Default: false. */
    bool allow_blas;
} trivet_model_options;

typedef struct trivet_predict_options {
    size_t size;
    trivet_report *report; /* filled if not NULL */
} trivet_predict_options;

TRIVET_API void trivet_step_init(trivet_step *step, size_t size);
TRIVET_API void trivet_model_options_init(trivet_model_options *options, size_t size);
TRIVET_API void trivet_predict_options_init(trivet_predict_options *options, size_t size);

/* Creates a model from a copy of the steps, whose arrays must be finite, except in a mask's bias.
 * `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_create(
    trivet_runtime *runtime, size_t input_width, const trivet_step *steps, size_t step_count,
    const trivet_model_options *options, trivet_model **out_model, trivet_error *error);

/* NULL is ignored. */
TRIVET_API void trivet_model_destroy(trivet_model *model);

/* Copies weights, scales and biases from `from`, which may belong to any runtime but must otherwise
 * have the same steps. A concurrent call on `model` sees all old values or all new ones. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_set_weights(trivet_model *model,
                                                                  trivet_model *from,
                                                                  trivet_error *error);

TRIVET_API size_t trivet_model_input_width(const trivet_model *model);
TRIVET_API size_t trivet_model_output_width(const trivet_model *model);

/* Writes inputs->rows rows of the model's output width. NaN and infinity propagate as in IEEE 754,
 * and affect only their own row. `options` may be NULL. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_predict(trivet_model *model,
                                                              const trivet_matrix *inputs,
                                                              const trivet_predict_options *options,
                                                              float *out_outputs,
                                                              trivet_error *error);

/* As trivet_model_predict, for one row of the model's input width. */
TRIVET_API TRIVET_MUST_USE trivet_status trivet_model_forward(trivet_model *model,
                                                              const float *input, float *out_output,
                                                              trivet_error *error);

/* Returns a static lower-case name, such as "leaky_relu"; NULL past the last activation. */
TRIVET_API const char *trivet_activation_name(trivet_activation activation);

#ifdef __cplusplus
}
#endif

#endif
