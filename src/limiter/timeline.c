#include "limiter/timeline.h"

#include "limiter/share.h"
#include "limiter/stream.h"
#include "limiter/units.h"

/* Enough work to keep the card busy while the launching thread sleeps. */
#define QUEUED_MAX_NS (10 * MILLISECOND_NS)

enum {
    QUEUED_MAX = TIMELINE_SPANS / 2,
    LONGEST_DECAY = 8, /* Each launch takes this fraction off the longest. */
};

struct lane lane_of(CUstream stream)
{
    return (struct lane){
        .stream = stream ? stream : CU_STREAM_LEGACY,
        .thread = stream == CU_STREAM_PER_THREAD ? pthread_self() : 0,
    };
}

static bool lanes_equal(struct lane a, struct lane b)
{
    return a.stream == b.stream && a.thread == b.thread;
}

bool timeline_has_room(const struct timeline *timeline, struct lane lane)
{
    if (!timeline->idle && timeline->spans_made == TIMELINE_SPANS)
        return false;
    int queued = 0;
    for (int i = 0; i < timeline->running_count; i++)
        queued += lanes_equal(timeline->running[i]->lane, lane);
    int64_t each_ns = timeline->longest_ns ? timeline->longest_ns : QUEUED_MAX_NS;
    return queued < QUEUED_MAX && queued * each_ns < QUEUED_MAX_NS;
}

static bool have_event(CUevent *event)
{
    if (*event)
        return true;
    CUstreamCaptureMode mode = capture_relax();
    if (REAL(cuEventCreate)(event, CU_EVENT_DEFAULT) != CUDA_SUCCESS)
        *event = NULL;
    capture_restore(mode);
    return *event != NULL;
}

struct span *timeline_take_span(struct timeline *timeline)
{
    if (!timeline->idle && timeline->spans_made < TIMELINE_SPANS)
        timeline_add_idle(timeline, &timeline->spans[timeline->spans_made++]);
    struct span *span = timeline->idle;
    if (!span || !have_event(&span->start) || !have_event(&span->end))
        return NULL;
    timeline->idle = span->next;
    return span;
}

void timeline_add_running(struct timeline *timeline, struct span *span)
{
    timeline->running[timeline->running_count++] = span;
}

void timeline_add_idle(struct timeline *timeline, struct span *span)
{
    span->next = timeline->idle;
    timeline->idle = span;
}

static bool time_between(CUevent from, CUevent to, int64_t *ns)
{
    float ms;
    if (REAL(cuEventElapsedTime)(&ms, from, to) != CUDA_SUCCESS)
        return false;
    *ns = (int64_t)((double)ms * MILLISECOND_NS);
    return true;
}

/* Places the span on the host's clock, where it can be compared with those of other processes. It
 * began after its launch and has ended by now, which keeps the two clocks from drifting apart. */
static struct interval place(const struct timeline *timeline, const struct span *span,
                             int64_t length_ns, int64_t now_ns)
{
    int64_t start_ns = span->launched_ns, after_anchor_ns;
    if (timeline->anchor && time_between(timeline->anchor, span->start, &after_anchor_ns))
        start_ns = ns_max(start_ns, timeline->anchor_ns + after_anchor_ns);
    start_ns = ns_min(start_ns, now_ns - length_ns);
    return (struct interval){start_ns, start_ns + length_ns};
}

static void count(struct timeline *timeline, struct span *span, int card)
{
    int64_t length_ns, now_ns = clock_now_ns();
    if (!time_between(span->start, span->end, &length_ns) || length_ns < 0)
        return;
    struct interval busy = place(timeline, span, length_ns, now_ns);
    share_count(card, busy, span->weight, now_ns);
    timeline->longest_ns =
        ns_max(length_ns, timeline->longest_ns - timeline->longest_ns / LONGEST_DECAY);

    CUevent spare = timeline->anchor;
    timeline->anchor = span->end;
    timeline->anchor_ns = busy.end_ns;
    span->end = spare;
}

void timeline_settle(struct timeline *timeline, int card)
{
    CUstreamCaptureMode mode = capture_relax();
    struct lane unfinished = {0}; /* What is behind an unfinished launch need not be asked. */
    int kept = 0;
    for (int i = 0; i < timeline->running_count; i++) {
        struct span *span = timeline->running[i];
        if (lanes_equal(span->lane, unfinished) ||
            REAL(cuEventQuery)(span->end) == CUDA_ERROR_NOT_READY) {
            unfinished = span->lane;
            timeline->running[kept++] = span;
        } else {
            count(timeline, span, card);
            timeline_add_idle(timeline, span);
        }
    }
    timeline->running_count = kept;
    capture_restore(mode);
}
