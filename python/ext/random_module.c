#include "binding.h"

#include <opmark/random.h>
#include <string.h>
#include <structmember.h>
#include <unistd.h>

typedef struct generator {
    PyObject_HEAD
    om_rng rng;
} generator;

static bool given(PyObject *object) {
    return object && object != Py_None;
}

/* Takes the next position while the GIL is held, so that no two calls share one. */
static om_rng reserve(PyObject *self) {
    om_rng *rng = &((generator *)self)->rng;
    return (om_rng){rng->seed, rng->stream, rng->position++};
}

/* A call that failed gives its position back, unless another call has taken the next one. */
static bool settle(PyObject *self, om_rng used, bool ok) {
    om_rng *rng = &((generator *)self)->rng;
    if (!ok && rng->position == used.position + 1)
        rng->position--;
    return ok;
}

typedef struct shape {
    int rank;
    int64_t lengths[OM_MAX_RANK];
} shape;

/* Views `out`, which must agree with whichever of `expected` and `dtype_object` is given. */
static PyObject *view_result(py_view *view, PyObject *out, om_device device, PyObject *dtype_object,
                             om_dtype dtype, const shape *expected, bool shape_is_given) {
    if (!py_parse_dtype(dtype_object, &dtype))
        return NULL;
    PyObject *result = py_view_output(view, out, device, dtype, expected->rank, expected->lengths);
    if (!result || !given(out))
        return result;
    const om_tensor *tensor = &view->tensor;
    if (given(dtype_object) && tensor->dtype != dtype)
        PyErr_Format(PyExc_TypeError, "out is %s, but dtype is %s", om_dtype_name(tensor->dtype),
                     om_dtype_name(dtype));
    else if (shape_is_given && (tensor->rank != expected->rank ||
                                memcmp(tensor->shape, expected->lengths,
                                       sizeof(int64_t) * (size_t)tensor->rank) != 0))
        PyErr_SetString(PyExc_ValueError, "out does not have the shape that size asks for");
    else
        return result;
    Py_DECREF(result);
    return NULL;
}

typedef struct parameter {
    py_view view;
    om_param real;
    om_int_param integer;
    bool inclusive; /* the integer was 2^64, which fits no dtype, so `integer` holds 2^64 - 1 */
} parameter;

/* For an integer that fits neither int64 nor uint64. Only a `high` of 2^64 is valid. */
static bool parse_huge_bound(parameter *result, PyObject *object, const char *name) {
    static const uint64_t largest = UINT64_MAX;
    PyErr_Clear();
    const bool is_high = strcmp(name, "high") == 0;
    PyObject *end = is_high ? PyLong_FromString("0x10000000000000000", NULL, 0) : NULL;
    result->inclusive = end && PyObject_RichCompareBool(object, end, Py_EQ) == 1;
    Py_XDECREF(end);
    if (!result->inclusive) {
        PyErr_Format(PyExc_ValueError, "%s is %S; it must be from -2^63 to 2^64%s", name, object,
                     is_high ? "" : " - 1");
        return false;
    }
    result->integer.tensor = &result->view.tensor;
    return py_check(
        om_tensor_init(&result->view.tensor, (void *)&largest, OM_UINT64, 0, NULL, NULL));
}

static bool parse_parameter(parameter *result, PyObject *object, const char *name, bool integer) {
    if (!object)
        return true;
    if (integer && PyLong_Check(object)) {
        int overflow;
        result->integer.value = PyLong_AsLongLongAndOverflow(object, &overflow);
        if (!overflow)
            return true;
        if (PyLong_AsUnsignedLongLong(object) == (unsigned long long)-1 && PyErr_Occurred())
            return parse_huge_bound(result, object, name);
    } else if (!integer && (PyFloat_Check(object) || PyLong_Check(object))) {
        return py_parse_double(object, name, &result->real.value);
    }
    result->real.tensor = result->integer.tensor = &result->view.tensor;
    return py_view_input(&result->view, object, name);
}

/* Widens `joint` to cover the tensor. If their lengths do not agree, the library reports it
 * later. */
