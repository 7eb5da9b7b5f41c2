#include "net/multi.h"

#include <event2/event.h>

#include "base/check.h"

static void on_event(evutil_socket_t socket, short what, void *context)
{
    struct multi *multi = context;
    int events = (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0);
    int count;
    curl_multi_socket_action(multi->handle, what & EV_TIMEOUT ? CURL_SOCKET_TIMEOUT : socket,
                             events, &count);
    const CURLMsg *message;
    while ((message = curl_multi_info_read(multi->handle, &count))) {
        void *transfer_context;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer_context);
        multi->on_done(transfer_context, message->data.result);
    }
}

static int on_socket_change(CURL *easy, curl_socket_t socket, int wanted, void *context,
                            void *event)
{
    (void)easy;
    struct multi *multi = context;
    if (event)
        event_free(event);
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    int what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
    event = event_new(multi->loop->base, socket, (short)(what | EV_PERSIST), on_event, multi);
    event_add(event, NULL);
    curl_multi_assign(multi->handle, socket, event);
    return 0;
}

static int on_timer_change(CURLM *handle, long delay_ms, void *context)
{
    (void)handle;
    struct multi *multi = context;
    if (delay_ms < 0)
        evtimer_del(multi->timer);
    else
        loop_set_timer(multi->timer, delay_ms);
    return 0;
}

void multi_init(struct multi *multi, struct loop *loop, multi_callback *on_done)
{
    *multi =
        (struct multi){curl_multi_init(), loop, evtimer_new(loop->base, on_event, multi), on_done};
    CHECK(multi->handle && multi->timer);
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
}

void multi_free(struct multi *multi)
{
    curl_multi_cleanup(multi->handle);
    event_free(multi->timer);
}
