/* The command's wrappers for system calls and files that only Linux has. */
#ifndef TOOL_SYSTEM_H
#define TOOL_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/types.h>

#include "base/text.h"

/* Makes this process die with its parent, and be the first that is killed if memory runs out. */
void system_make_expendable(void);

/* While this is on, a descendant whose parent exits becomes a child of this process. */
bool system_adopt_orphans(bool on);
/* Passes two descriptors over a local socket, with one byte of data. */
bool system_send_files(int socket, int first, int second);

/* Creates a file in memory, which is closed on exec. On failure it returns -1 and sets errno. */
int system_memory_file(const char *name, const void *bytes, size_t size);
/* The path by which a process can open one of its own descriptors again. */
short_text system_path_of(int file);

/* These access the memory of a child process. On failure, errno says why. */
bool system_read_memory(pid_t pid, uint64_t address, void *to, size_t bytes);
bool system_write_memory(pid_t pid, uint64_t address, const void *from, size_t bytes);

/* Resident memory, without mapped files. The first gives the current amount and resets the peak;
 * the second gives the peak since then. */
int64_t system_mark_memory(pid_t pid);
int64_t system_peak_memory(pid_t pid);

/* The bytes that the whole machine still has available. */
int64_t system_available_memory(void);
void system_return_free_memory(void);

/* This is inline because backend modules do not link with the command. */
static inline void system_ask_for_huge_pages(void *memory, size_t bytes) {
    madvise(memory, bytes, MADV_HUGEPAGE);
}

/* "always", "madvise" or "never"; for the caller to free. */
char *system_huge_pages(void);

/* The length of Arm's scalable vectors, or 0 on a CPU without them. */
static inline int system_sve_bytes(void) {
    const int length = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
    return length < 0 ? 0 : length & PR_SVE_VL_LEN_MASK;
}

const char *system_own_program(void);
/* For the caller to free. */
char *system_beside_program(const char *relative);

#endif
