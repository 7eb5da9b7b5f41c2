#include "limiter/watcher.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "limiter/books.h"
#include "limiter/contexts.h"
#include "limiter/pools.h"
#include "limiter/sampling.h"
#include "limiter/say.h"
#include "limiter/share.h"
#include "limiter/units.h"

#define ROUND_NS (50 * MILLISECOND_NS)
#define EXIT_PATIENCE_NS SECOND_NS

static atomic_bool is_exiting, is_watching;

static void hear_neighbours(void)
{
    share_hear_neighbours();
    bool is_held = false;
    for (struct device *device = NULL; (device = tenant_next_device(device));)
        is_held = is_held || share_is_capped(device->card) || share_is_outranked(device->card);
    sampling_adjust(is_held);
}

static void make_round(void)
{
    hear_neighbours();
    books_lock();
    books_sweep_if_due();
    books_unlock();
    for (struct device *device = NULL; (device = tenant_next_device(device));) {
        pthread_mutex_lock(&device->lock);
        contexts_settle(device);
        pthread_mutex_unlock(&device->lock);
    }
    pools_refresh();
}

static void *watch(void *unused)
{
    pthread_setname_np(pthread_self(), "allot-limiter");
    for (bool goes_on = true; goes_on;) {
        clock_sleep(ROUND_NS);
        goes_on = !is_exiting;
        make_round();
    }
    is_watching = false;
    return unused;
}

/* Waits for a last round, or a program that exits after its kernel would never pay for it. This is
 * registered after the driver's own handlers, so it runs before they take the driver apart. The
 * wait is bounded because a signal handler may call exit() while its thread holds one of our locks.
 */
static void stop(void)
{
    is_exiting = true;
    int64_t deadline_ns = clock_now_ns() + EXIT_PATIENCE_NS;
    while (is_watching && tenant_has_joined() && clock_now_ns() < deadline_ns)
        clock_sleep(MILLISECOND_NS);
}

void watcher_start(void)
{
    hear_neighbours();
    atexit(stop);

    /* The program's signals are for its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error) {
        is_watching = true;
        pthread_detach(thread);
        return;
    }
    say("cannot start a thread (%s), so the compute share always binds", strerror(error));
    share_forget_neighbours();
    sampling_adjust(true);
}
