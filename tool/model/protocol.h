/* The messages between the command and its workers, and the constants that both sides share. This
 * is their one definition: the C code is generated from the lists below, and
 * tests/command/test_protocol.py holds both workers, and python/opmark/worker/protocol.py, to them.
 * docs/internals/protocol.md describes the conversation.
 *
 * A message is a JSON object. A field that is false, 0 or null is left out. */
#ifndef TOOL_MODEL_PROTOCOL_H
#define TOOL_MODEL_PROTOCOL_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#define PROTOCOL_NUMBERS(X)                                                                      \
    X(WORKER_CHANNEL_FD, 3)        /* the worker's end of the socket */                          \
    X(WORKER_SOURCE_FD, 4)         /* a Python worker's own source, zipped */                    \
    X(MAX_COPIES, 64)              /* of a tensor that is cold or varied */                      \
    X(FENCE_BYTES, 1 << 20)        /* inaccessible memory beyond each of a tensor's margins */   \
    X(HUGE_TENSOR_BYTES, 4 << 20)  /* from here on a tensor is on huge pages, as in NumPy */     \
    X(HUGE_PAGE_BYTES, 2 << 20)    /* and is aligned to one */                                   \
    X(HEAP_MAPPED_BYTES, 32 << 20) /* malloc maps larger blocks; glibc's own limit for this */   \
    X(HEAP_FIRST_BYTES, 8 << 20)   /* the part of the heap that is emptied before each case */   \
    X(CACHE_LINE_BYTES, 64)        /* the step of a sweep that empties the caches */             \
    X(POISON_NAN, 0xff)            /* as every byte: NaN in all float types, and no bool */      \
    X(POISON_NUMBER, 0x7b)         /* a large finite number, for where NaN or -1 is right */     \
    X(FIRST_TOUCH_BYTE, 0x5a)      /* written to new copies, so no timed call faults a page */   \
    X(MARK_HALF, -0x5a5a5b)        /* both halves of a word that a call must overwrite: NaN */   \
    X(MARKS_PER_OUTPUT, 8)         /* evenly spaced, in each copy that the command cannot see */ \
    X(MOST_GAP_BYTES, 16 << 20)    /* more small pages than a TLB holds */                       \
    X(CLOCK_TRIALS, 101)           /* empty spans that measure the cost of reading the clock */

/* The worker's environment. */
#define PROTOCOL_VARIABLES(X)                                                               \
    X(TIMEOUT_VARIABLE, "OPMARK_WORKER_TIMEOUT")       /* --timeout in seconds, or 0 */     \
    X(GPU_INDEX_VARIABLE, "OPMARK_WORKER_GPU")         /* set only if it is to use a GPU */ \
    X(GPU_MODULE_VARIABLE, "OPMARK_WORKER_GPU_MODULE") /* the path of opmark-gpu.so */      \
    X(TF32_VARIABLE, "OPMARK_WORKER_TF32")             /* set only with --tf32 */

/* A request names its action in the field "do". A backend's worker takes the first four, and an
 * operator's reference process the rest. */
#define PROTOCOL_ACTIONS(X) \
    X(load)                 \
    X(prepare)              \
    X(time) X(unload) X(find) X(match) X(declare) X(describe) X(fill) X(check) X(variants)

/* A worker's first message. */
#define FIELDS_greeting(X)                                      \
    X(TEXT, version)                                            \
    X(JSON, operators) /* their names */                        \
    X(INT, threads)    /* the count in force, if it is known */ \
    X(TEXT, python)    /* a Python worker's interpreter */      \
    X(JSON, gpu)       /* a native worker's device, as in a results file */

/* Instead of a greeting. One field holds the reason. */
#define FIELDS_start_failure(X)                         \
    X(TEXT, missing)   /* something is not installed */ \
    X(TEXT, elsewhere) /* it runs on another device */  \
    X(TEXT, failed)

/* Instead of any reply. One field, named as the cell's status, holds the reason. */
#define FIELDS_request_failure(X) \
    X(TEXT, unsupported)          \
    X(TEXT, skipped)              \
    X(TEXT, wrong)                \
    X(TEXT, crashed)              \
    X(FLAG, broken) /* a kernel has failed on the GPU; this can be added to any reply */

/* Part of other messages. model/tensor.h explains the terms. */
#define FIELDS_wire_tensor(X)                                                          \
    X(TEXT, name)                                                                      \
    X(TEXT, dtype)                                                                     \
    X(JSON, shape)                                                                     \
    X(JSON, strides) /* in elements */                                                 \
    X(INT, bytes)    /* of its buffer */                                               \
    X(INT, touched)  /* from a reference process: the elements used, if not all are */ \
    X(FLAG, absent)                                                                    \
    X(FLAG, in_list)                                                                   \
    X(FLAG, empty_list)                                                                \
    X(FLAG, updated)                                                                   \
    X(FLAG, constant)                                                                  \
    X(FLAG, cold)                                                                      \
    X(FLAG, varied)                                                                    \
    X(FLAG, optional)                                                                  \
    X(INT, twin) /* an updated input's position among the outputs, and the reverse */

