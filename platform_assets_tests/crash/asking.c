/* Preloaded into a command under test. Before each call that changes a file or talks to a server, it asks the test
 * what to do. At this level DuckDB, SQLite, Arrow and libpq are seen as well as Python is. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GO = 'g', NO_SPACE = 'n', HALF = 'h', CUT = 'c' };

static int test = -1;
static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

void ask_through(int socket) { test = socket; }

static char ask(const char *call, int fd, const char *text, size_t size) {
    char question[2048], answer = GO;
    if (test < 0) return GO;
    size_t head = snprintf(question, sizeof question, "%s %d ", call, fd);
    if (size > sizeof question - head) size = sizeof question - head;
    memcpy(question + head, text, size);
    pthread_mutex_lock(&one_at_a_time);
    syscall(SYS_write, test, question, head + size);
    while (syscall(SYS_read, test, &answer, 1) < 0 && errno == EINTR) {}
    pthread_mutex_unlock(&one_at_a_time);
    return answer;
}

#define ASK(call, fd, path) \
    char answer = ask(call, fd, path, strlen(path)); \
    if (answer == NO_SPACE) return errno = ENOSPC, -1
#define ASK_TO_WRITE(fd, size) \
    char answer = ask("write", fd, data, fd == STDERR_FILENO ? size : 0); \
    if (answer == NO_SPACE) return errno = ENOSPC, -1; \
    if (answer == HALF) size = (size + 1) / 2

static int opened(int folder, const char *path, int flags, int mode) {
    if (flags & O_TRUNC || (flags & O_CREAT && faccessat(folder, path, F_OK, 0))) { ASK("create", folder, path); }
    return syscall(SYS_openat, folder, path, flags, mode);
}

#define OPEN(folder) { \
    va_list rest; \
    va_start(rest, flags); \
    int mode = va_arg(rest, int); \
    va_end(rest); \
    return opened(folder, path, flags, mode); \
}
int open(const char *path, int flags, ...) OPEN(AT_FDCWD)
int open64(const char *path, int flags, ...) OPEN(AT_FDCWD)
int openat(int folder, const char *path, int flags, ...) OPEN(folder)
int openat64(int folder, const char *path, int flags, ...) OPEN(folder)

ssize_t write(int fd, const void *data, size_t size) { ASK_TO_WRITE(fd, size); return syscall(SYS_write, fd, data, size); }
ssize_t pwrite(int fd, const void *data, size_t size, off_t at) { ASK_TO_WRITE(fd, size); return syscall(SYS_pwrite64, fd, data, size, at); }
ssize_t pwrite64(int fd, const void *data, size_t size, off_t at) { return pwrite(fd, data, size, at); }
ssize_t writev(int fd, const struct iovec *parts, int count) { ASK("write", fd, ""); return syscall(SYS_writev, fd, parts, count); }
ssize_t sendfile64(int fd, int from, off_t *at, size_t size) { ASK("write", fd, ""); return syscall(SYS_sendfile, fd, from, at, size); }
int ftruncate(int fd, off_t size) { ASK("truncate", fd, ""); return syscall(SYS_ftruncate, fd, size); }
int ftruncate64(int fd, off_t size) { return ftruncate(fd, size); }
int rename(const char *from, const char *to) { ASK("rename", AT_FDCWD, to); return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0); }
int link(const char *from, const char *to) { ASK("rename", AT_FDCWD, to); return syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0); }

int mkdir(const char *path, mode_t mode) {
    if (access(path, F_OK)) { ASK("mkdir", AT_FDCWD, path); }
    return syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int unlinkat(int folder, const char *path, int flags) {
    if (!faccessat(folder, path, F_OK, 0)) { ASK("remove", folder, path); }
    return syscall(SYS_unlinkat, folder, path, flags);
}
int unlink(const char *path) { return unlinkat(AT_FDCWD, path, 0); }
int remove(const char *path) { return unlink(path) && (errno != EISDIR || rmdir(path)) ? -1 : 0; }

/* A sync ends a step. It is not carried out: it is slow, and a killed process loses nothing that it has written. */
int fsync(int fd) { ASK("sync", fd, ""); return 0; }
int fdatasync(int fd) { return fsync(fd); }

/* After CUT the server has done what it was told, and its reply is lost. */
ssize_t send(int fd, const void *data, size_t size, int flags) {
    char answer = ask("send", fd, data, size), reply[4096];
    ssize_t sent = sendto(fd, data, size, flags, NULL, 0);
    if (answer == CUT) {
        poll(&(struct pollfd){fd, POLLIN}, 1, 200);
        shutdown(fd, SHUT_RDWR);
        while (recv(fd, reply, sizeof reply, MSG_DONTWAIT) > 0) {}
    }
    return sent;
}
