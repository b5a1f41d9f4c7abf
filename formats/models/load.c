/* trivet_model_load: detects a model file's format, and calls that format's reader. */
#include <trivet/files.h>

#include "formats/io/support.h"
#include "formats/models/loaders.h"
#include "formats/saved/saved.h"

#include <math.h>

static bool describes_layers(const trivet_model_load_options *options) {
    trivet_model_load_options usual;
    trivet_model_load_options_init(&usual, sizeof usual);
    return options->activations.count || options->layers.count || options->epsilon != usual.epsilon;
}

static trivet_status load_saved(trivet_runtime *runtime, trivet_source *source,
                                const trivet_safetensors *file,
                                const trivet_model_load_options *options, trivet_model **out_model,
                                trivet_error *error) {
    if (describes_layers(options))
        return REFUSE(error, ARGUMENT,
                      "was saved by Trivet, and has its own activations, layers and epsilon");
    trivet_snapshot *snapshot = NULL;
    trivet_status status = trivet_saved_read(source, file, TRIVET_VECTORS_KEPT, &snapshot, error);
    if (status == TRIVET_OK)
        status = trivet_model_restore(runtime, snapshot, options->model, out_model, error);
    trivet_snapshot_destroy(snapshot);
    return status;
}

static trivet_status load_safetensors(trivet_runtime *runtime, trivet_source *source,
                                      const trivet_model_load_options *options,
                                      trivet_model **out_model, trivet_error *error) {
    if (options->output_name)
        return REFUSE(error, ARGUMENT,
                      "is in safetensors, and only ONNX models name their outputs");
    trivet_safetensors file;
    trivet_status status = trivet_safetensors_read_header(source, &file, error);
    if (status == TRIVET_OK)
        status = trivet_is_saved(&file)
                     ? load_saved(runtime, source, &file, options, out_model, error)
                     : trivet_state_dict_load(runtime, source, &file, options, out_model, error);
    trivet_safetensors_free(&file);
    return status;
}

static trivet_status load_onnx(trivet_runtime *runtime, const char *path, trivet_source *source,
                               const trivet_model_load_options *options, trivet_model **out_model,
                               trivet_error *error) {
    if (describes_layers(options))
        return REFUSE(error, ARGUMENT,
                      "is an ONNX model, which has its own activations, layers and epsilon");
    return trivet_onnx_load(runtime, path, source, options, out_model, error);
}

static trivet_status load_by_content(trivet_runtime *runtime, const char *path,
                                     trivet_source *source,
                                     const trivet_model_load_options *options,
                                     trivet_model **out_model, trivet_error *error) {
    if (trivet_is_safetensors(source->start, source->start_count))
        return load_safetensors(runtime, source, options, out_model, error);
    if (trivet_is_onnx(source->start, source->start_count))
        return load_onnx(runtime, path, source, options, out_model, error);
    return REFUSE(error, FORMAT, "is %s, not a model in ONNX or safetensors",
                  trivet_file_describe(source->start, source->start_count));
}

trivet_status trivet_model_load(trivet_runtime *runtime, const char *path,
                                const trivet_model_load_options *options, trivet_model **out_model,
                                trivet_error *error) {
    if (out_model) *out_model = NULL;
    if (!runtime || !path || !out_model)
        return REFUSE(error, ARGUMENT, "runtime, path or out_model is NULL");
    trivet_model_load_options known;
    trivet_model_load_options_init(&known, sizeof known);
    trivet_source source = {0};
    trivet_status status = trivet_options_take(&known, options, error);
    if (status == TRIVET_OK && !(isfinite(known.epsilon) && known.epsilon >= 0))
        status = REFUSE(error, ARGUMENT, "epsilon must be finite and not negative");
    if (status == TRIVET_OK) status = trivet_source_open(&source, path, -1, error);
    if (status == TRIVET_OK)
        status = load_by_content(runtime, path, &source, &known, out_model, error);
    trivet_source_close(&source);
    return trivet_prefix_path(path, status, error);
}
