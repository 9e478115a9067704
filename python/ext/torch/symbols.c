#include "symbols.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

torch_symbols torch;

#define AOTI(name) \
    { &torch.name, "aoti_torch_" #name }
#define STABLE(name) \
    { &torch.name, "torch_" #name }

static const struct {
    void *function;
    const char *name;
} functions[] = {
    STABLE(parallel_for),
    STABLE(get_num_threads),
    STABLE(get_const_data_ptr),
    STABLE(get_mutable_data_ptr),
    AOTI(is_defined),
    AOTI(is_contiguous),
    AOTI(get_dim),
    AOTI(get_sizes),
    AOTI(get_strides),
    AOTI(get_dtype),
    AOTI(empty_strided),
    AOTI(new_uninitialized_tensor),
    AOTI(delete_tensor_object),
    AOTI(tensor_to_ivalue),
    AOTI(int64_to_ivalue),
    AOTI(delete_c10_value_object),
    AOTI(library_init_impl),
    AOTI(delete_library_object),
    AOTI(grad_mode_is_enabled),
    AOTI(check),
    {&torch.construct_function,
     "_ZN5torch11CppFunctionC1EN3c1014KernelFunctionESt8optionalINS1_4impl12CppSignatureEE"
     "St10unique_ptrINS1_14FunctionSchemaESt14default_deleteIS8_EE"},
    {&torch.destroy_function, "_ZN5torch11CppFunctionD1Ev"},
    {&torch.implement, "_ZNR5torch7Library5_implEPKcONS_11CppFunctionENS_17_RegisterOrVerifyE"},
    {&torch.fall_through, "_ZN3c1018fallthrough_kernelEPNS_14OperatorKernelERKNS_14OperatorHandleE"
                          "NS_14DispatchKeySetEPSt6vectorINS_6IValueESaIS7_EE"},
    {&torch.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv"},
    {&torch.forward_grad, "_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE"},
    {&torch.global_context, "_ZN2at13globalContextEv"},
    {&torch.float32_precision,
     "_ZNK2at7Context16float32PrecisionENS_14Float32BackendENS_9Float32OpE"},
};

static bool find_function(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    if (address)
        memcpy(function, &address, sizeof address);
    return address;
}

static char constant_name[64];

/* The C interface has a function for each value of an enumeration. */
static bool find_constant(void *library, const char *kind, const char *name, int32_t *value) {
    int32_t (*get)(void);
    snprintf(constant_name, sizeof constant_name, "aoti_torch_%s_%s", kind, name);
    if (!find_function(library, constant_name, &get))
        return false;
    *value = get();
    return true;
}

const char *find_symbols(const char *library_path) {
    void *library = dlopen(library_path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return library_path;
    for (size_t k = 0; k < sizeof functions / sizeof *functions; k++)
        if (!find_function(library, functions[k].name, functions[k].function))
            return functions[k].name;
    if (!torch.undefined && torch.new_uninitialized_tensor(&torch.undefined) != 0)
        return "an undefined tensor";
    bool found = find_constant(library, "device_type", "cpu", &torch.cpu);
    for (om_dtype dtype = 0; found && dtype < OM_DTYPE_COUNT; dtype++)
        found = find_constant(library, "dtype", om_dtype_name(dtype), &torch.dtypes[dtype]);
    for (int number = 0; number < MAX_DTYPE_NUMBER; number++) {
        om_dtype dtype = 0;
        while (dtype < OM_DTYPE_COUNT && torch.dtypes[dtype] != number)
            dtype++;
        torch.our_dtypes[number] = dtype;
    }
    return found ? NULL : constant_name;
}