static void broadcast_into(shape *joint, const om_tensor *tensor) {
    const int extra = tensor->rank - joint->rank;
    if (extra > 0) {
        memmove(joint->lengths + extra, joint->lengths, sizeof(int64_t) * (size_t)joint->rank);
        memcpy(joint->lengths, tensor->shape, sizeof(int64_t) * (size_t)extra);
        joint->rank = tensor->rank;
    }
    int64_t *lengths = joint->lengths + joint->rank - tensor->rank;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (lengths[axis] == 1)
            lengths[axis] = tensor->shape[axis];
}

/* One of Generator's methods. It takes its parameters, and then size, dtype and out. Exactly one
 * of the four functions is set. */
typedef struct sampler {
    py_signature signature;
    om_dtype dtype;
    double defaults[2];
    om_distribution distribution; /* if its parameters are real */
    om_status (*of_none)(om_rng *, const om_tensor *);
    om_status (*of_one)(om_rng *, om_param, const om_tensor *);
    om_status (*of_two)(om_rng *, om_param, om_param, const om_tensor *);
    om_status (*of_integers)(om_rng *, om_int_param, om_int_param, const om_tensor *);
} sampler;

/* A dtype that the caller did not choose must hold the whole distribution. */
static om_status run_sampler(om_rng *rng, const sampler *method, const parameter *p,
                             const om_tensor *out, bool by_default) {
    if (method->of_none)
        return method->of_none(rng, out);
    if (p[1].inclusive)
        return om_random_randint_inclusive(rng, p[0].integer, p[1].integer, out);
    if (method->of_integers)
        return method->of_integers(rng, p[0].integer, p[1].integer, out);
    if (by_default)
        return om_random_strict(rng, method->distribution, p[0].real, p[1].real, out);
    return method->of_one ? method->of_one(rng, p[0].real, out)
                          : method->of_two(rng, p[0].real, p[1].real, out);
}

static bool draw(PyObject *self, const sampler *method, const parameter *p, const om_tensor *out,
                 bool by_default) {
    om_rng rng = reserve(self);
    PyThreadState *thread = py_begin_call(om_tensor_elements(out));
    const om_status status = run_sampler(&rng, method, p, out, by_default);
    const bool ok = py_end_call(thread, status);
    /* The library's message names the dtype exactly when the dtype is the cause. */
    if (status == OM_ERROR_ARGUMENT && by_default &&
        strstr(om_last_error(), om_dtype_name(out->dtype)))
        PyErr_Format(PyExc_ValueError,
                     "%s. That is the default; choose another with dtype=", om_last_error());
    return settle(self, rng, ok);
}

static PyObject *sample(const sampler *method, PyObject *self, PyObject *const *args,
                        Py_ssize_t count, PyObject *keywords) {
    PyObject *values[5];
    if (!py_parse_call(&method->signature, args, count, keywords, values))
        return NULL;
    if (method->of_integers && !given(values[1]))
        values[1] = values[0], values[0] = NULL; /* randint(n) counts from 0 */
    const int arity = method->of_none ? 0 : method->of_one ? 1 : 2;
    PyObject *size = values[arity], *dtype = values[arity + 1], *out = values[arity + 2];

    parameter parameters[2];
    om_device device = {OM_DEVICE_CPU, 0};
    shape result_shape;
    result_shape.rank = 0;
    bool ok = py_parse_ints(size, "size", result_shape.lengths, &result_shape.rank);
    for (int k = 0; k < 2; k++) {
        parameter *p = &parameters[k];
        p->view.owner = NULL;
        p->real = (om_param){NULL, method->defaults[k]};
        p->integer = (om_int_param){NULL, 0};
        p->inclusive = false;
        if (ok && k < arity)
            ok = parse_parameter(p, values[k], method->signature.names[k], method->of_integers);
        if (ok && p->real.tensor)
            device = p->real.tensor->device;
        if (ok && p->real.tensor && !given(size))
            broadcast_into(&result_shape, p->real.tensor);
    }
    py_view view;
    view.owner = NULL;
    PyObject *result =
        ok ? view_result(&view, out, device, dtype, method->dtype, &result_shape, given(size))
           : NULL;
    if (result && !draw(self, method, parameters, &view.tensor, !given(dtype) && !given(out)))
        Py_CLEAR(result);
    py_view_release(&view);
    py_view_release(&parameters[0].view);
    py_view_release(&parameters[1].view);
    return result;
}

