#include "net/loop.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#include "base/check.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"

#define US_PER_MS 1000

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / MILLISECOND_NS;
}

int64_t loop_now_ms(void)
{
    return read_clock_ms(CLOCK_BOOTTIME);
}

int64_t loop_unix_ms(void)
{
    return read_clock_ms(CLOCK_REALTIME);
}

static void on_wake(evutil_socket_t signal_number, short what, void *context)
{
    (void)signal_number;
    struct loop *loop = context;
    loop->stop_requests += (what & EV_SIGNAL) != 0;
}

static void on_library_message(int severity, const char *message)
{
    log_write(severity >= EVENT_LOG_WARN ? LEVEL_WARN : LEVEL_DEBUG, "libevent: %s", message);
}

/* The usual soft limit of 1,024 is for programs that use select(). */
static size_t raise_descriptor_limit(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    const struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void loop_init(struct loop *loop)
{
    signal(SIGPIPE, SIG_IGN);
    event_set_log_callback(on_library_message);
    *loop = (struct loop){event_base_new(), .descriptors_max = raise_descriptor_limit()};
    CHECK(loop->base);
    loop->timer = evtimer_new(loop->base, on_wake, loop);
    loop->on_sigterm = evsignal_new(loop->base, SIGTERM, on_wake, loop);
    loop->on_sigint = evsignal_new(loop->base, SIGINT, on_wake, loop);
    evsignal_add(loop->on_sigterm, NULL);
    evsignal_add(loop->on_sigint, NULL);
}

void loop_free(struct loop *loop)
{
    event_free(loop->timer);
    event_free(loop->on_sigterm);
    event_free(loop->on_sigint);
    event_base_free(loop->base);
}

void loop_set_timer(struct event *timer, int64_t delay_ms)
{
    struct timeval delay = {delay_ms / SECOND_MS, delay_ms % SECOND_MS * US_PER_MS};
    evtimer_add(timer, &delay);
}

void loop_nap(int64_t delay_ms)
{
    const struct timespec delay = {delay_ms / SECOND_MS, delay_ms % SECOND_MS * MILLISECOND_NS};
    nanosleep(&delay, NULL);
}

void loop_defer(struct loop *loop, struct loop_task *task)
{
    list_append(&loop->tasks, &task->link);
}

void loop_run_tasks(struct loop *loop)
{
    for (struct link *link; (link = list_pop(&loop->tasks));) {
        struct loop_task *task = CONTAINER_OF(link, struct loop_task, link);
        task->run(task);
    }
}

void loop_wait(struct loop *loop, int64_t deadline_ms)
{
    loop_run_tasks(loop);
    int64_t now_ms = loop_now_ms();
    if (deadline_ms == NEVER)
        evtimer_del(loop->timer);
    else
        loop_set_timer(loop->timer, deadline_ms > now_ms ? deadline_ms - now_ms : 0);
    event_base_loop(loop->base, EVLOOP_ONCE);
}
