#include "mpi/program/watch.h"

#include "cli/base/message.h"
#include "cli/base/ranks.h"

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TICKS_PER_SECOND = 20, TICKS_PER_BEAT = 5, HEARTBEAT_TAG = 1 };

static size_t timeout;
static pthread_t watcher;
static atomic_bool is_watching;

static bool receive_heartbeats(int from) {
    for (bool any = false;; any = true) {
        int waiting = 0;
        MPI_Iprobe(from, HEARTBEAT_TAG, MPI_COMM_WORLD, &waiting, MPI_STATUS_IGNORE);
        if (!waiting) return any;
        MPI_Recv(NULL, 0, MPI_BYTE, from, HEARTBEAT_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* Silence is counted in ticks, not by the clock, so that a whole job can be suspended. */
static void *watch(void *unused) {
    const int next = (int)((ranks_self() + 1) % ranks_count());
    const int previous = (int)((ranks_self() + ranks_count() - 1) % ranks_count());
    MPI_Request heartbeat;
    MPI_Send_init(NULL, 0, MPI_BYTE, next, HEARTBEAT_TAG, MPI_COMM_WORLD, &heartbeat);
    for (size_t tick = 0, silence = 0; is_watching; tick++) {
        if (tick % TICKS_PER_BEAT == 0) {
            int is_sent = 0;
            MPI_Test(&heartbeat, &is_sent, MPI_STATUS_IGNORE);
            if (is_sent) MPI_Start(&heartbeat);
            silence = receive_heartbeats(previous) ? 0 : silence + TICKS_PER_BEAT;
        }
        if (silence / TICKS_PER_SECOND >= timeout) {
            (void)fprintf(stderr, MESSAGE_PREFIX "rank %d is lost: no sign of life for %zu s\n",
                          previous, timeout);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / TICKS_PER_SECOND}, NULL);
    }
    MPI_Request_free(&heartbeat);
    return unused;
}

void watch_start(size_t timeout_seconds) {
    if (!timeout_seconds || ranks_count() == 1) return;
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE) {
        say("warning: this MPI serves only one thread, so --rank-timeout has no effect");
        return;
    }
    timeout = timeout_seconds;
    is_watching = true;
    if (pthread_create(&watcher, NULL, watch, NULL) == 0) return;
    is_watching = false;
    say("cannot start a thread");
    ranks_exit(EXIT_FAILURE);
}

void watch_stop(void) {
    if (atomic_exchange(&is_watching, false)) pthread_join(watcher, NULL);
}
