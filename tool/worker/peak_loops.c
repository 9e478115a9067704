#include "worker/peak_loops.h"

/* Each architecture defines the type `features`, the function detect_features, and a table
 *
 *     X(function, name, dtype, whether the CPU has it, flops per step, kind of loop, one step)
 *
 * in which \r stands for the number of an accumulator. A kind K of loop consists of the macros
 * K_LOOP(step), which is the body of the function, and K_STEPS, the steps per iteration. */

#if defined(__x86_64__)

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct features {
    bool ssse3, avx, avx2, avx_vnni, avx512, avx512_vnni, avx512_bf16, avx512_fp16;
    bool amx_int8, amx_bf16, amx_fp16;
} features;

enum { EAX, EBX, ECX, EDX };

/* Clang 14's __builtin_cpu_supports does not know the newer features of CPUID leaf 7. */
static bool leaf7_has(unsigned subleaf, int word, int bit) {
    unsigned words[4] = {0};
    __get_cpuid_count(7, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]);
    return words[word] >> bit & 1;
}

/* Linux lets a process use AMX's tiles only after it has asked. */
static bool may_use_tiles(void) {
    enum { ARCH_REQ_XCOMP_PERM = 0x1023, XFEATURE_XTILEDATA = 18 };
    return leaf7_has(0, EDX, 24) &&
           syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) == 0;
}

static features detect_features(void) {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    const bool amx = may_use_tiles();
    return (features){.ssse3 = __builtin_cpu_supports("ssse3"),
                      .avx = __builtin_cpu_supports("avx"),
                      .avx2 = avx2,
                      .avx_vnni = avx2 && leaf7_has(1, EAX, 4),
                      .avx512 = avx512,
                      .avx512_vnni = avx512 && leaf7_has(0, ECX, 11),
                      .avx512_bf16 = avx512 && leaf7_has(1, EAX, 5),
                      .avx512_fp16 = avx512 && leaf7_has(0, EDX, 23),
                      .amx_int8 = amx && leaf7_has(0, EDX, 25),
                      .amx_bf16 = amx && leaf7_has(0, EDX, 22),
                      .amx_fp16 = amx && leaf7_has(0, EDX, 22) && leaf7_has(1, EAX, 21)};
}

/* Every tile has 16 rows of 64 bytes. */
static const struct {
    uint8_t palette, first_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} tile_config = {.palette = 1,
                 .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                 .rows = {16, 16, 16, 16, 16, 16, 16, 16}};

