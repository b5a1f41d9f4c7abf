#include "formats/onnx/graph.h"

#include "formats/io/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct onnx_visit {
    enum { UNSEEN, OPEN, DONE } state;
    size_t next_input;
    size_t caller;
    bool computes;          /* it depends on an input, and is not just a copy of one */
    const onnx_name *input; /* an input that it depends on, or NULL */
} onnx_visit;

#define NO_CALLER SIZE_MAX

static int compare_text(const void *left, const void *right) {
    return strcmp(((const onnx_name *)left)->text, ((const onnx_name *)right)->text);
}

/* Weights come first, since old exporters list them among the inputs too. */
static int compare_names(const void *left, const void *right) {
    const int order = compare_text(left, right);
    return order ? order
                 : !((const onnx_name *)left)->weights - !((const onnx_name *)right)->weights;
}

static void list_names(onnx_graph *graph) {
    const TrivetOnnx__Graph *file = graph->file;
    onnx_name *next = graph->names;
    for (size_t at = 0; at < file->n_inputs; at++)
        *next++ = (onnx_name){.input = file->inputs[at], .text = file->inputs[at]->name};
    for (size_t at = 0; at < file->n_weights; at++)
        *next++ = (onnx_name){.weights = file->weights[at], .text = file->weights[at]->name};
    for (size_t at = 0; at < file->n_nodes; at++)
        for (size_t output = 0; output < file->nodes[at]->n_outputs; output++)
            *next++ = (onnx_name){.node = file->nodes[at],
                                  .node_index = at,
                                  .text = file->nodes[at]->outputs[output]};
}

bool trivet_onnx_index(onnx_import *import, const TrivetOnnx__Graph *file, onnx_graph *out_graph) {
    size_t count = file->n_inputs + file->n_weights;
    for (size_t at = 0; at < file->n_nodes; at++) count += file->nodes[at]->n_outputs;
    onnx_name *names = trivet_onnx_alloc(import, count, sizeof *names);
    *out_graph =
        (onnx_graph){.file = file,
                     .names = names,
                     .visits = trivet_onnx_alloc(import, file->n_nodes, sizeof(onnx_visit)),
                     .order = trivet_onnx_alloc(import, file->n_nodes, sizeof(size_t))};
    if (!names || !out_graph->visits || !out_graph->order) return false;
    list_names(out_graph);
    qsort(names, count, sizeof *names, compare_names);
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        const bool repeats = kept && compare_text(&names[kept - 1], &names[at]) == 0;
        if (repeats && !(names[kept - 1].weights && names[at].input))
            return MALFORMED(import, "two tensors are named \"%.80s\"", names[at].text);
        if (!repeats && names[at].text[0]) names[kept++] = names[at];
    }
    out_graph->name_count = kept;
    return true;
}

onnx_name *trivet_onnx_find(const onnx_graph *graph, const char *text) {
    return bsearch(&(onnx_name){.text = text}, graph->names, graph->name_count, sizeof(onnx_name),
                   compare_text);
}

static const onnx_name *input_behind(const onnx_graph *graph, const onnx_name *name) {
    if (!name || name->weights) return NULL;
    return name->node ? graph->visits[name->node_index].input : name;
}

static void note_source(const onnx_graph *graph, const onnx_name *source, size_t index) {
    const onnx_name *input = input_behind(graph, source);
    const bool copies = strcmp(graph->file->nodes[index]->op, "Identity") == 0;
    if (input) graph->visits[index].input = input;
    graph->visits[index].computes |=
        copies ? source->node && graph->visits[source->node_index].computes : input != NULL;
}

/* Appends the unvisited nodes that `root` needs, inputs first. Not all exporters sort nodes. */
static bool visit(onnx_import *import, onnx_graph *graph, const onnx_name *root) {
    if (!root->node || graph->visits[root->node_index].state == DONE) return true;
    size_t index = root->node_index;
    graph->visits[index] = (onnx_visit){.state = OPEN, .caller = NO_CALLER};
    while (index != NO_CALLER) {
        onnx_visit *at = &graph->visits[index];
        const onnx_node *node = import->node = graph->file->nodes[index];
        if (at->next_input == node->n_inputs) {
            at->state = DONE;
            graph->order[graph->needed++] = index;
            index = at->caller;
            continue;
        }
        const char *text = node->inputs[at->next_input];
        const onnx_name *source = trivet_onnx_find(graph, text);
        if (!source && text[0]) return MALFORMED(import, "nothing makes its input \"%.80s\"", text);
        onnx_visit *next = source && source->node ? &graph->visits[source->node_index] : NULL;
        if (next && next->state == OPEN) return MALFORMED(import, "it depends on its own output");
        if (next && next->state == UNSEEN) {
            *next = (onnx_visit){.state = OPEN, .caller = index};
            index = source->node_index;
            continue;
        }
        if (source) note_source(graph, source, index);
        at->next_input++;
    }
    import->node = NULL;
    return true;
}

