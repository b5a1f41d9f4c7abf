#include "ops/queue/doorbell.h"

#include "runtime/base/support.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

trivet_status trivet_doorbell_open(trivet_doorbell *bell, trivet_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return TRIVET_FAIL(error, TRIVET_ERROR_IO, "cannot make the queue's descriptor: %s",
                           strerror(errno));
    *bell = (trivet_doorbell){.reader = ends[0], .writer = ends[1]};
    return TRIVET_OK;
}

void trivet_doorbell_close(trivet_doorbell *bell) {
    if (bell->reader < 0) return;
    close(bell->reader);
    close(bell->writer);
}

void trivet_doorbell_set(trivet_doorbell *bell, bool value) {
    if (value == bell->is_set) return;
    char byte = 0;
    if ((value ? write(bell->writer, &byte, 1) : read(bell->reader, &byte, 1)) == 1 || !value)
        bell->is_set = value;
}

void trivet_doorbell_renew(trivet_doorbell *bell) {
    const int number = bell->reader;
    if (number < 0) return;
    close(bell->writer);
    if (trivet_doorbell_open(bell, NULL) != TRIVET_OK) {
        close(number);
        *bell = (trivet_doorbell){.reader = -1, .writer = -1};
        return;
    }
    dup3(bell->reader, number, O_CLOEXEC);
    close(bell->reader);
    bell->reader = number;
}