// clang-format off
#define REPEAT(registers, step) ".irp r," registers "\n" step "\n.endr\n"
#define LOOP(before, accumulators, step, after)                                                  \
    __asm__ volatile(before "\n.p2align 5\n1:\n" REPEAT(accumulators, step)                      \
                     "dec %0\njnz 1b\n" after                                                    \
                     : "+r"(iterations)                                                          \
                     : "m"(tile_config)                                                          \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",     \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

/* Vector register 15 holds the operands, and 14 a product that is yet to be added. */
#define VECTORS "0,1,2,3,4,5,6,7,8,9,10,11,12,13"
#define SSE_LOOP(step) LOOP(REPEAT(VECTORS ",15", "pxor %%xmm\\r,%%xmm\\r"), VECTORS, step, "")
#define AVX_LOOP(step) LOOP("vzeroall", VECTORS, step, "vzeroupper")
#define AMX_LOOP(step) LOOP("ldtilecfg %1", "0,1,2,3,4,5", step, "tilerelease")
enum { SSE_STEPS = 14, AVX_STEPS = 14, AMX_STEPS = 6 };

#define FUSED(op, mm) op " %%" mm "15,%%" mm "15,%%" mm "\\r"
#define SPLIT(multiply, add, mm) \
    multiply " %%" mm "15,%%" mm "15,%%" mm "14\n" add " %%" mm "14,%%" mm "\\r,%%" mm "\\r"
#define IN_PLACE(multiply, add) multiply " %%xmm15,%%xmm\\r\n" add " %%xmm15,%%xmm\\r"
#define TILES(op) op " %%tmm7,%%tmm6,%%tmm\\r"

/* Older toolchains cannot assemble these. AMX-FP16 is newer still, and is measured with the
 * bfloat16 instruction, which multiplies tiles of the same shape. */
#if __GNUC__ >= 12 || __clang_major__ >= 14
#define RECENT_LOOPS(X)                                                                            \
    X(amx_i8,      "AMX-INT8",     OM_INT8,     has.amx_int8, 32768, AMX, TILES("tdpbssd"))        \
    X(amx_bf16,    "AMX-BF16",     OM_BFLOAT16, has.amx_bf16, 16384, AMX, TILES("tdpbf16ps"))      \
    X(amx_f16,     "AMX-FP16",     OM_FLOAT16,  has.amx_fp16, 16384, AMX, TILES("tdpbf16ps"))      \
    X(avx512_f16,  "AVX-512 FP16", OM_FLOAT16,  has.avx512_fp16, 64, AVX,                          \
      FUSED("vfmadd231ph", "zmm"))                                                                 \
    X(avx512_bf16, "AVX-512 BF16", OM_BFLOAT16, has.avx512_bf16, 64, AVX,                          \
      FUSED("vdpbf16ps", "zmm"))                                                                   \
    X(vnni512_i8,  "AVX-512 VNNI", OM_INT8,  has.avx512_vnni, 128, AVX, FUSED("vpdpbusd", "zmm"))  \
    X(vnni512_i16, "AVX-512 VNNI", OM_INT16, has.avx512_vnni,  64, AVX, FUSED("vpdpwssd", "zmm"))  \
    X(vnni256_i8,  "AVX-VNNI", OM_INT8,  has.avx_vnni, 64, AVX, FUSED("%{vex%} vpdpbusd", "ymm"))  \
    X(vnni256_i16, "AVX-VNNI", OM_INT16, has.avx_vnni, 32, AVX, FUSED("%{vex%} vpdpwssd", "ymm"))
#else
#define RECENT_LOOPS(X)
#endif

#define LOOPS(X)                                                                                   \
    RECENT_LOOPS(X)                                                                                \
    X(avx512_i8,  "AVX-512", OM_INT8,  has.avx512, 128, AVX, SPLIT("vpmaddubsw", "vpaddw", "zmm")) \
    X(avx512_i16, "AVX-512", OM_INT16, has.avx512,  64, AVX, SPLIT("vpmaddwd", "vpaddd", "zmm"))   \
    X(avx512_f32, "AVX-512 FMA", OM_FLOAT32, has.avx512, 32, AVX, FUSED("vfmadd231ps", "zmm"))     \
    X(avx512_f64, "AVX-512 FMA", OM_FLOAT64, has.avx512, 16, AVX, FUSED("vfmadd231pd", "zmm"))     \
    X(avx2_i8,  "AVX2",     OM_INT8,    has.avx2, 64, AVX, SPLIT("vpmaddubsw", "vpaddw", "ymm"))   \
    X(avx2_i16, "AVX2",     OM_INT16,   has.avx2, 32, AVX, SPLIT("vpmaddwd", "vpaddd", "ymm"))     \
    X(avx2_f32, "AVX2 FMA", OM_FLOAT32, has.avx2, 16, AVX, FUSED("vfmadd231ps", "ymm"))            \
    X(avx2_f64, "AVX2 FMA", OM_FLOAT64, has.avx2,  8, AVX, FUSED("vfmadd231pd", "ymm"))            \
    X(avx_f32,  "AVX",  OM_FLOAT32, has.avx && !has.avx2, 16, AVX,                                 \
      SPLIT("vmulps", "vaddps", "ymm"))                                                            \
    X(avx_f64,  "AVX",  OM_FLOAT64, has.avx && !has.avx2,  8, AVX,                                 \
      SPLIT("vmulpd", "vaddpd", "ymm"))                                                            \
    X(ssse3_i8, "SSSE3", OM_INT8, has.ssse3, 32, SSE, IN_PLACE("pmaddubsw", "paddw"))              \
    X(sse2_i16, "SSE2", OM_INT16,   true, 16, SSE, IN_PLACE("pmaddwd", "paddd"))                   \
    X(sse2_f32, "SSE2", OM_FLOAT32, true,  8, SSE, IN_PLACE("mulps", "addps"))                     \
    X(sse2_f64, "SSE2", OM_FLOAT64, true,  4, SSE, IN_PLACE("mulpd", "addpd"))
// clang-format on

#elif defined(__aarch64__)

#include <asm/hwcap.h>
#include <sys/auxv.h>

#include "base/system.h"

typedef struct features {
    bool fp16, dot, bf16, i8mm;
    int sve; /* the length of SVE's vectors in units of 128 bits; 0 without SVE */
} features;

static features detect_features(void) {
    const unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    return (features){.fp16 = first & HWCAP_ASIMDHP,
                      .dot = first & HWCAP_ASIMDDP,
                      .bf16 = second & HWCAP2_BF16,
                      .i8mm = second & HWCAP2_I8MM,
                      .sve = system_sve_bytes() / 16};
}

// clang-format off
/* Vector register 31 holds the operands. Clearing a NEON register clears all of SVE's too. */
#define REPEAT(registers, step) ".irp r," registers "\n" step "\n.endr\n"
#define VECTORS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
#define LOOP(before, step)                                                                       \
    __asm__ volatile(".arch armv8.6-a+sve\n" REPEAT(VECTORS ",31", "movi v\\r\\().2d,#0")        \
                     before "\n1:\n" REPEAT(VECTORS, step) "subs %0,%0,#1\nb.ne 1b"              \
                     : "+r"(iterations)                                                          \
                     :                                                                           \
                     : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10",  \
                       "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20",     \
                       "v21", "v22", "v23", "v31")
#define NEON_LOOP(step) LOOP("", step)
#define SVE_LOOP(step) LOOP("ptrue p0.b", step)
enum { NEON_STEPS = 24, SVE_STEPS = 24 };

#define ON_V(op, sum, operand) op " v\\r\\()." sum ",v31." operand ",v31." operand
#define ON_Z(op, sum, operand) op " z\\r\\()." sum ",z31." operand ",z31." operand
#define MASKED(op, size) op " z\\r\\()." size ",p0/m,z31." size ",z31." size
/* ON_V("fmla", "8h", "8h"), which no directive makes Clang 14 accept. */
#define HALF_FMLA ".inst 0x4e5f0fe0 + \\r"

#define LOOPS(X)                                                                                   \
    X(sve_mm_i8, "SVE I8MM", OM_INT8, has.sve && has.i8mm, 64 * has.sve, SVE,                      \
      ON_Z("smmla", "s", "b"))                                                                     \
    X(sve_mm_bf16, "SVE BF16", OM_BFLOAT16, has.sve && has.bf16, 32 * has.sve, SVE,                \
      ON_Z("bfmmla", "s", "h"))                                                                    \
    X(sve_i8,  "SVE", OM_INT8,    has.sve, 32 * has.sve, SVE, ON_Z("sdot", "s", "b"))              \
    X(sve_i16, "SVE", OM_INT16,   has.sve, 16 * has.sve, SVE, ON_Z("sdot", "d", "h"))              \
    X(sve_f16, "SVE", OM_FLOAT16, has.sve, 16 * has.sve, SVE, MASKED("fmla", "h"))                 \
    X(sve_f32, "SVE", OM_FLOAT32, has.sve,  8 * has.sve, SVE, MASKED("fmla", "s"))                 \
    X(sve_f64, "SVE", OM_FLOAT64, has.sve,  4 * has.sve, SVE, MASKED("fmla", "d"))                 \
    X(mm_i8,    "NEON I8MM", OM_INT8,     has.i8mm, 64, NEON, ON_V("smmla", "4s", "16b"))          \
    X(mm_bf16,  "NEON BF16", OM_BFLOAT16, has.bf16, 32, NEON, ON_V("bfmmla", "4s", "8h"))          \
    X(dot_bf16, "NEON BF16 dot", OM_BFLOAT16, has.bf16, 16, NEON, ON_V("bfdot", "4s", "8h"))       \
    X(dot_i8,   "NEON dot",  OM_INT8,     has.dot,  32, NEON, ON_V("sdot", "4s", "16b"))           \
    X(neon_f16, "NEON FP16", OM_FLOAT16,  has.fp16, 16, NEON, HALF_FMLA)                           \
    X(neon_i8,  "NEON",      OM_INT8,     true,     32, NEON, ON_V("mla", "16b", "16b"))           \
    X(neon_i16, "NEON",      OM_INT16,    true,     16, NEON, ON_V("mla", "8h", "8h"))             \
    X(neon_f32, "NEON",      OM_FLOAT32,  true,      8, NEON, ON_V("fmla", "4s", "4s"))            \
    X(neon_f64, "NEON",      OM_FLOAT64,  true,      4, NEON, ON_V("fmla", "2d", "2d"))
// clang-format on

#endif

#if defined(LOOPS)

#define DEFINE(function, name, dtype, is_available, flops, kind, step) \
    static void function(int64_t iterations) {                         \
        kind##_LOOP(step);                                             \
    }
LOOPS(DEFINE)

int peak_loops_available(peak_loop loops[MAX_PEAK_LOOPS]) {
    const features has = detect_features();
#define DESCRIBE(function, name, dtype, is_available, flops, kind, step) \
    {is_available, {name, dtype, (flops)*kind##_STEPS, function}},
    const struct {
        bool is_available;
        peak_loop loop;
    } all[] = {LOOPS(DESCRIBE)};
    _Static_assert(sizeof all / sizeof *all <= MAX_PEAK_LOOPS, "raise MAX_PEAK_LOOPS");
    int count = 0;
    for (size_t k = 0; k < sizeof all / sizeof *all; k++)
        if (all[k].is_available)
            loops[count++] = all[k].loop;
    return count;
}

#else

int peak_loops_available(peak_loop loops[MAX_PEAK_LOOPS]) {
    (void)loops;
    return 0;
}

#endif
