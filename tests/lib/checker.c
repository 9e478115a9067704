#include "checker.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/arith.h"
#include "cpu/tuning.h"

static char current_trial[96] = "no trial";

uint64_t check_bits(check_rng *rng) {
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int64_t check_between(check_rng *rng, int64_t low, int64_t high) {
    return low + (int64_t)(check_bits(rng) % (uint64_t)(high - low + 1));
}

double check_uniform(check_rng *rng) {
    return (double)(check_bits(rng) >> 11) * 0x1p-53;
}

void check_permutation(check_rng *rng, int count, int *order) {
    for (int k = 0; k < count; k++)
        order[k] = k;
    for (int k = count - 1; k > 0; k--) {
        const int slot = (int)check_between(rng, 0, k), moved = order[slot];
        order[slot] = order[k];
        order[k] = moved;
    }
}

void check_shape(check_rng *rng, int rank, int64_t max_elements, int64_t *shape) {
    int order[OM_MAX_RANK] = {0};
    check_permutation(rng, rank, order);
    for (int k = 0; k < rank; k++) {
        int64_t length = (int64_t)pow((double)max_elements + 1, check_uniform(rng));
        const int64_t style = check_between(rng, 0, 3);
        if (style == 0)
            length = check_between(rng, 1, 9);
        if (style == 1)
            length = ((int64_t)1 << check_between(rng, 2, 8)) + check_between(rng, -2, 2) / 2;
        shape[order[k]] = length < max_elements ? length : max_elements;
        max_elements /= shape[order[k]];
    }
}

static double setting(const char *name, double fallback) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : fallback;
}

double check_scale(void) {
    return setting("OPMARK_CHECK_SCALE", 1);
}

om_caches check_use_caches(om_caches sizes) {
    om_tuning tuning = *om_get_tuning();
    const om_caches before = tuning.caches;
    tuning.caches = sizes;
    om_override_tuning(&tuning);
    return before;
}

/* Takes small tensors down the paths for large ones, and those of other machines. */
static void use_other_tuning(om_tuning tuning, long trial) {
    const int64_t second = 8 << 10 << trial % 4;
    tuning.caches.l2 = om_min(tuning.caches.l2, second);
    tuning.caches.last = om_min(tuning.caches.last, second << trial % 7);
    for (int rule = 0; rule < OM_GRAIN_RULES; rule++)
        tuning.grain[rule] >>= trial % 5;
    if (trial % 2) {
        tuning.l1_sets *= 2;
        tuning.l1_ways = 4;
        tuning.streams_one_page_at_a_time = !tuning.streams_one_page_at_a_time;
    }
    om_override_tuning(&tuning);
}

void check_trials(int count, void (*trial)(check_rng *rng)) {
    static const int thread_counts[] = {1, 2, 3};
    const long seed = (long)setting("OPMARK_CHECK_SEED", 1);
    const long trials = (long)ceil(count * check_scale());
    const om_tuning real = *om_get_tuning();
    const char *only = getenv("OPMARK_CHECK_ISA");
    int isas_tested = 0;
    for (int isa = 0; isa < OM_ISA_COUNT; isa++) {
        if ((only && strcmp(only, om_isa_name(isa)) != 0) || om_set_isa(isa) != OM_OK)
            continue;
        isas_tested++;
        for (long k = 0; k < trials; k++) {
            /* In long runs, so that the pool is seldom rebuilt. */
            const int threads = thread_counts[(k * 3 / trials + isa) % 3];
            check_ok(om_set_num_threads(threads));
            if (k % 3 == 2)
                use_other_tuning(real, k);
            snprintf(current_trial, sizeof current_trial, "seed %ld, trial %ld, %s, %d threads",
                     seed, k, om_isa_name(isa), threads);
            check_rng rng = {(uint64_t)seed << 32 | (uint64_t)k};
            rng.state = check_bits(&rng);
            trial(&rng);
            om_override_tuning(&real);
        }
    }
    snprintf(current_trial, sizeof current_trial, "no trial");
    if (isas_tested == 0)
        check_fail("OPMARK_CHECK_ISA is '%s', which this CPU or this build cannot run", only);
}

void check_fail(const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fail_msg("%s (%s)", message, current_trial);
    abort();
}

void check_ok(om_status status) {
    if (status != OM_OK)
        check_fail("status %d: %s", status, om_last_error());
}

void check_error(om_status status, om_status expected, const char *words) {
    if (status != expected || !strstr(om_last_error(), words))
        check_fail("expected status %d with '%s', got %d with '%s'", expected, words, status,
                   om_last_error());
}

/* Returns the number of elements from the lowest address to the highest. */
static int64_t draw_strides(check_rng *rng, om_tensor *view, check_layout layout) {
    const bool dense = layout == CHECK_DENSE || check_between(rng, 0, 2) == 0;
    int order[OM_MAX_RANK] = {0};
    check_permutation(rng, view->rank, order);
    const bool reordered = !dense && check_between(rng, 0, 2) == 0;
    int64_t step = 1, span = 1;
    int gaps_left = 2;
    for (int k = view->rank - 1; k >= 0; k--) {
        const int axis = reordered ? order[k] : k;
        const int64_t twist = dense ? -1 : check_between(rng, 0, 9);
        if (twist == 0 && gaps_left-- > 0)
            step *= 2;
        if ((twist == 1 || twist == 2) && gaps_left-- > 0)
            step += check_between(rng, 1, 3);
        const bool broadcast = twist == 3 && layout == CHECK_INPUT;
        view->strides[axis] = broadcast ? 0 : twist == 4 ? -step : step;
        if (!broadcast && view->shape[axis] > 0) {
            span += (view->shape[axis] - 1) * step;
            step *= view->shape[axis];
        }
    }
    return om_tensor_elements(view) ? span : 0;
}