#define SAMPLER(name, ...)                                                         \
    static PyObject *name(PyObject *self, PyObject *const *args, Py_ssize_t count, \
                          PyObject *keywords) {                                    \
        static const sampler method = {__VA_ARGS__};                               \
        return sample(&method, self, args, count, keywords);                       \
    }
#define REST "size", "dtype", "out"

SAMPLER(bits, {"bits", 0, 2, {REST}}, OM_UINT32, .of_none = om_random_bits)
SAMPLER(randint, {"randint", 1, 4, {"low", "high", REST}}, OM_INT64,
        .of_integers = om_random_randint)
SAMPLER(uniform, {"uniform", 0, 4, {"low", "high", REST}}, OM_FLOAT32, {0, 1},
        .distribution = OM_RANDOM_UNIFORM, .of_two = om_random_uniform)
SAMPLER(normal, {"normal", 0, 4, {"loc", "scale", REST}}, OM_FLOAT32, {0, 1},
        .distribution = OM_RANDOM_NORMAL, .of_two = om_random_normal)
SAMPLER(exponential, {"exponential", 0, 3, {"scale", REST}}, OM_FLOAT32, {1},
        .distribution = OM_RANDOM_EXPONENTIAL, .of_one = om_random_exponential)
SAMPLER(gamma_draws, {"gamma", 1, 4, {"shape", "scale", REST}}, OM_FLOAT32, {1, 1},
        .distribution = OM_RANDOM_GAMMA, .of_two = om_random_gamma)
SAMPLER(poisson, {"poisson", 0, 3, {"lam", REST}}, OM_FLOAT32, {1},
        .distribution = OM_RANDOM_POISSON, .of_one = om_random_poisson)
SAMPLER(negative_binomial, {"negative_binomial", 2, 4, {"k", "p", REST}}, OM_FLOAT32,
        .distribution = OM_RANDOM_NEGATIVE_BINOMIAL, .of_two = om_random_negative_binomial)
SAMPLER(generalized, {"generalized_negative_binomial", 2, 4, {"mu", "alpha", REST}}, OM_FLOAT32,
        .distribution = OM_RANDOM_GENERALIZED_NEGATIVE_BINOMIAL,
        .of_two = om_random_generalized_negative_binomial)

/* The rows of `probs`, followed by `size`. */
static bool shape_of_draws(const om_tensor *probs, PyObject *size, shape *result) {
    shape draws;
    draws.rank = 0;
    if (!py_parse_ints(size, "size", draws.lengths, &draws.rank))
        return false;
    const int leading = probs->rank > 0 ? probs->rank - 1 : 0;
    result->rank = leading + draws.rank;
    if (result->rank > OM_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "the result would have rank %d; the limit is %d",
                     result->rank, OM_MAX_RANK);
        return false;
    }
    memcpy(result->lengths, probs->shape, sizeof(int64_t) * (size_t)leading);
    memcpy(result->lengths + leading, draws.lengths, sizeof(int64_t) * (size_t)draws.rank);
    return true;
}

/* The dtype of logarithms and gradients. */
static om_dtype float_like(const om_tensor *probs) {
    return probs->dtype >= OM_FLOAT16 && probs->dtype <= OM_FLOAT64 ? probs->dtype : OM_FLOAT64;
}

