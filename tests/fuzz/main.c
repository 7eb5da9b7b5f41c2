/* Usage: allot-fuzz --target=NAME [libFuzzer's flags] [CORPUS or SAMPLE]... */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "base/log.h"
#include "base/text.h"
#include "base/zone.h"
#include "fuzz.h"

#define TARGET_FLAG "--target="
#define SAMPLE_CPU_S_MAX 10
#define BYTEWISE_ONE_IN 4

static void fuzz_expressions(const struct buf *sample)
{
    check_cron(sample->bytes);
    check_pattern(sample->bytes);
    check_selector(sample->bytes);
}

static const struct target {
    const char *name;
    void (*run)(const struct buf *sample);
    bool takes_trees; /* Most changes to their bytes would only break the syntax. */
} targets[] = {
    {"json", fuzz_json, false},         {"yaml", fuzz_yaml, false},
    {"quantity", fuzz_quantity, false}, {"objects", fuzz_objects, true},
    {"csv", fuzz_csv, false},           {"expressions", fuzz_expressions, false},
    {"operator", fuzz_operator, true},  {"grpc", fuzz_grpc, false},
    {"http", fuzz_http, true},          {"limiter", fuzz_limiter, false},
};

static const struct target *target;

static void on_stall(int signal_number)
{
    (void)signal_number;
    abort(); /* libFuzzer then shows the stack, and saves the sample. */
}

/* libFuzzer's own timeout goes by the wall clock, and so fires on a busy machine. */
static void limit_cpu_time(time_t seconds)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

static const struct target *target_named(const char *flag)
{
    for (size_t i = 0; text_starts_with(flag, TARGET_FLAG) && i < COUNT_OF(targets); i++) {
        if (text_equal(flag + strlen(TARGET_FLAG), targets[i].name))
            return &targets[i];
    }
    return NULL;
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    target = *count > 1 ? target_named((*arguments)[1]) : NULL;
    if (!target) {
        fputs("the first argument must be " TARGET_FLAG "NAME; see docs/limits.md\n", stderr);
        exit(2);
    }
    log_configure(LEVEL_OFF, LOG_AS_TEXT);
    zone_init();
    signal(SIGPROF, on_stall);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* With no spare capacity, so that ASan sees a read past the NUL. */
    struct buf sample = {calloc(size + 1, 1), size, size + 1};
    CHECK(sample.bytes);
    memcpy(sample.bytes, bytes, size);
    limit_cpu_time(SAMPLE_CPU_S_MAX);
    target->run(&sample);
    limit_cpu_time(0);
    free(sample.bytes);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    bool as_tree = target->takes_trees && seed % BYTEWISE_ONE_IN;
    size_t new_size = as_tree ? mutate_tree(bytes, size, room, seed) : 0;
    return new_size ? new_size : LLVMFuzzerMutate(bytes, size, room);
}