#define FIELDS_load_request(X)                                                        \
    X(TEXT, op)                                                                       \
    X(JSON, names)    /* under which the worker looks for the operator, best first */ \
    X(JSON, call)     /* as in the describe_reply */                                  \
    X(JSON, params)   /* all of them, defaults included */                            \
    X(JSON, keywords) /* the names of those that a Python plug-in is given */         \
    X(JSON, inputs)   /* a wire_tensor for each */                                    \
    X(JSON, outputs)                                                                  \
    X(FLAG, fresh) /* each call allocates its outputs */                              \
    X(INT, seed)                                                                      \
    X(FLAG, cold)        /* every tensor is, marked or not */                         \
    X(INT, copies)       /* of each cold or varied tensor; calls take them in turn */ \
    X(FLAG, tf32)        /* as in the describe_reply */                               \
    X(FLAG, small_pages) /* what the calls allocate is not on huge pages */           \
    X(INT, evict_bytes)  /* reading so much other memory empties the caches */

#define FIELDS_load_reply(X)                                                                  \
    X(JSON, tensors)    /* the addresses of the inputs, then of the outputs, for each copy */ \
    X(FLAG, fragmented) /* earlier cases have left its heap unfit, so replace it */

/* `written` lists what the command has written since its last request, as [tensor, offset, bytes].
 * The worker passes that on to its other copies and to the GPU. */
#define FIELDS_prepare_request(X) X(JSON, written)

#define FIELDS_prepare_reply(X)                                                       \
    X(TEXT, method)                                                                   \
    X(INT, threads)    /* in force for this case, if not the count in the greeting */ \
    X(FLAG, allocates) /* it returns new outputs although the case gives it some */

#define FIELDS_time_request(X)                                                                  \
    X(JSON, written)                                                                            \
    X(INT, warm_calls) /* untimed, before the others */                                         \
    X(INT, calls)                                                                               \
    X(INT, calls_per_batch)                                                                     \
    X(FLAG, is_sample)  /* it is cold if the case is, and on a GPU has a blocking kernel */     \
    X(FLAG, will_check) /* the command will read the outputs of the last call */                \
    X(FLAG, poison)     /* outputs that the worker allocates for a call start as poison */      \
    X(FLAG, use_given)  /* even a fresh case writes to the outputs that `load` mapped */        \
    X(FLAG, pause)      /* the worker stops itself with SIGSTOP right after the last call */    \
    X(INT, gap_bytes)   /* before each timed call, go through so much other memory, untimed, */ \
    X(INT, gap_step)    /* and read a word every so many bytes */                               \
    X(REAL, slowdown)   /* for calibration: a share of each CPU batch's time to add to it */

#define FIELDS_time_reply(X)                                                                     \
    X(JSON, batches_ns)                                                                          \
    X(REAL, restoring_ns) /* spent between timed calls: on updates, or on launching for a GPU */ \
    X(INT, faults)        /* page faults during the batches */                                   \
    X(JSON, tensors)      /* as for `load`; a fresh case's outputs have moved */                 \
    X(FLAG, ungated)      /* its calls wait for the GPU, so there was no blocking kernel */      \
    X(FLAG, throttled)    /* the GPU's clock was low just before or after this sample */         \
    X(INT, gpu_bytes)     /* GPU memory that it has taken since it loaded the case */            \
    X(TEXT, method)       /* the one that the last call chose, if the backend says */

/* Its framework keeps much GPU memory, which only the end of the process frees. */
#define FIELDS_unload_reply(X) X(FLAG, hoards)

/* A reference process's first message, and part of other messages. The ATen process starts with one
 * that has no name. */
#define FIELDS_declaration(X)                                                        \
    X(JSON, operators) /* empty; it shows that the process has started */            \
    X(TEXT, name)                                                                    \
    X(TEXT, group) /* these three as in model/operator.h */                          \
    X(TEXT, generic)                                                                 \
    X(TEXT, signature) /* of its function in a Python plug-in, if it has a schema */ \
    X(TEXT, summary)                                                                 \
    X(JSON, params) /* a wire_param for each */                                      \
    X(JSON, cases)  /* ids */                                                        \
    X(JSON, implementations)                                                         \
    X(JSON, others) /* a declaration for each further operator of the process */

#define FIELDS_wire_param(X)                                 \
    X(TEXT, name)                                            \
    X(TEXT, kind)     /* as param_kind_named takes it */     \
    X(TEXT, fallback) /* the default, as in an id */         \
    X(JSON, choices)                                         \
    X(FLAG, optional)                                        \
    X(FLAG, keyword)                                         \
    X(FLAG, of_schema) /* these three as in model/param.h */ \
    X(FLAG, nullable)                                        \
    X(INT, length)                                           \
    X(TEXT, role) /* of a schema's argument: "size" or "axis" */

