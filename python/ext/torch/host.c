#include <Python.h> /* must come first */

#include "host.h"

#include <opmark/team.h>

host_facts host;

static bool is_defined(const torch_tensor *tensor) {
    bool defined = false;
    torch.is_defined(tensor, &defined);
    return defined;
}

bool host_is_absent(const aten_value *value) {
    return value->kind == NONE || (value->kind == TENSOR && !is_defined(value->tensor));
}

/* A tensor keeps its Python object alive, if it has one. */
static bool is_ordinary(const torch_tensor *tensor) {
    PyObject *object = (PyObject *)tensor->impl[layout.object_word]; // NOLINT(*-int-to-ptr)
    return !(tensor->impl[layout.keys_word] & ~layout.plain_keys) && is_defined(tensor) &&
           (!object || Py_TYPE(object) == host.tensor_type ||
            Py_TYPE(object) == host.parameter_type);
}

bool host_is_contiguous(const aten_value *value) {
    bool contiguous = false;
    if (value->kind == TENSOR && is_ordinary(value->tensor))
        torch.is_contiguous(value->tensor, &contiguous);
    return contiguous;
}

/* Most calls that are declined end at the dtype, so that comes first. */
bool host_view(const aten_value *value, unsigned dtypes, om_tensor *tensor, bool writable) {
    const torch_tensor *source = value->tensor;
    int64_t rank, *shape, *strides;
    int32_t dtype;
    if (value->kind != TENSOR || !is_ordinary(source) || torch.get_dtype(source, &dtype))
        return false;
    tensor->dtype = host_dtype(dtype);
    if (!(dtypes >> tensor->dtype & 1) || torch.get_dim(source, &rank) || rank > OM_MAX_RANK ||
        torch.get_sizes(source, &shape) || torch.get_strides(source, &strides))
        return false;
    tensor->device = (om_device){OM_DEVICE_CPU, 0};
    tensor->rank = (int)rank;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] == 0)
            return false;
        tensor->shape[axis] = shape[axis];
        tensor->strides[axis] = strides[axis];
    }
    /* Asking for writable memory ends a tensor's sharing of it with a lazy copy. */
    return !(writable ? torch.get_mutable_data_ptr : torch.get_const_data_ptr)(source,
                                                                               &tensor->data) &&
           tensor->data;
}

torch_tensor *host_allocate(om_tensor *tensor) {
    torch_tensor *fresh;
    if (torch.empty_strided(tensor->rank, tensor->shape, tensor->strides,
                            torch.dtypes[tensor->dtype], torch.cpu, 0, &fresh) != 0)
        return NULL;
    torch.get_mutable_data_ptr(fresh, &tensor->data);
    return fresh;
}

om_dtype host_dtype(int64_t number) {
    return number >= 0 && number < MAX_DTYPE_NUMBER ? torch.our_dtypes[number] : OM_DTYPE_COUNT;
}

/* PyTorch has only one level of forward-mode derivatives. */
static bool needs_derivative(const torch_tensor *tensor) {
    return (torch.requires_grad(tensor->impl) && torch.grad_mode_is_enabled()) ||
           is_defined(torch.forward_grad(tensor->impl, 0, tensor));
}

bool host_needs_derivative(const aten_value *args, int count) {
    for (int k = 0; k < count; k++)
        if (args[k].kind == TENSOR && needs_derivative(args[k].tensor))
            return true;
    return false;
}

bool host_is_unobserved(uint64_t keys, const aten_value *args, int count) {
    return !(keys & ~layout.plain_keys) && !host_needs_derivative(args, count);
}

/* torch.set_float32_matmul_precision lets float32 products use the instructions for bfloat16. */
static bool may_reduce_precision(void) {
    enum { MKLDNN = 2, MATMUL = 3, TF32 = 2, BF16 = 3 }; /* from ATen/Context.h */
    const int precision = torch.float32_precision(torch.global_context(), MKLDNN, MATMUL);
    return precision == TF32 || precision == BF16;
}

bool host_multiplies_faster(om_dtype dtype) {
    return host.faster_products >> dtype & 1 ||
           (dtype == OM_FLOAT32 && host.faster_products >> OM_BFLOAT16 & 1 &&
            may_reduce_precision());
}

int host_threads(void) {
    uint32_t threads = 1;
    torch.get_num_threads(&threads);
    return threads < OM_MAX_THREADS ? (int)threads : OM_MAX_THREADS;
}

typedef struct team_call {
    om_team_work *work;
    void *job;
} team_call;

static void run_members(int64_t begin, int64_t end, void *context) {
    const team_call *call = context;
    for (int64_t member = begin; member < end; member++)
        call->work(call->job, (int)member);
}

static void run_team(void *context, int members, om_team_work *work, void *job) {
    (void)context;
    team_call call = {work, job};
    if (torch.parallel_for(0, members, 1, run_members, &call) != 0)
        run_members(0, members, &call); /* does the tasks that nobody has started */
}

void host_lend_threads(int threads) {
    om_set_team(&(om_team){.threads = threads, .run = run_team});
}
