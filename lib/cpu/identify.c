/* Asks the cpuinfo library for the microarchitecture and the cache sizes. */
#include "cpu/identify.h"

#include <cpuinfo.h>
#include <dlfcn.h>
#include <stdio.h>

#include "cpu/features.h"

/* cpuinfo prints an error if one of its files is hidden or empty, as in some containers. */
static bool cpuinfo_can_start(void) {
    static const char *const paths[] = {"/proc/cpuinfo", "/sys/devices/system/cpu/kernel_max",
                                        "/sys/devices/system/cpu/possible",
                                        "/sys/devices/system/cpu/present"};
    bool readable = true;
    for (size_t k = 0; readable && k < sizeof paths / sizeof *paths; k++) {
        FILE *file = fopen(paths[k], "re");
        readable = file && fgetc(file) != EOF;
        if (file)
            fclose(file);
    }
    return readable;
}

/* cpuinfo is not linked, because PyTorch exports a newer copy under the same names, and either copy
 * would overwrite the other's `cpuinfo_isa` with a different layout. So this uses the process's
 * copy if there is one, and otherwise loads one privately. The structs that are read here have the
 * same layout in all releases. Null if cpuinfo is missing or fails. */
static const struct cpuinfo_processor *first_processor(void) {
    void *library = RTLD_DEFAULT;
    if (!dlsym(library, "cpuinfo_initialize")) {
        library = dlopen("libcpuinfo.so.0", RTLD_NOW | RTLD_LOCAL);
        dlerror(); /* so that the program does not find an error of ours */
        if (!library)
            return NULL;
    }
    __typeof__(cpuinfo_initialize) *initialize;
    __typeof__(cpuinfo_get_processor) *get_processor;
    *(void **)&initialize = dlsym(library, "cpuinfo_initialize");
    *(void **)&get_processor = dlsym(library, "cpuinfo_get_processor");
    /* Its other functions abort unless it has been initialised. */
    return initialize && get_processor && initialize() ? get_processor(0) : NULL;
}

static om_uarch uarch_of(const struct cpuinfo_core *core) {
    if (core->uarch == cpuinfo_uarch_zen2)
        return OM_UARCH_ZEN2;
#if CPUINFO_ARCH_X86_64
    /* By the family, because Debian 12's cpuinfo has no names for cores after Zen 3. */
    const uint32_t family = (core->cpuid >> 8 & 0xf) + (core->cpuid >> 20 & 0xff);
    if (core->vendor == cpuinfo_vendor_amd && family == 0x19)
        return om_cpu_has(OM_CPU_X86_64_V4) ? OM_UARCH_ZEN4 : OM_UARCH_ZEN3;
    if (core->vendor == cpuinfo_vendor_amd && family == 0x1a)
        return OM_UARCH_ZEN5;
#endif
    return OM_UARCH_UNKNOWN;
}

om_cpu om_identify_cpu(void) {
    om_cpu cpu = {.uarch = OM_UARCH_UNKNOWN,
                  .caches = {.l1 = 32 << 10, .l2 = 512 << 10, .last = 16 << 20}};
    const struct cpuinfo_processor *processor = cpuinfo_can_start() ? first_processor() : NULL;
    if (!processor)
        return cpu;
    cpu.uarch = uarch_of(processor->core);
    /* On x86, cpuinfo reads the sizes from the CPU. On Arm it looks them up by the core's name, and
     * seldom knows the last level, which differs from chip to chip. */
    const bool measured = CPUINFO_ARCH_X86_64;
    if (processor->cache.l1d && processor->cache.l2 &&
        (measured || processor->core->uarch != cpuinfo_uarch_unknown)) {
        cpu.caches.l1 = processor->cache.l1d->size;
        cpu.caches.l2 = processor->cache.l2->size;
        if (processor->cache.l3 || measured)
            cpu.caches.last = processor->cache.l3 ? processor->cache.l3->size : cpu.caches.l2;
    }
    return cpu;
}
