/*
 * All that the API client and the daemons take from the outside world: transport, clocks and
 * randomness. connection.h is the real one; the tests have a simulated one.
 *
 * There are no timers. Each component has a tick function, which does what is due and returns
 * when it next needs to run. Its owner calls it then, and after any callback.
 */
#pragma once

#include "base/rng.h"
#include "net/http.h"

struct platform {
    struct http_call *(*send)(struct platform *platform, const struct http_request *request);
    void (*cancel)(struct platform *platform, struct http_call *call);
    int64_t (*now_ms)(struct platform *platform);  /* Never goes back. */
    int64_t (*unix_ms)(struct platform *platform); /* Only for what people read. */
    struct rng rng;
};

static inline int64_t platform_now_ms(struct platform *platform)
{
    return platform->now_ms(platform);
}

/* Cancels `*call` if there is one, and clears it. */
static inline void platform_cancel(struct platform *platform, struct http_call **call)
{
    if (*call)
        platform->cancel(platform, *call);
    *call = NULL;
}
