/* The client under the names of Volcano's programs. */

#include <stdio.h>

#include "cli/commands.h"
#include "cli/nouns.h"

static const struct noun *const nouns[] = {
    &job_noun, &queue_noun, &pod_noun, &jobflow_noun, &jobtemplate_noun,
};

static const struct short_form {
    const char *program;
    const struct noun *noun;
    struct verb verb;
} short_forms[] = {
    {"vsub",
     &job_noun,
     {"run", "Create a Job.", "  vsub -n hello -c 'echo hello'\n", ON_ONE_OR_MORE, job_run}},
    {"vcancel", &job_noun, {"delete", "Delete a Job.", "  vcancel -n hello\n", ON_ONE, job_delete}},
    {"vsuspend",
     &job_noun,
     {"suspend", "Suspend a Job.", "  vsuspend -n hello\n", ON_ONE, job_suspend}},
    {"vresume", &job_noun, {"resume", "Resume a Job.", "  vresume -n hello\n", ON_ONE, job_resume}},
    {"vjobs",
     &job_noun,
     {"list", "List Jobs, or view one.", "  vjobs -N ml\n", ON_ONE_OR_ALL, job_list}},
    {"vqueues",
     &queue_noun,
     {"list", "Show all Queues, or one.", "  vqueues -n research\n", ON_ONE_OR_ALL, queue_show}},
};

static const struct short_form *find_short_form(const char *program)
{
    for (size_t i = 0; i < COUNT_OF(short_forms); i++) {
        if (text_equal(program, short_forms[i].program))
            return &short_forms[i];
    }
    return NULL;
}

static void print_help(FILE *stream)
{
    fputs("This is allot, standing in for Volcano's vcctl.\n\n"
          "Usage: vcctl COMMAND [FLAG]...\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(nouns); i++) {
        fprintf(stream, "  %-13s", nouns[i]->name);
        for (const struct verb *verb = nouns[i]->verbs; verb->name; verb++)
            fprintf(stream, "%s%s", verb->name, verb[1].name ? "|" : "\n");
    }
    fputs("  version\n\nEach has its own --help.\n\nExamples:\n"
          "  vcctl job run -f train.yaml\n"
          "  vcctl queue list\n",
          stream);
}

static enum exit_status run(const char *name, struct strings arguments, struct arena *arena)
{
    static const char *help[] = {"--help", "-h", "help"};
    for (size_t i = 0; i < COUNT_OF(nouns); i++) {
        if (text_equal(name, nouns[i]->name))
            return noun_run(nouns[i], AS_VCCTL, arguments, arena);
    }
    if (strings_contain(STRINGS_OF(help), name))
        print_help(stdout);
    else if (text_equal(name, "version") || text_equal(name, "--version"))
        puts("API Version: v1alpha1\nVersion: allot " ALLOT_VERSION);
    else
        return usage_error("", "vcctl has no command %s", text_excerpt(name).text);
    return EXIT_DONE;
}

bool vcctl_answers_to(const char *program)
{
    return text_equal(program, "vcctl") || find_short_form(program);
}

enum exit_status vcctl_command(const char *program, struct strings arguments, struct arena *arena)
{
    const struct short_form *form = find_short_form(program);
    if (form) {
        struct session session = {AS_SHORT_FORM, form->noun, &form->verb, arguments,
                                  .arena = arena};
        return session_run(&session);
    }
    if (arguments.count)
        return run(arguments.items[0], (struct strings){arguments.items + 1, arguments.count - 1},
                   arena);
    print_help(stderr);
    return EXIT_USAGE;
}
