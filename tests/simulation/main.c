/* The fault simulation as a program. See docs/simulation.md. */
#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "simulation/run.h"

#define USAGE                                                                                      \
    "usage: fault-simulation FIRST COUNT   run so many seeds, with a line for each\n"              \
    "       fault-simulation SEED          replay one, with all that happens on standard error\n"
#define EXIT_USAGE 2

/* Each line is flushed, so that a crash shows which seed was next. */
static void report(int64_t seed, const struct outcome *outcome)
{
    printf("seed %" PRId64 " %016" PRIx64 " %s%s\n", seed, outcome->digest,
           outcome->has_failed ? "fails " : "passes", outcome->failure.text);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    int64_t first;
    int64_t count = 1;
    bool replays = argc == 2;
    if (argc < 2 || argc > 3 || !text_to_int(argv[1], &first) ||
        !(replays || text_to_int(argv[2], &count))) {
        fputs(USAGE, stderr);
        return EXIT_USAGE;
    }
    log_configure(replays ? LEVEL_DEBUG : LEVEL_OFF, LOG_AS_TEXT);
    int64_t sums[OCCURRENCE_COUNT] = {0};
    bool has_failed = false;
    for (int64_t seed = first; seed - first < count; seed++) {
        const struct outcome outcome = run_seed((uint64_t)seed, replays);
        report(seed, &outcome);
        has_failed |= outcome.has_failed;
        for (enum occurrence occurrence = 0; occurrence < OCCURRENCE_COUNT; occurrence++)
            sums[occurrence] += outcome.counts[occurrence];
    }
    for (enum occurrence occurrence = 0; occurrence < OCCURRENCE_COUNT; occurrence++)
        printf("count %" PRId64 " %s\n", sums[occurrence], occurrence_names[occurrence]);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
