/* Keeping out of the way of stream capture. */
#pragma once

#include "limiter/driver.h"

/* What a stream means to a function whose name ends in _ptsz, said so that the others agree. */
static inline CUstream stream_per_thread(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}

/* Whether work sent there is carried out. If it is captured into a graph, or is about to fail, a
 * call of ours on the stream could spoil the capture. */
static inline bool stream_is_live(CUstream stream)
{
    CUstreamCaptureStatus status;
    return REAL(cuStreamIsCapturing)(stream, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

/* While any thread captures in the global mode, even asking about an event spoils its capture,
 * unless the thread that asks is in the relaxed mode. Returns the mode to go back to. */
static inline CUstreamCaptureMode capture_relax(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    REAL(cuThreadExchangeStreamCaptureMode)(&mode);
    return mode;
}

static inline void capture_restore(CUstreamCaptureMode mode)
{
    REAL(cuThreadExchangeStreamCaptureMode)(&mode);
}
