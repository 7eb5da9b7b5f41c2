#include "node/helpers.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DYING_MAX 8

/* The report is read at the tick that follows. */
static void wake(evutil_socket_t socket, short what, void *context)
{
    (void)socket, (void)what, (void)context;
}

/* Returns an errno value. Whatever the library prints goes to the log. */
static int spawn(pid_t *pid, char *job, int socket)
{
    char *argv[] = {"allot", HELPER_COMMAND, job, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int problem = posix_spawn(pid, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

static bool launch(struct helpers *helpers, struct helper *helper, char *job, struct err *err)
{
    if (helpers->dying.count >= DYING_MAX)
        return err_set(err, "%d processes are stuck in the driver", DYING_MAX);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return err_set(err, "cannot make a socket: %s", strerror(errno));
    pid_t pid;
    int problem = spawn(&pid, job, ends[1]);
    close(ends[1]);
    if (problem) {
        close(ends[0]);
        return err_set(err, "cannot start a process for NVML: %s", strerror(problem));
    }
    *helper = (struct helper){
        pid, ends[0],
        .readable = event_new(helpers->loop->base, ends[0], EV_READ | EV_PERSIST, wake, NULL)};
    CHECK(helper->readable && event_add(helper->readable, NULL) == 0);
    return true;
}

bool helper_start(struct helpers *helpers, struct helper *helper, enum helper_job job,
                  json_t *details, struct err *err)
{
    CHECK(!helper->pid);
    json_with(details, "job", json_integer(job));
    json_with(details, "root", json_printable(text_or(helpers->options.root, "/")));
    json_with(details, "sysfs", json_printable(text_or(helpers->options.sysfs, "/sys")));
    char *text = json_to_text_new(details);
    bool ok = launch(helpers, helper, text, err);
    free(text);
    return ok;
}

const struct value *helper_receive(struct helpers *helpers, struct helper *helper)
{
    if (!helper->pid || helper->has_ended)
        return NULL;
    char packet[REPORT_BYTES_MAX];
    ssize_t length = recv(helper->socket, packet, sizeof packet, MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return NULL;
    struct err ignored;
    const struct value *report =
        length > 0 ? document_parse(&helpers->report, packet, (size_t)length, &ignored) : NULL;
    helper->has_ended = !report;
    return report;
}

void helper_stop(struct helpers *helpers, struct helper *helper)
{
    if (!helper->pid)
        return;
    kill(helper->pid, SIGKILL);
    VEC_PUSH(&helpers->dying, helper->pid);
    event_free(helper->readable);
    close(helper->socket);
    *helper = (struct helper){0};
}

void helpers_reap(struct helpers *helpers)
{
    for (size_t i = helpers->dying.count; i-- > 0;) {
        if (waitpid(helpers->dying.items[i], NULL, WNOHANG) != 0)
            VEC_REMOVE(&helpers->dying, i);
    }
}

void helpers_free(struct helpers *helpers)
{
    helpers_reap(helpers);
    VEC_FREE(&helpers->dying);
    document_free(&helpers->report);
}
