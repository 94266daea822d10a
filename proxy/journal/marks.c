#include "proxy/journal/marks.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static off_t offset_of(int slot)
{
    return (off_t)slot * (off_t)sizeof(uint64_t);
}

int marks_open(const char *path, struct error *error)
{
    int marks = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (marks < 0) {
        error_set(error, "cannot open %s: %s", path, strerror(errno));
        return -1;
    }
    if (flock(marks, LOCK_EX | LOCK_NB) != 0) {
        error_set(error, "cannot lock %s: %s", path,
                  errno == EWOULDBLOCK ? "another amrmproxy is using this folder"
                                       : strerror(errno));
        close(marks);
        return -1;
    }
    return marks;
}

bool marks_are_at(int marks, const char *path)
{
    struct stat open, named;
    return fstat(marks, &open) == 0 && stat(path, &named) == 0 && open.st_dev == named.st_dev &&
           open.st_ino == named.st_ino;
}

bool marks_reserve(int marks, int slots, struct error *error)
{
    int failure = posix_fallocate(marks, 0, offset_of(slots));
    return failure == 0 || error_set(error, "cannot reserve the marks: %s", strerror(failure));
}

uint64_t marks_get(int marks, int slot)
{
    uint64_t mark = 0;
    return pread(marks, &mark, sizeof(mark), offset_of(slot)) < 0 ? UINT64_MAX : be64toh(mark);
}

bool marks_set(int marks, int slot, uint64_t revision, struct error *error)
{
    uint64_t mark = htobe64(revision);
    return pwrite(marks, &mark, sizeof(mark), offset_of(slot)) == sizeof(mark) ||
           error_set(error, "cannot set a mark: %s", strerror(errno));
}
