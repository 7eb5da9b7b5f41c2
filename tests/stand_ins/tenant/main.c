/* cuda-tenant [WAY]: takes the first card, then obeys a command on each line of its input.
 *
 *   alloc ROUTE BYTES     allocates; the value is a handle
 *   free ROUTE HANDLE
 *   churn ROUTE BYTES N   allocates and frees N times, refused or not
 *   hoard ROUTE BYTES N   allocates up to N times; the value is how many succeeded
 *   launch KIND NS N      launches N kernels of that length
 *   sync                  waits for them
 *   total, left           the card's memory, and what is free of it
 *   use - ORDINAL         retains that card's primary context and makes it current
 *   release, reset        the current card's primary context
 *   leave                 leaves the thread without a context
 *   capture, end          a capture on a stream of its own
 *   fork - HANDLE         a child frees that buffer, allocates, and stays until the input ends
 *
 * It answers the start and each command with a line: the CUresult, a value, and the nanoseconds
 * taken. ways.c, routes.c and kernels.c have the names. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tenant.h"

enum {
    LINE_SIZE = 256,
    DECIMAL = 10,
    WRONG_USAGE = 2
};

struct command {
    const char *noun;
    const struct route *route;
    union {
        uint64_t number;
        void *handle;
    };
    uint64_t count;
    union {
        uint64_t value;
        void *new_handle;
    };
};

static CUstream capturing;

static CUresult allocate(struct command *command)
{
    return command->route->allocate(command->number, &command->new_handle);
}

static CUresult give_back(struct command *command)
{
    return command->route->free(command->handle);
}

static CUresult churn(struct command *command)
{
    CUresult result = CUDA_SUCCESS;
    for (uint64_t i = 0; i < command->count && !result; i++) {
        result = allocate(command);
        if (result == CUDA_SUCCESS)
            result = command->route->free(command->new_handle);
        else if (result == CUDA_ERROR_OUT_OF_MEMORY)
            result = CUDA_SUCCESS;
    }
    return result;
}

static CUresult hoard(struct command *command)
{
    void *handle;
    while (command->value < command->count && !command->route->allocate(command->number, &handle))
        command->value++;
    return CUDA_SUCCESS;
}

static CUresult launch(struct command *command)
{
    return kernels_launch(command->noun, (int64_t)command->number, command->count);
}

static CUresult synchronize(struct command *command)
{
    return cuStreamSynchronize(way_stream());
}

static CUresult total(struct command *command)
{
    return CU(cuDeviceTotalMem_v2)(&command->value, current_card().id);
}

static CUresult left(struct command *command)
{
    size_t total_bytes;
    return CU(cuMemGetInfo_v2)(&command->value, &total_bytes);
}

static CUresult use(struct command *command)
{
    CUcontext context;
    CUresult result = CU(cuDevicePrimaryCtxRetain)(&context, (CUdevice)command->number);
    return result ? result : cuCtxSetCurrent(context);
}

static CUresult release(struct command *command)
{
    return CU(cuDevicePrimaryCtxRelease_v2)(current_card().id);
}

static CUresult reset(struct command *command)
{
    return CU(cuDevicePrimaryCtxReset_v2)(current_card().id);
}

static CUresult leave(struct command *command)
{
    return cuCtxSetCurrent(NULL);
}

static CUresult begin_capture(struct command *command)
{
    cuStreamCreate(&capturing, 0);
    return cuStreamBeginCapture_v2(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static CUresult end_capture(struct command *command)
{
    return cuStreamEndCapture(capturing, (CUgraph *)&command->new_handle);
}

/* The result is that of the child's allocation. */
static CUresult fork_child(struct command *command)
{
    int ends[2];
    CUresult result = CUDA_SUCCESS;
    if (pipe(ends) < 0)
        abort();
    if (fork() == 0) {
        CU(cuMemFree_v2)(command->number);
        result = CU(cuMemAlloc_v2)(&(CUdeviceptr){0}, MIB);
        if (write(ends[1], &result, sizeof result) == sizeof result)
            poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1);
        exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (read(ends[0], &result, sizeof result) != sizeof result)
        abort();
    close(ends[0]);
    return result;
}

static CUresult start(struct command *command)
{
    CUresult result = CU(cuInit)(0);
    return result ? result : use(command);
}

static const struct verb {
    const char *name;
    CUresult (*run)(struct command *command);
    bool needs_route;
} verbs[] = {
    {"alloc", allocate, true},
    {"free", give_back, true},
    {"churn", churn, true},
    {"hoard", hoard, true},
    {"launch", launch, false},
    {"sync", synchronize, false},
    {"total", total, false},
    {"left", left, false},
    {"use", use, false},
    {"release", release, false},
    {"reset", reset, false},
    {"leave", leave, false},
    {"capture", begin_capture, false},
    {"end", end_capture, false},
    {"fork", fork_child, false},
};

static void answer(CUresult (*run)(struct command *command), struct command command)
{
    int64_t start_ns = clock_now_ns();
    CUresult result = run(&command);
    printf("%d %" PRIu64 " %" PRId64 "\n", result, command.value, clock_now_ns() - start_ns);
    fflush(stdout);
}

static const char *next_word(char **rest)
{
    const char *word = strsep(rest, " \n");
    return word ? word : "";
}

static bool obey(char *line)
{
    const char *name = next_word(&line);
    struct command command = {.noun = next_word(&line)};
    command.route = route_named(command.noun);
    command.number = strtoull(next_word(&line), NULL, DECIMAL);
    command.count = strtoull(next_word(&line), NULL, DECIMAL);
    for (const struct verb *verb = verbs; verb < verbs + sizeof verbs / sizeof *verbs; verb++) {
        if (strcmp(verb->name, name) == 0 && (command.route || !verb->needs_route)) {
            answer(verb->run, command);
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    if (argc > 1 && !way_choose(argv[1]))
        return WRONG_USAGE;
    answer(start, (struct command){0});
    for (char line[LINE_SIZE]; fgets(line, sizeof line, stdin);)
        if (!obey(line))
            return WRONG_USAGE;
    return EXIT_SUCCESS;
}