static PyObject *categorical(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    static const py_signature signature = {
        "categorical", 1, 3, {"probs", REST, "log_prob", "log_prob_out"}};
    enum { PROBS, SIZE, DTYPE, OUT, LOG_PROB, LOG_PROB_OUT, COUNT };
    PyObject *values[COUNT], *draws = NULL, *logs = NULL, *result = NULL;
    py_view probs, out, log_out;
    probs.owner = out.owner = log_out.owner = NULL;
    shape result_shape;
    bool wants_logs = false;
    if (py_parse_call(&signature, args, count, keywords, values) &&
        py_parse_flag(values[LOG_PROB], "log_prob", &wants_logs) &&
        py_view_input(&probs, values[PROBS], "probs") &&
        shape_of_draws(&probs.tensor, values[SIZE], &result_shape))
        draws = view_result(&out, values[OUT], probs.tensor.device, values[DTYPE], OM_INT64,
                            &result_shape, given(values[SIZE]));
    if (draws && wants_logs)
        logs = py_view_output(&log_out, values[LOG_PROB_OUT], probs.tensor.device,
                              float_like(&probs.tensor), out.tensor.rank, out.tensor.shape);
    else if (draws && given(values[LOG_PROB_OUT]))
        PyErr_SetString(PyExc_ValueError, "log_prob_out needs log_prob=True");
    if (draws && !PyErr_Occurred()) {
        om_rng rng = reserve(self);
        PyThreadState *thread =
            py_begin_call(om_tensor_elements(&out.tensor) + om_tensor_elements(&probs.tensor));
        const om_status status =
            om_random_categorical(&rng, &probs.tensor, &out.tensor, logs ? &log_out.tensor : NULL);
        if (settle(self, rng, py_end_call(thread, status)))
            result = logs ? PyTuple_Pack(2, draws, logs) : Py_NewRef(draws);
    }
    Py_XDECREF(draws);
    Py_XDECREF(logs);
    py_view_release(&probs);
    py_view_release(&out);
    py_view_release(&log_out);
    return result;
}

static PyObject *categorical_backward(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                      PyObject *keywords) {
    (void)module;
    static const py_signature signature = {
        "categorical_backward", 3, 3, {"grad", "probs", "draws", "out"}};
    PyObject *values[4], *result = NULL;
    py_view views[4];
    bool ok = py_parse_call(&signature, args, count, keywords, values);
    for (int k = 0; k < 4; k++) {
        views[k].owner = NULL;
        ok = ok && (k == 3 || py_view_input(&views[k], values[k], signature.names[k]));
    }
    const om_tensor *grad = &views[0].tensor, *probs = &views[1].tensor;
    if (ok)
        result = py_view_output(&views[3], values[3], probs->device, float_like(probs), probs->rank,
                                probs->shape);
    if (result) {
        PyThreadState *thread = py_begin_call(om_tensor_elements(grad) + om_tensor_elements(probs));
        if (!py_end_call(thread, om_random_categorical_backward(grad, probs, &views[2].tensor,
                                                                &views[3].tensor))) {
            py_view_note_write(&views[3]); /* a bad draw is found midway */
            Py_CLEAR(result);
        }
    }
    for (int k = 0; k < 4; k++)
        py_view_release(&views[k]);
    return result;
}

static bool parse_uint64(PyObject *object, const char *name, uint64_t *value) {
    PyObject *index = PyNumber_Index(object);
    const uint64_t parsed = index ? PyLong_AsUnsignedLongLong(index) : 0;
    if (PyErr_Occurred())
        PyErr_Format(index ? PyExc_ValueError : PyExc_TypeError,
                     "%s must be an integer from 0 to 2^64 - 1, not %R", name, object);
    else
        *value = parsed;
    Py_XDECREF(index);
    return !PyErr_Occurred();
}

static PyObject *generator_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"seed", "stream", "position", NULL};
    PyObject *seed = NULL, *stream = NULL, *position = NULL;
    om_rng rng = {0};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OOO:Generator", names, &seed, &stream,
                                     &position) ||
        (given(seed) && !parse_uint64(seed, "seed", &rng.seed)) ||
        (stream && !parse_uint64(stream, "stream", &rng.stream)) ||
        (position && !parse_uint64(position, "position", &rng.position)))
        return NULL;
    if (!given(seed) && getentropy(&rng.seed, sizeof rng.seed) != 0)
        return PyErr_SetFromErrno(PyExc_OSError);
    generator *self = (generator *)PyType_GenericAlloc(type, 0);
    if (self)
        self->rng = rng;
    return (PyObject *)self;
}

