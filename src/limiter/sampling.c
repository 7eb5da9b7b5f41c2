#include "limiter/sampling.h"

#include <stdatomic.h>

#include "limiter/units.h"

/* Knuth's linear congruential generator, whose upper half is the random one. */
#define MULTIPLIER UINT64_C(6364136223846793005)
#define INCREMENT UINT64_C(1442695040888963407)

/* The stride doubles every few samples and is cut on every round. Whatever the rate of launches, it
 * settles where a round has eight samples. */
enum {
    SAMPLES_TO_DOUBLE = 4,
    CUT = 4,
    STRIDE_MAX = 1 << 16,
    LOWER_HALF_BITS = 32,
};

static atomic_uint stride = 1; /* A power of two. */
static atomic_uint samples;
static atomic_bool takes_all;

static unsigned random_number(void)
{
    static _Thread_local uint64_t state __attribute__((tls_model("initial-exec")));
    state = (state ? state : (uint64_t)clock_now_ns()) * MULTIPLIER + INCREMENT;
    return (unsigned)(state >> LOWER_HALF_BITS);
}

unsigned sampling_draw(void)
{
    if (takes_all)
        return 1;
    unsigned weight = stride;
    if (random_number() & (weight - 1))
        return 0;
    if (++samples % SAMPLES_TO_DOUBLE == 0 && weight < STRIDE_MAX)
        stride = weight * 2;
    return weight;
}

void sampling_adjust(bool needs_every_launch)
{
    unsigned cut = stride / CUT;
    stride = cut ? cut : 1;
    samples = 0;
    takes_all = needs_every_launch;
}
