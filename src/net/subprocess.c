#include "net/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/vec.h"

#define OUTPUT_BYTES_MAX (1 << 20)
#define READ_BYTES 4096

typedef VEC(char *) string_vec;

static bool is_overridden(const char *variable, struct strings overrides)
{
    size_t through_equals = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < overrides.count; i++) {
        if (strncmp(variable, overrides.items[i], through_equals) == 0)
            return true;
    }
    return false;
}

static void push_all_and_end(string_vec *vec, struct strings strings)
{
    for (size_t i = 0; i < strings.count; i++)
        VEC_PUSH(vec, (char *)strings.items[i]);
    VEC_PUSH(vec, NULL);
}

/* In a process group of its own, so that killing it takes its children too. */
static int spawn(pid_t *pid, char **argv, char **envp, int output, int errors)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    int problem = posix_spawnp(pid, argv[0], &actions, &attributes, argv, envp);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

/* Returns an errno value. */
static int spawn_with_pipes(struct subprocess *process, char **argv, char **envp)
{
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    int problem = pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC)
                      ? errno
                      : spawn(&process->pid, argv, envp, output[1], errors[1]);
    close(output[1]);
    close(errors[1]);
    process->pipes[0] = output[0];
    process->pipes[1] = errors[0];
    for (size_t i = 0; i < COUNT_OF(process->pipes); i++) {
        if (problem)
            close(process->pipes[i]);
        else
            fcntl(process->pipes[i], F_SETFL, O_NONBLOCK);
    }
    return problem;
}

bool subprocess_start(struct subprocess *process, const char *command, struct strings arguments,
                      struct strings env, struct err *err)
{
    string_vec argv = {0};
    VEC_PUSH(&argv, (char *)command);
    push_all_and_end(&argv, arguments);
    string_vec envp = {0};
    for (char **variable = environ; *variable; variable++) {
        if (!is_overridden(*variable, env))
            VEC_PUSH(&envp, *variable);
    }
    push_all_and_end(&envp, env);

    *process = (struct subprocess){0};
    int problem = spawn_with_pipes(process, argv.items, envp.items);
    VEC_FREE(&argv);
    VEC_FREE(&envp);
    if (!problem)
        return true;
    process->pid = 0;
    return err_set(err, "%s", strerror(problem));
}

static void drain(int pipe, struct buf *into)
{
    char piece[READ_BYTES];
    ssize_t length;
    while (into->length < OUTPUT_BYTES_MAX && (length = read(pipe, piece, sizeof piece)) > 0)
        buf_append(into, piece, (size_t)length);
}

static void forget(struct subprocess *process)
{
    close(process->pipes[0]);
    close(process->pipes[1]);
    process->pid = 0;
}

bool subprocess_poll(struct subprocess *process)
{
    int status = 0;
    bool ended = waitpid(process->pid, &status, WNOHANG) != 0;
    drain(process->pipes[0], &process->output);
    drain(process->pipes[1], &process->errors);
    if (ended) {
        process->succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
        forget(process);
    }
    return ended;
}

void subprocess_free(struct subprocess *process)
{
    if (process->pid) {
        kill(-process->pid, SIGKILL);
        waitpid(process->pid, NULL, 0);
        forget(process);
    }
    buf_free(&process->output);
    buf_free(&process->errors);
}