static PyObject *generator_repr(PyObject *self) {
    const om_rng *rng = &((generator *)self)->rng;
    return PyUnicode_FromFormat("Generator(seed=%llu, stream=%llu, position=%llu)",
                                (unsigned long long)rng->seed, (unsigned long long)rng->stream,
                                (unsigned long long)rng->position);
}

static PyObject *generator_reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    const om_rng *rng = &((generator *)self)->rng;
    return Py_BuildValue("O(KKK)", Py_TYPE(self), (unsigned long long)rng->seed,
                         (unsigned long long)rng->stream, (unsigned long long)rng->position);
}

#define METHOD(name, function, parameters, doc) \
    PY_FASTCALL(name, function,                 \
                name "($self, " parameters "size=None, dtype=None, *, out=None)\n--\n\n" doc)

static PyMethodDef generator_methods[] = {
    METHOD("bits", bits, "", "The raw stream, in any integer dtype; uint32 by default."),
    METHOD("randint", randint, "low, high=None, ",
           "Equally likely integers from low to high - 1, or from 0 to low - 1; int64 by default."),
    METHOD("uniform", uniform, "low=0.0, high=1.0, ", "Uniform draws, with low <= x < high."),
    METHOD("normal", normal, "loc=0.0, scale=1.0, ",
           "Normal draws; scale is the standard deviation."),
    METHOD("exponential", exponential, "scale=1.0, ", "Exponential draws; scale is the mean."),
    METHOD("gamma", gamma_draws, "shape, scale=1.0, ", "Gamma draws, of mean shape * scale."),
    METHOD("poisson", poisson, "lam=1.0, ", "Poisson counts, in any float or integer dtype."),
    METHOD("negative_binomial", negative_binomial, "k, p, ",
           "Failures before success number k, where a trial succeeds with probability p."),
    METHOD("generalized_negative_binomial", generalized, "mu, alpha, ",
           "Counts of mean mu and variance mu + alpha * mu**2."),
    PY_FASTCALL(
        "categorical", categorical,
        "categorical($self, probs, size=None, dtype=None, *, out=None, log_prob=False, "
        "log_prob_out=None)\n--\n\n"
        "Classes in proportion to the weights on the last axis: size draws for each row.\n\n"
        "With log_prob, each row must sum to 1, and the logarithms of the drawn weights follow."),
    {"__reduce__", generator_reduce, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef generator_members[] = {
    {"seed", T_ULONGLONG, offsetof(generator, rng.seed), READONLY, "The seed, given or drawn."},
    {"stream", T_ULONGLONG, offsetof(generator, rng.stream), READONLY, "The stream id."},
    {"position", T_ULONGLONG, offsetof(generator, rng.position), READONLY, "Calls made so far."},
    {0},
};

static PyType_Slot generator_slots[] = {
    {Py_tp_doc,
     "Generator(seed=None, stream=0, position=0)\n--\n\n"
     "A Philox4x32-10 stream, which threads may share. Without a seed, the system gives "
     "one.\n\nParameters may be arrays, and broadcast as in NumPy. Samplers give float32 "
     "unless they say otherwise, and ask for a dtype where that cannot hold the distribution."},
    {Py_tp_new, generator_new},
    {Py_tp_repr, generator_repr},
    {Py_tp_methods, generator_methods},
    {Py_tp_members, generator_members},
    {0},
};

static PyMethodDef methods[] = {
    PY_FASTCALL("categorical_backward", categorical_backward,
                "categorical_backward(grad, probs, draws, *, out=None)\n--\n\n"
                "The gradient for probs, given that of the draws' log-probabilities."),
    {0},
};

PyMODINIT_FUNC PyInit__random(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "opmark._random",
                                     .m_size = -1, .m_methods = methods};
    static PyType_Spec spec = {"opmark.random.Generator", sizeof(generator), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, generator_slots};
    PyObject *module = py_create_module(&definition);
    PyObject *type = module ? PyType_FromSpec(&spec) : NULL;
    if (!type || PyModule_AddObjectRef(module, "Generator", type) < 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
