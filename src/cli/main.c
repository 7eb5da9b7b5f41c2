#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

static const struct {
    const char *name, *summary;
    enum exit_status (*run)(struct strings arguments, struct arena *arena);
} commands[] = {
    {"scheduler", "Bind pods to nodes and cards on a cluster.", scheduler_command},
    {"simulate", "Show where pods would go, from manifests or kubectl dumps.", simulate_command},
};

static void print_help(FILE *stream)
{
    fputs("allot shares and schedules GPUs on Kubernetes.\n\n"
          "Usage: allot COMMAND [FLAG]...\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-12s%s\n", commands[i].name, commands[i].summary);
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

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    struct arena arena = {0};
    struct strings arguments = {(const char **)argv + 2, (size_t)argc - 2};
    enum exit_status status = run(argv[1], arguments, &arena);
    arena_free(&arena);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "allot: cannot write the output: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    return (int)status;
}