check_tensor check_tensor_new(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                              check_layout layout) {
    check_tensor tensor;
    check_ok(om_tensor_init(&tensor.view, NULL, dtype, rank, shape, NULL));
    const size_t size = om_dtype_size(dtype), page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t span = (size_t)draw_strides(rng, &tensor.view, layout) * size;
    tensor.bytes = (span / page + 2) * page;
    unsigned char *mapping =
        mmap(NULL, tensor.bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    tensor.original = malloc(tensor.bytes);
    if (mapping == MAP_FAILED || !tensor.original)
        check_fail("no memory for a tensor of %zu bytes", span);
    tensor.memory = mapping + page;
    mprotect(tensor.memory, tensor.bytes, PROT_READ | PROT_WRITE);
    check_rng contents = {check_bits(rng)};
    for (size_t at = 0; at < tensor.bytes; at += sizeof(uint64_t)) {
        const uint64_t bits = check_bits(&contents);
        memcpy(tensor.memory + at, &bits, sizeof bits);
    }
    memcpy(tensor.original, tensor.memory, tensor.bytes);

    const size_t alignment = dtype >= OM_COMPLEX64 ? size / 2 : size;
    const size_t starts[] = {0, tensor.bytes - span, (size_t)check_between(rng, 1, 63) * alignment};
    unsigned char *first = tensor.memory + starts[check_between(rng, 0, 2)];
    for (int axis = 0; span && axis < rank; axis++)
        if (tensor.view.strides[axis] < 0)
            first -= (shape[axis] - 1) * tensor.view.strides[axis] * (int64_t)size;
    tensor.view.data = first;
    return tensor;
}

void check_tensor_protect(check_tensor *tensor) {
    mprotect(tensor->memory, tensor->bytes, PROT_READ);
}

static void accept_elements(check_tensor *tensor, int axis, const unsigned char *at) {
    const om_tensor *view = &tensor->view;
    const int64_t size = (int64_t)om_dtype_size(view->dtype);
    const bool run = axis == view->rank - 1 && view->strides[axis] == 1;
    if (run || axis == view->rank) {
        memcpy(tensor->original + (at - tensor->memory), at,
               (size_t)(size * (run ? view->shape[axis] : 1)));
        return;
    }
    for (int64_t index = 0; index < view->shape[axis]; index++)
        accept_elements(tensor, axis + 1, at + index * view->strides[axis] * size);
}

void check_tensor_free(check_tensor *tensor) {
    if (om_tensor_elements(&tensor->view))
        accept_elements(tensor, 0, tensor->view.data);
    const bool intact = memcmp(tensor->memory, tensor->original, tensor->bytes) == 0;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    munmap(tensor->memory - page, tensor->bytes + 2 * page);
    free(tensor->original);
    if (!intact)
        check_fail("bytes outside a tensor's elements were written");
}

void *check_element(const om_tensor *tensor, int64_t position) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += position % tensor->shape[axis] * tensor->strides[axis];
        position /= tensor->shape[axis];
    }
    return (char *)tensor->data + offset * (int64_t)om_dtype_size(tensor->dtype);
}

/* float16 and bfloat16 differ only in how many of their 15 bits are fraction. */
static int fraction_bits(om_dtype dtype) {
    return dtype == OM_FLOAT16 ? 10 : 7;
}

static double read_half(om_dtype dtype, uint16_t bits) {
    const int width = fraction_bits(dtype), top = 0x7fff >> width, bias = top / 2;
    const int exponent = (bits & 0x7fff) >> width, fraction = bits & ((1 << width) - 1);
    const double magnitude = exponent == top ? (fraction ? NAN : INFINITY)
                             : exponent ? ldexp(fraction + (1 << width), exponent - bias - width)
                                        : ldexp(fraction, 1 - bias - width);
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint16_t write_half(om_dtype dtype, double value) {
    const int width = fraction_bits(dtype), top = 0x7fff >> width, bias = top / 2;
    const int sign = signbit(value) ? 0x8000 : 0, infinity = top << width;
    if (isnan(value))
        return 0x7fff;
    if (fabs(value) >= ldexp(2, bias))
        return (uint16_t)(sign | infinity);
    const int exponent = fabs(value) < ldexp(1, 1 - bias) ? 1 - bias : ilogb(value);
    const int steps = (int)nearbyint(ldexp(fabs(value), width - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << width) + steps));
}

#define PLAIN_TYPES(X)     \
    X(OM_INT8, int8_t)     \
    X(OM_UINT8, uint8_t)   \
    X(OM_BOOL, uint8_t)    \
    X(OM_INT16, int16_t)   \
    X(OM_UINT16, uint16_t) \
    X(OM_INT32, int32_t)   \
    X(OM_UINT32, uint32_t) \
    X(OM_INT64, int64_t)   \
    X(OM_UINT64, uint64_t) \
    X(OM_FLOAT32, float)   \
    X(OM_FLOAT64, double)

double check_read(om_dtype dtype, const void *element) {
#define READ(name, type) \
    if (dtype == name)   \
        return (double)*(const type *)element;
    PLAIN_TYPES(READ)
    return read_half(dtype, *(const uint16_t *)element);
}

void check_write(om_dtype dtype, void *element, double value) {
#define WRITE(name, type) \
    if (dtype == name)    \
        *(type *)element = (type)value;
    PLAIN_TYPES(WRITE)
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16)
        *(uint16_t *)element = write_half(dtype, value);
}
