/* Indexes a graph's tensors by name, and finds the nodes that one output needs. */
#ifndef TRIVET_FORMATS_ONNX_GRAPH_H
#define TRIVET_FORMATS_ONNX_GRAPH_H

#include "formats/onnx/value.h"

/* A named tensor. Exactly one of `input`, `weights` and `node` is set, and gives its source. */
typedef struct onnx_name {
    const TrivetOnnx__Port *input;
    const TrivetOnnx__Tensor *weights;
    const onnx_node *node;
    size_t node_index;
    const char *text;
    onnx_value value; /* set once it is evaluated */
} onnx_name;

typedef struct onnx_graph {
    const TrivetOnnx__Graph *file;
    onnx_name *names; /* sorted */
    size_t name_count;
    struct onnx_visit *visits; /* for each node */
    size_t *order;             /* indexes of the `needed` nodes, from trivet_onnx_choose */
    size_t needed;
} onnx_graph;

bool trivet_onnx_index(onnx_import *import, const TrivetOnnx__Graph *file, onnx_graph *out_graph);

/* NULL if nothing has the name. */
onnx_name *trivet_onnx_find(const onnx_graph *graph, const char *text);

/* Returns the tensor to compute: `named` or, for NULL, the only output that is computed from the
 * input. Lists the nodes that it needs in `order`, each after its inputs. Fails if
 * they need several of the graph's inputs. */
onnx_name *trivet_onnx_choose(onnx_import *import, onnx_graph *graph, const char *named,
                              bool skips_labels);

#endif
