/* The functions of libtorch that we call. They are looked up at run time, so that one build serves
 * every version of PyTorch, and building needs none. */
#ifndef PYTHON_TORCH_SYMBOLS_H
#define PYTHON_TORCH_SYMBOLS_H

#include <opmark/core.h>

/* at::Tensor. A pointer to one is what PyTorch's C interface calls a handle. */
typedef struct torch_tensor {
    const uintptr_t *impl;
} torch_tensor;

typedef struct torch_value torch_value; /* c10::IValue */
typedef struct torch_library torch_library;
typedef int32_t torch_status; /* 0 on success */
typedef void torch_range_fn(int64_t begin, int64_t end, void *context);

enum { MAX_DTYPE_NUMBER = 64 };

typedef struct torch_symbols {
    /* PyTorch's stable C interface. */
    torch_status (*is_defined)(const torch_tensor *, bool *defined);
    torch_status (*is_contiguous)(const torch_tensor *, bool *contiguous);
    torch_status (*get_dim)(const torch_tensor *, int64_t *rank);
    torch_status (*get_sizes)(const torch_tensor *, int64_t **shape);
    torch_status (*get_strides)(const torch_tensor *, int64_t **strides);
    torch_status (*get_dtype)(const torch_tensor *, int32_t *dtype);
    torch_status (*get_const_data_ptr)(const torch_tensor *, void **data);
    torch_status (*get_mutable_data_ptr)(const torch_tensor *, void **data);
    torch_status (*empty_strided)(int64_t rank, const int64_t *shape, const int64_t *strides,
                                  int32_t dtype, int32_t device, int32_t index, torch_tensor **);
    torch_status (*new_uninitialized_tensor)(torch_tensor **);
    torch_status (*delete_tensor_object)(torch_tensor *);
    torch_status (*tensor_to_ivalue)(const torch_tensor *, torch_value **);
    torch_status (*int64_to_ivalue)(int64_t, torch_value **);
    torch_status (*delete_c10_value_object)(torch_value *);
    torch_status (*library_init_impl)(const char *space, const char *key, const char *file,
                                      uint32_t line, torch_library **);
    torch_status (*delete_library_object)(torch_library *);
    torch_status (*parallel_for)(int64_t begin, int64_t end, int64_t grain, torch_range_fn *,
                                 void *context);
    torch_status (*get_num_threads)(uint32_t *threads);
    bool (*grad_mode_is_enabled)(void);
    void (*check)(bool holds, const char *function, const char *file, uint32_t line,
                  const char *message); /* throws */
    torch_tensor *undefined;
    int32_t cpu, dtypes[OM_DTYPE_COUNT];
    om_dtype our_dtypes[MAX_DTYPE_NUMBER]; /* the inverse of `dtypes` */

    /* C++ functions. A mangled name spells out the parameters, so finding it checks them. */
    void (*construct_function)(void *function, void *kernel, uint64_t no_signature,
                               uint64_t has_signature, void **schema);
    void (*destroy_function)(void *function);
    void (*implement)(torch_library *, const char *name, void *function, int verify_only);
    void (*fall_through)(void);
    bool (*requires_grad)(const uintptr_t *impl);
    const torch_tensor *(*forward_grad)(const uintptr_t *impl, uint64_t level,
                                        const torch_tensor *);
    void *(*global_context)(void);
    int (*float32_precision)(void *context, int backend, int operation);
} torch_symbols;

extern torch_symbols torch;

/* Searches a library that is loaded, and those that it needs. Returns the name of a symbol that is
 * missing, or null if `torch` is complete. */
const char *find_symbols(const char *library_path);

#endif