static bool is_label(const TrivetOnnx__Port *port) {
    return port->type && port->type->tensor && !onnx_is_float(port->type->tensor->element);
}

/* Finds the one output that is computed from the input. Exporters may add others: constants such as
 * a version, or unused state that is passed through. */
static const char *only_output(onnx_import *import, onnx_graph *graph, bool skips_labels) {
    const TrivetOnnx__Graph *file = graph->file;
    if (file->n_outputs == 1) return file->outputs[0]->name;
    const char *found = NULL;
    size_t count = 0;
    char list[256] = "";
    for (size_t at = 0; at < file->n_outputs; at++) {
        const onnx_name *name = trivet_onnx_find(graph, file->outputs[at]->name);
        if (!name || !name->node || (skips_labels && is_label(file->outputs[at]))) continue;
        if (!visit(import, graph, name)) return NULL;
        /* A node with a subgraph may use the input without listing it. */
        if (!graph->visits[name->node_index].computes && strcmp(name->node->op, "If") != 0)
            continue;
        found = name->text;
        count++;
        trivet_list_append(list, sizeof list, found);
    }
    if (count == 1) return found;
    if (count)
        trivet_onnx_fail(import, TRIVET_ERROR_ARGUMENT, "has %zu outputs (%s): name the output",
                         count, list);
    else
        trivet_onnx_fail(import, TRIVET_ERROR_FORMAT, "has no output that depends on an input");
    return NULL;
}

/* `a` and `b` meet in a node, and come from different inputs. The input that the file lists first
 * is taken for the main one, since exporters list a mask or a state after the observation. */
static bool refuse_inputs(onnx_import *import, const onnx_graph *graph, const onnx_name *a,
                          const onnx_name *b) {
    TrivetOnnx__Port *const *port = graph->file->inputs;
    while (*port != input_behind(graph, a)->input && *port != input_behind(graph, b)->input) port++;
    const onnx_name *chief = *port == input_behind(graph, a)->input ? a : b;
    char shorter[160] = "";
    if (chief->node)
        (void)snprintf(shorter, sizeof shorter,
                       "; or, to stop before it and apply it yourself, name the output \"%.80s\"",
                       chief->text);
    return UNSUPPORTED(import,
                       "it needs a second input: \"%.80s\" beside \"%.80s\". A model takes one, so "
                       "export it with that as a constant, or with both joined in one row%s",
                       input_behind(graph, chief == a ? b : a)->text, (*port)->name, shorter);
}

static bool check_one_input(onnx_import *import, const onnx_graph *graph) {
    for (size_t at = 0; at < graph->needed; at++) {
        const onnx_node *node = import->node = graph->file->nodes[graph->order[at]];
        const onnx_name *first = NULL;
        for (size_t input = 0; input < node->n_inputs; input++) {
            const onnx_name *name = trivet_onnx_find(graph, node->inputs[input]);
            if (!input_behind(graph, name)) continue;
            if (!first) first = name;
            if (input_behind(graph, name) != input_behind(graph, first))
                return refuse_inputs(import, graph, first, name);
        }
    }
    import->node = NULL;
    return true;
}

onnx_name *trivet_onnx_choose(onnx_import *import, onnx_graph *graph, const char *named,
                              bool skips_labels) {
    const TrivetOnnx__Graph *file = graph->file;
    const char *text = named ? named : only_output(import, graph, skips_labels);
    if (!text) return NULL;
    onnx_name *output = trivet_onnx_find(graph, text);
    if (!output) {
        char list[256] = "";
        for (size_t at = 0; at < file->n_outputs; at++)
            trivet_list_append(list, sizeof list, file->outputs[at]->name);
        trivet_onnx_fail(import, named ? TRIVET_ERROR_ARGUMENT : TRIVET_ERROR_FORMAT,
                         "makes no tensor \"%.80s\"; its outputs are %s", text, list);
        return NULL;
    }
    memset(graph->visits, 0, file->n_nodes * sizeof *graph->visits);
    graph->needed = 0;
    return visit(import, graph, output) && check_one_input(import, graph) ? output : NULL;
}
