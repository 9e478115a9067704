#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/proc.h"

static bool write_all(int file, const void *bytes, size_t size) {
    return write(file, bytes, size) == (ssize_t)size;
}

static void write_setting(const char *path, const char *text) {
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        write_all(file, text, strlen(text));
        close(file);
    }
}

void system_make_expendable(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    write_setting("/proc/self/oom_score_adj", "1000");
}

bool system_adopt_orphans(bool on) {
    return prctl(PR_SET_CHILD_SUBREAPER, (unsigned long)on) == 0;
}

bool system_send_files(int socket, int first, int second) {
    const int files[] = {first, second};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof files)] = {0};
    struct iovec data = {&(char){0}, 1};
    const struct msghdr message = {.msg_iov = &data,
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    struct cmsghdr *header = (struct cmsghdr *)control;
    header->cmsg_len = CMSG_LEN(sizeof files);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), files, sizeof files);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
}

int system_memory_file(const char *name, const void *bytes, size_t size) {
    const int file = memfd_create(name, MFD_CLOEXEC);
    if (file < 0 || size == 0 || write_all(file, bytes, size))
        return file;
    close(file);
    errno = EFBIG; /* a short write does not set errno */
    return -1;
}

short_text system_path_of(int file) {
    return text_short("/proc/self/fd/%d", file);
}

void system_return_free_memory(void) {
    malloc_trim(0);
}

static bool transfer(__typeof__(process_vm_readv) move, pid_t pid, uint64_t address, char *local,
                     size_t bytes) {
    while (bytes > 0) {
        const struct iovec here = {local, bytes}, there = {(void *)(uintptr_t)address, bytes};
        const ssize_t moved = move(pid, &here, 1, &there, 1, 0);
        if (moved <= 0)
            return false;
        local += moved, address += (uint64_t)moved, bytes -= (size_t)moved;
    }
    return true;
}

bool system_read_memory(pid_t pid, uint64_t address, void *to, size_t bytes) {
    return transfer(process_vm_readv, pid, address, to, bytes);
}

bool system_write_memory(pid_t pid, uint64_t address, const void *from, size_t bytes) {
    return transfer(process_vm_writev, pid, address, (char *)from, bytes);
}

static int64_t resident_bytes(pid_t pid, const char *key) {
    const short_text path = text_short("/proc/%d/status", (int)pid);
    return (proc_field(path.text, key, 0) - proc_field(path.text, "RssFile:", 0)) * 1024;
}

int64_t system_mark_memory(pid_t pid) {
    write_setting(text_short("/proc/%d/clear_refs", (int)pid).text, "5");
    return resident_bytes(pid, "VmRSS:");
}

int64_t system_peak_memory(pid_t pid) {
    return resident_bytes(pid, "VmHWM:");
}

int64_t system_available_memory(void) {
    return proc_field("/proc/meminfo", "MemAvailable:", INT64_MAX / 1024) * 1024;
}

char *system_huge_pages(void) {
    char line[128] = "", mode[32] = "never";
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "re");
    if (file) {
        if (fgets(line, sizeof line, file) && strchr(line, '['))
            sscanf(strchr(line, '['), "[%31[^]]", mode);
        fclose(file);
    }
    return must(strdup(mode));
}

const char *system_own_program(void) {
    static char path[PATH_MAX];
    return *path || realpath("/proc/self/exe", path) ? path : "opmark";
}

char *system_beside_program(const char *relative) {
    const char *program = system_own_program(), *slash = strrchr(program, '/');
    return text_format("%.*s%s", slash ? (int)(slash - program + 1) : 0, program, relative);
}
