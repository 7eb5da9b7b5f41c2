#include "limiter/turn.h"

#include "limiter/contexts.h"
#include "limiter/sampling.h"
#include "limiter/share.h"
#include "limiter/stream.h"
#include "limiter/units.h"

/* No launch waits longer for something that may never happen: for a higher priority to fall silent,
 * or for a kernel that may itself be waiting for this thread. */
#define PATIENCE_NS SECOND_NS
#define LONG_PATIENCE_NS (30 * SECOND_NS) /* Where kernels are known to take seconds. */
#define QUEUE_POLL_NS (200 * MICROSECOND_NS)
#define NAP_MAX_NS (20 * MILLISECOND_NS) /* A share may cease to bind at any time. */

static void wait_for_higher_priority(int card)
{
    int64_t now_ns = clock_now_ns(), deadline_ns = now_ns + PATIENCE_NS;
    for (; share_is_outranked(card) && now_ns < deadline_ns; now_ns = clock_now_ns()) {
        share_want(card, now_ns);
        clock_sleep(NAP_MAX_NS);
    }
}

static bool has_room(struct context *context, struct lane lane)
{
    pthread_mutex_lock(&context->device->lock);
    bool is_roomy = timeline_has_room(&context->timeline, lane);
    if (!is_roomy) {
        timeline_settle(&context->timeline, context->device->card);
        is_roomy = timeline_has_room(&context->timeline, lane);
    }
    pthread_mutex_unlock(&context->device->lock);
    return is_roomy;
}

static int64_t patience_with(struct context *context)
{
    pthread_mutex_lock(&context->device->lock);
    int64_t longest_ns = context->timeline.longest_ns;
    pthread_mutex_unlock(&context->device->lock);
    return ns_min(PATIENCE_NS + longest_ns, LONG_PATIENCE_NS);
}

/* Or else a thousand long kernels could be queued before the first is charged. */
static void wait_for_room(struct context *context, struct lane lane)
{
    int64_t start_ns = clock_now_ns();
    while (!has_room(context, lane) && clock_now_ns() - start_ns < patience_with(context))
        clock_sleep(QUEUE_POLL_NS);
}

static void wait_until_paid(int card)
{
    for (;;) {
        int64_t now_ns = clock_now_ns();
        int64_t owed_ns = share_want(card, now_ns) - now_ns;
        if (owed_ns <= 0)
            return;
        clock_sleep(ns_min(owed_ns, NAP_MAX_NS));
    }
}

static void hand_back(struct turn turn, bool is_running)
{
    pthread_mutex_lock(&turn.context->device->lock);
    if (is_running)
        timeline_add_running(&turn.context->timeline, turn.span);
    else
        timeline_add_idle(&turn.context->timeline, turn.span);
    pthread_mutex_unlock(&turn.context->device->lock);
}

/* Recording can block while the stream is full, so it is done without the lock. */
static struct turn start_timing(struct context *context, struct lane lane, unsigned weight)
{
    pthread_mutex_lock(&context->device->lock);
    struct turn turn = {context, timeline_take_span(&context->timeline)};
    pthread_mutex_unlock(&context->device->lock);
    if (!turn.span)
        return turn;
    turn.span->lane = lane;
    turn.span->weight = weight;
    turn.span->launched_ns = clock_now_ns();
    if (REAL(cuEventRecord)(turn.span->start, lane.stream) == CUDA_SUCCESS)
        return turn;
    hand_back(turn, false);
    return (struct turn){0};
}

struct turn turn_begin(CUstream stream)
{
    unsigned weight = sampling_draw();
    struct context *context = weight ? context_current() : NULL;
    if (!context || !stream_is_live(stream))
        return (struct turn){0};
    int card = context->device->card;
    struct lane lane = lane_of(stream);
    wait_for_higher_priority(card);
    if (share_is_capped(card))
        wait_for_room(context, lane);
    wait_until_paid(card);
    return start_timing(context, lane, weight);
}

CUresult turn_end(struct turn turn, CUresult result)
{
    struct span *span = turn.span;
    if (span)
        hand_back(turn, result == CUDA_SUCCESS &&
                            REAL(cuEventRecord)(span->end, span->lane.stream) == CUDA_SUCCESS);
    return result;
}
