/* Asks the cpuinfo library, and Linux where cpuinfo has no answer.
 *
 * cpuinfo is loaded at run time instead of being linked. PyTorch exports its own, newer copy under
 * the same symbols, and the variable `cpuinfo_isa` has a different layout in each release. If both
 * copies were visible in one process, one would overwrite or misread the other's features. So the
 * process's copy is used if it has one, and the system's is loaded privately if not. Only structs
 * whose layout has not changed between releases are read. */
#include "cpu/identify.h"

#include <cpuinfo.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "cpu/features.h"

static const om_caches TYPICAL_CACHES = {.l1 = 32 << 10, .l2 = 512 << 10, .last = 16 << 20};

/* Reads the first line of a file. Fails if the file is missing or empty. */
static bool read_line(const char *root, const char *path, char *line, int room) {
    char full_path[512];
    snprintf(full_path, sizeof full_path, "%s%s", root, path);
    FILE *file = fopen(full_path, "re");
    if (!file)
        return false;
    const bool found = fgets(line, room, file) && line[0] != '\n';
    fclose(file);
    return found;
}

/* cpuinfo prints an error if it cannot read one of these files, as in some containers. */
static bool cpuinfo_can_start(const char *root) {
    char line[32];
    return read_line(root, "/proc/cpuinfo", line, sizeof line) &&
           read_line(root, "/sys/devices/system/cpu/kernel_max", line, sizeof line) &&
           read_line(root, "/sys/devices/system/cpu/possible", line, sizeof line) &&
           read_line(root, "/sys/devices/system/cpu/present", line, sizeof line);
}

/* Null if cpuinfo is missing or fails. Its functions abort unless it has been initialised. */
static const struct cpuinfo_processor *first_processor(void) {
    void *library = RTLD_DEFAULT;
    if (!dlsym(library, "cpuinfo_initialize")) {
        library = dlopen("libcpuinfo.so.0", RTLD_NOW | RTLD_LOCAL);
        dlerror(); /* leaves no error of ours for the program to find */
        if (!library)
            return NULL;
    }
    __typeof__(cpuinfo_initialize) *initialize;
    __typeof__(cpuinfo_get_processor) *get_processor;
    *(void **)&initialize = dlsym(library, "cpuinfo_initialize");
    *(void **)&get_processor = dlsym(library, "cpuinfo_get_processor");
    return initialize && get_processor && initialize() ? get_processor(0) : NULL;
}

om_uarch om_amd_uarch(uint32_t signature, unsigned features) {
    const uint32_t family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    if (family == 0x19)
        return features & OM_CPU_X86_64_V4 ? OM_UARCH_ZEN4 : OM_UARCH_ZEN3;
    return family == 0x1a ? OM_UARCH_ZEN5 : OM_UARCH_UNKNOWN;
}

static om_uarch uarch_of(const struct cpuinfo_core *core) {
    if (core->uarch == cpuinfo_uarch_zen2)
        return OM_UARCH_ZEN2;
    if (core->uarch == cpuinfo_uarch_zen3)
        return OM_UARCH_ZEN3;
#if CPUINFO_ARCH_X86_64
    /* The release of cpuinfo in Debian 12 has no names for later cores. */
    if (core->vendor == cpuinfo_vendor_amd)
        return om_amd_uarch(core->cpuid, om_cpu_features());
#endif
    return OM_UARCH_UNKNOWN;
}

/* On x86, cpuinfo reads the sizes from the CPU. Elsewhere it guesses them from the core's name. */
static bool take_cpuinfo_caches(om_caches *caches, const struct cpuinfo_processor *processor) {
    if (!CPUINFO_ARCH_X86_64 || !processor || !processor->cache.l1d || !processor->cache.l2)
        return false;
    caches->l1 = processor->cache.l1d->size;
    caches->l2 = processor->cache.l2->size;
    caches->last = processor->cache.l3 ? processor->cache.l3->size : caches->l2;
    return true;
}

static long cache_property(const char *root, int index, const char *property) {
    char path[96], line[32];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, property);
    return read_line(root, path, line, sizeof line) ? strtol(line, NULL, 10) : 0;
}

/* sysconf would not do: on AMD it gives the L3 of the whole package, of which a core uses a part.
 */
static void take_linux_caches(om_caches *caches, const char *root) {
    for (int index = 0;; index++) {
        const int64_t bytes = cache_property(root, index, "size") * 1024;
        if (bytes <= 0)
            return;
        if (index == 0)
            caches->l1 = bytes;
        if (cache_property(root, index, "level") == 2)
            caches->l2 = bytes;
        caches->last = bytes;
    }
}

om_cpu om_identify_cpu(const char *root) {
    const struct cpuinfo_processor *processor = cpuinfo_can_start(root) ? first_processor() : NULL;
    om_cpu cpu = {.uarch = processor ? uarch_of(processor->core) : OM_UARCH_UNKNOWN,
                  .caches = TYPICAL_CACHES};
    if (!take_cpuinfo_caches(&cpu.caches, processor))
        take_linux_caches(&cpu.caches, root);
    return cpu;
}
