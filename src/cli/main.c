#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "node/helper_protocol.h"
#include "node/nvml_helper.h"

/* A distribution's libcurl loads GnuTLS for protocols that we never speak, and its start-up costs
 * most of a megabyte. This is GnuTLS's own hook to leave that to whoever does use it. */
int gnutls_starts_on_demand(void) __asm__("_gnutls_global_init_skip");

int gnutls_starts_on_demand(void)
{
    return true;
}

static const struct {
    const char *name, *summary;
    enum exit_status (*run)(struct strings arguments, struct arena *arena);
} commands[] = {
    {"scheduler", "Bind pods to nodes and cards on a cluster.", scheduler_command},
    {"controller", "Run Volcano's Jobs, and open and close its Queues.", controller_command},
    {"operator", "Bring GPU nodes up, and keep their drivers current.", operator_command},
    {"detector", "Label a node with its hardware, for the operator.", detector_command},
    {"agent", "Publish a node's cards, and hand them to containers.", agent_command},
    {"dashboard", "Serve a live web page of cards, queues and waiting pods.", dashboard_command},
    {"top", "Show a cluster's cards, their tenants, and its queues.", top_command},
    {"why", "Say why a pod or a job waits, and what would let it run.", why_command},
    {"doctor", "Check a cluster, and say how to fix what is wrong.", doctor_command},
    {"simulate", "Show where pods would go, from manifests or kubectl dumps.", simulate_command},
    {"cards", "Show this machine's cards and their health.", cards_command},
    {"job", "Run, list, view, suspend, resume and delete Jobs.", job_command},
    {"queue", "Create, list, open, close and delete Queues.", queue_command},
    {"pod", "List the pods of Jobs and Queues.", pod_command},
    {"jobflow", "Manage JobFlows, which run Jobs in order.", jobflow_command},
    {"jobtemplate", "Manage the JobTemplates that JobFlows name.", jobtemplate_command},
};

static void print_help(FILE *stream)
{
    fputs("allot shares and schedules GPUs on Kubernetes.\n\n"
          "Usage: allot COMMAND [FLAG]...\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-13s%s\n", commands[i].name, commands[i].summary);
    fputs("\nFlags:\n"
          "  -h, --help     Print this help. Each command has its own.\n"
          "      --version  Print the version.\n"
          "\nExamples:\n"
          "  allot simulate examples/cluster\n"
          "  allot scheduler --kubeconfig ~/.kube/config\n",
          stream);
}

static enum exit_status run(const char *name, struct strings arguments, struct arena *arena)
{
    static const char *help_only[] = {"--help"};
    if (text_equal(name, "help") && arguments.count) {
        name = arguments.items[0];
        arguments = (struct strings){help_only, COUNT_OF(help_only)};
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(name, commands[i].name))
            return commands[i].run(arguments, arena);
    }
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help"))
        print_help(stdout);
    else if (text_equal(name, "--version") || text_equal(name, "version"))
        puts("allot " ALLOT_VERSION);
    else
        return usage_error("", "there is no command %s", text_excerpt(name).text);
    return EXIT_DONE;
}

/* The peers' manifests start their programs by name, so a link of that name stands in for each. */
static enum exit_status run_as(const char *program, struct strings arguments, struct arena *arena)
{
    if (text_equal(program, "scheduler"))
        return scheduler_command(arguments, arena);
    if (text_equal(program, "gpushare-schd-extender"))
        return gpushare_command(arguments, arena);
    if (text_equal(program, "vc-scheduler"))
        return volcano_command(arguments, arena);
    if (text_equal(program, "vc-controller-manager"))
        return volcano_controller_command(arguments, arena);
    if (vcctl_answers_to(program))
        return vcctl_command(program, arguments, arena);
    if (arguments.count)
        return run(arguments.items[0], (struct strings){arguments.items + 1, arguments.count - 1},
                   arena);
    print_help(stderr);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], HELPER_COMMAND))
        nvml_helper_run(argv[2]);
    struct arena arena = {0};
    struct strings arguments = {(const char **)argv + 1, argc ? (size_t)argc - 1 : 0};
    enum exit_status status = run_as(program_invocation_short_name, arguments, &arena);
    arena_free(&arena);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "allot: cannot write the output: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    return (int)status;
}