/* For all actions of a reference process. */
#define FIELDS_reference_request(X)                                                 \
    X(TEXT, op)                                                                     \
    X(JSON, params)                                                                 \
    X(INT, seed)                                                                    \
    X(JSON, definition) /* the operator's `source`, or what `declare` is to read */ \
    X(INT, cell)        /* for `check`: a number that tells the cells apart */      \
    X(JSON, event)      /* for `match`: a call in a profiler's trace */

/* For `match` and `declare`. */
#define FIELDS_match_reply(X) X(JSON, found)

/* One of the fields. */
#define FIELDS_find_reply(X)                                                           \
    X(JSON, overloads) /* a declaration for each, in the order in which to try them */ \
    X(JSON, names)     /* if there is no such operator: those that there are */        \
    X(TEXT, refused)   /* why opmark does not run it */

#define FIELDS_describe_reply(X)                                                    \
    X(JSON, inputs)  /* a wire_tensor for each */                                   \
    X(JSON, outputs) /* likewise, without the updated tensors */                    \
    X(JSON, bytes)   /* a number, if it is not that of the touched elements */      \
    X(REAL, flops)                                                                  \
    X(TEXT, flops_dtype)                                                            \
    X(JSON, params) /* their canonical form, if the request had another */          \
    X(JSON, call)   /* for the backends; the command only passes it on */           \
    X(TEXT, note)   /* these four as in model/bench_case.h */                       \
    X(TEXT, checked)                                                                \
    X(INT, check_bytes)                                                             \
    X(FLAG, only_writes) /* it reads no input, so its limit is a fill */            \
    X(FLAG, tf32)        /* its products may round their float32 factors to TF32 */ \
    X(FLAG, own_values)                                                             \
    X(TEXT, refused) /* instead of the rest: why the case is bad input */

/* The addresses of new inputs, and of room for a backend's outputs: the updated tensors first. */
#define FIELDS_fill_reply(X) \
    X(JSON, inputs)          \
    X(JSON, outputs)

#define FIELDS_check_reply(X)                                 \
    X(REAL, error)                                            \
    X(FLAG, undecided) /* as in model/operator.h */           \
    X(TEXT, checked)   /* replaces that of the description */ \
    X(TEXT, mismatch)  /* why the outputs are wrong, if they are */

#define FIELDS_variants_reply(X) X(JSON, variants) /* changes of parameters, as in an id */

#define PROTOCOL_MESSAGES(X) \
    X(greeting)              \
    X(start_failure)         \
    X(request_failure)       \
    X(wire_tensor)           \
    X(load_request)          \
    X(load_reply)            \
    X(prepare_request)       \
    X(prepare_reply)         \
    X(time_request)          \
    X(time_reply)            \
    X(unload_reply)          \
    X(declaration)           \
    X(wire_param)            \
    X(reference_request)     \
    X(find_reply)            \
    X(match_reply)           \
    X(describe_reply)        \
    X(fill_reply)            \
    X(check_reply)           \
    X(variants_reply)

#define PROTOCOL_NUMBER(name, value) name = (value),
enum { PROTOCOL_NUMBERS(PROTOCOL_NUMBER) };

#define PROTOCOL_VARIABLE(name, value) static const char name[] = value;
PROTOCOL_VARIABLES(PROTOCOL_VARIABLE)

#define PROTOCOL_ACTION(name) DO_##name,
typedef enum request_action { PROTOCOL_ACTIONS(PROTOCOL_ACTION) DO_UNKNOWN } request_action;

/* Adds "do" to an encoded request, and returns it. */
json_t *request_to(request_action what, json_t *fields);
request_action action_of(const json_t *request);

/* Each message M is a struct M_message with two functions. M_encode takes over the struct's JSON
 * values. What M_decode returns is borrowed from the JSON; a missing text is "". */
typedef const char *field_TEXT;
typedef int64_t field_INT;
typedef double field_REAL;
typedef bool field_FLAG;
typedef json_t *field_JSON;
#define PROTOCOL_MEMBER(kind, name) field_##kind name;
#define PROTOCOL_STRUCT(message)                        \
    typedef struct message##_message {                  \
        FIELDS_##message(PROTOCOL_MEMBER)               \
    } message##_message;                                \
    json_t *message##_encode(message##_message fields); \
    message##_message message##_decode(const json_t *json);
PROTOCOL_MESSAGES(PROTOCOL_STRUCT)

/* For example: ENCODE(load_reply, .tensors = addresses). */
#define ENCODE(message, ...) message##_encode((message##_message){__VA_ARGS__})

/* The margins of a worker's buffer: memory on either side that belongs to nobody, and that the
 * command watches. Each is a page, and the second also has the rest of the buffer's last page. */
static inline size_t margin_before(void) {
    return (size_t)getpagesize();
}

static inline size_t margin_after(size_t bytes) {
    return margin_before() + -bytes % margin_before();
}

#endif
