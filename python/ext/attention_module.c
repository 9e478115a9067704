#include "pair.h"

#include <opmark/attention.h>
#include <string.h>

enum { QUERY, KEY, VALUE, MASK, DROPOUT, CAUSAL, SCALE, GROUPED, WANTS_LOGS, OUT, PARAMETERS };
enum { INPUTS = MASK + 1 };

static const py_signature signature = {"scaled_dot_product_attention",
                                       MASK,
                                       SCALE,
                                       {"query", "key", "value", "attn_mask", "dropout_p",
                                        "is_causal", "scale", "enable_gqa", "return_logsumexp",
                                        "out"}};

static bool is_given(PyObject *object) {
    return object && object != Py_None;
}

static bool parse_options(PyObject *const *given, om_attention_options *options) {
    double dropout = 0;
    options->has_scale = is_given(given[SCALE]);
    if (!py_parse_double(given[DROPOUT], "dropout_p", &dropout) ||
        !py_parse_flag(given[CAUSAL], "is_causal", &options->causal) ||
        !py_parse_double(given[SCALE], "scale", &options->scale))
        return false;
    if (dropout != 0)
        PyErr_Format(PyExc_ValueError, "dropout_p is %R, but only 0 is supported", given[DROPOUT]);
    return dropout == 0;
}

static bool view_inputs(py_view *inputs, PyObject *const *given) {
    for (int k = 0; k < INPUTS && (k != MASK || is_given(given[k])); k++) {
        if (!py_view_input(&inputs[k], given[k], signature.names[k]))
            return false;
        if (k != MASK && inputs[k].tensor.rank < 2) {
            PyErr_Format(PyExc_ValueError, "%s has rank %d; it must have at least 2",
                         signature.names[k], inputs[k].tensor.rank);
            return false;
        }
    }
    return true;
}

/* As in PyTorch, heads are grouped only on request. A single key head broadcasts. */
static bool check_heads(const om_tensor *query, const om_tensor *key, PyObject *enable_gqa) {
    bool grouped = false;
    if (!py_parse_flag(enable_gqa, "enable_gqa", &grouped))
        return false;
    if (grouped || query->rank < 3 || key->rank < 3)
        return true;
    const long long heads = query->shape[query->rank - 3], key_heads = key->shape[key->rank - 3];
    /* The library explains what is wrong with heads that cannot be grouped at all. */
    if (key_heads == heads || key_heads <= 1 || heads % key_heads != 0)
        return true;
    PyErr_Format(PyExc_ValueError,
                 "query has %lld heads and key has %lld; pass enable_gqa=True to share key heads",
                 heads, key_heads);
    return false;
}

static bool attend(const om_tensor *out, const om_tensor *logsumexp, const py_view *inputs,
                   const om_attention_options *options) {
    const om_tensor *query = &inputs[QUERY].tensor, *key = &inputs[KEY].tensor;
    /* The kernels do about eight multiplications in the time that others take for an element. */
    const double work = ((double)om_tensor_elements(query) + (double)om_tensor_elements(out)) *
                        ((double)key->shape[key->rank - 2] / 8 + 1);
    PyThreadState *thread = py_begin_call(work < INT32_MAX ? (int64_t)work : INT32_MAX);
    return py_end_call(thread, om_scaled_dot_product_attention(
                                   out, logsumexp, query, key, &inputs[VALUE].tensor,
                                   inputs[MASK].owner ? &inputs[MASK].tensor : NULL, options));
}

static PyObject *attention(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    (void)module;
    PyObject *given[PARAMETERS];
    om_attention_options options = {0};
    bool wants_logs = false;
    if (!py_parse_call(&signature, args, count, keywords, given) ||
        !parse_options(given, &options) ||
        !py_parse_flag(given[WANTS_LOGS], "return_logsumexp", &wants_logs))
        return NULL;
    PyObject *outs[2] = {given[OUT]}, *result = NULL, *logs = NULL;
    if (wants_logs && !py_parse_out_pair(given[OUT], "output, logsumexp", outs))
        return NULL;

    py_view inputs[INPUTS], out, logsumexp;
    for (int k = 0; k < INPUTS; k++)
        inputs[k].owner = NULL;
    out.owner = logsumexp.owner = NULL;
    const om_tensor *query = &inputs[QUERY].tensor, *value = &inputs[VALUE].tensor;
    const om_device cpu = {OM_DEVICE_CPU, 0};
    if (view_inputs(inputs, given) && check_heads(query, &inputs[KEY].tensor, given[GROUPED])) {
        int64_t shape[OM_MAX_RANK];
        memcpy(shape, query->shape, (size_t)query->rank * sizeof *shape);
        shape[query->rank - 1] = value->shape[value->rank - 1];
        result = py_view_output(&out, outs[0], cpu, query->dtype, query->rank, shape);
    }
    if (result && wants_logs)
        logs = py_view_output(&logsumexp, outs[1], cpu, OM_FLOAT32, query->rank - 1, query->shape);
    const bool ok = result && (logs || !wants_logs) &&
                    attend(&out.tensor, logs ? &logsumexp.tensor : NULL, inputs, &options);
    for (int k = 0; k < INPUTS; k++)
        py_view_release(&inputs[k]);
    py_view_release(&out);
    py_view_release(&logsumexp);
    return py_one_or_pair(ok, result, logs);
}

static PyMethodDef methods[] = {
    PY_FASTCALL(
        "scaled_dot_product_attention", attention,
        "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, "
        "is_causal=False, *, scale=None, enable_gqa=False, return_logsumexp=False, out=None)\n"
        "--\n\n"
        "softmax(scale * query @ key.mT + attn_mask) @ value, without storing the scores.\n\n"
        "The shapes are (..., H, L, E), (..., G, S, E) and (..., G, S, F), and the result's is\n"
        "(..., H, L, F). The dtype is float32, bfloat16 or float16. A bool mask is True where a\n"
        "key takes part. `scale` defaults to 1 / sqrt(E), and `dropout_p` must be 0.\n"
        "With `return_logsumexp`, the result and `out` are pairs (output, logsumexp)."),
    {0},
};

PyMODINIT_FUNC PyInit__attention(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._attention",
                                     .m_size = -1, .m_methods = methods};
    return py_create_module(&definition);
}
