#include "cli/flags.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/duration.h"
#include "base/number.h"

#define HELP_COLUMN 32

struct parser {
    const struct command *command;
    struct strings arguments;
    size_t next;
    struct arena *arena;
    struct strings moot_names;
};

enum exit_status usage_error(const char *command, const char *format, ...)
{
    struct buf complaint = {0};
    struct buf printable = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&complaint, format, arguments);
    va_end(arguments);
    buf_append_printable(&printable, buf_text(&complaint));
    const char *space = *command ? " " : "";
    fprintf(stderr, "allot%s%s: %s\nTry 'allot%s%s --help'.\n", space, command,
            buf_text(&printable), space, command);
    buf_free(&complaint);
    buf_free(&printable);
    return EXIT_USAGE;
}

struct flags flags_join(struct flags first, struct flags second, struct arena *arena)
{
    struct flag *items = arena_alloc(arena, first.count + second.count, sizeof *items);
    memcpy(items, first.items, first.count * sizeof *items);
    memcpy(items + first.count, second.items, second.count * sizeof *items);
    return (struct flags){items, first.count + second.count};
}

struct flags flags_moot(struct strings switches, struct strings values, struct buf *moot,
                        struct arena *arena)
{
    struct flag *items = arena_alloc(arena, switches.count + values.count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < switches.count; i++)
        items[count++] = (struct flag){switches.items[i], .moot = moot};
    for (size_t i = 0; i < values.count; i++)
        items[count++] =
            (struct flag){values.items[i], "VALUE", .moot = moot, .may_be_empty = true};
    return (struct flags){items, count};
}

static void print_flag(const struct flag *flag)
{
    if (!flag->help)
        return;
    int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    width += printf("--%s%s%s", flag->name, flag->operand ? " " : "", text_or(flag->operand, ""));
    if (width >= HELP_COLUMN - 1) {
        putchar('\n');
        width = 0;
    }
    for (const char *line = flag->help; *line; width = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", HELP_COLUMN - width, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_help(const struct command *command)
{
    printf("Usage: allot %s %s\n\n%s\nFlags:\n", command->name, command->synopsis,
           command->description);
    for (size_t i = 0; i < command->flags.count; i++)
        print_flag(&command->flags.items[i]);
    print_flag(&(struct flag){"help", .help = "Print this help.", .letter = 'h'});
    printf("\nExamples:\n%s", command->examples);
}

/* `*value` is what followed "=" or a letter, or NULL. */
static const struct flag *find_flag(const struct command *command, const char *argument,
                                    const char **value)
{
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument, "=") : strlen("-x");
    *value = argument[length] ? argument + length + (argument[length] == '=') : NULL;
    for (size_t i = 0; i < command->flags.count; i++) {
        const struct flag *flag = &command->flags.items[i];
        if (is_long ? strlen(flag->name) == length - 2 && text_starts_with(argument + 2, flag->name)
                    : flag->letter == argument[1])
            return flag;
    }
    return NULL;
}

static void append(struct parser *parser, struct strings *list, const char *item)
{
    if (!list->items)
        list->items = arena_alloc(parser->arena, parser->arguments.count, sizeof *list->items);
    list->items[list->count++] = item;
}

static void note_moot(struct parser *parser, const struct flag *flag)
{
    if (strings_contain(parser->moot_names, flag->name))
        return;
    append(parser, &parser->moot_names, flag->name);
    buf_separate(flag->moot, ", ");
    buf_printf(flag->moot, "--%s", flag->name);
}

/* A switch has true or false for a value by now. */
static enum exit_status store(struct parser *parser, const struct flag *flag, const char *value)
{
    const char *command = parser->command->name;
    if (flag->number && (!text_to_int(value, flag->number) || *flag->number < flag->least ||
                         *flag->number > flag->most))
        return usage_error(command, "--%s: %s is not a number from %" PRId64 " to %" PRId64,
                           flag->name, text_excerpt(value).text, flag->least, flag->most);
    if (flag->duration_ms &&
        (!duration_parse(value, flag->duration_ms) || *flag->duration_ms < flag->least))
        return usage_error(command,
                           "--%s: %s is not a duration of %" PRId64 "s or more, such as 1m30s",
                           flag->name, text_excerpt(value).text, flag->least / SECOND_MS);
    if (flag->on)
        text_to_bool(value, flag->on);
    if (flag->text)
        *flag->text = value;
    if (flag->list)
        append(parser, flag->list, value);
    if (flag->moot)
        note_moot(parser, flag);
    return EXIT_DONE;
}

static enum exit_status take_value(struct parser *parser, const struct flag *flag,
                                   const char *value)
{
    const char *command = parser->command->name;
    bool unused;
    if (!flag->operand && !text_to_bool(text_or(value, "true"), &unused))
        return usage_error(command, "--%s: %s is not true or false", flag->name,
                           text_excerpt(value).text);
    if (!flag->operand || !text_empty(value))
        return store(parser, flag, text_or(value, "true"));
    if (value && flag->keeps_empty)
        return store(parser, flag, value);
    if (value && flag->may_be_empty)
        return EXIT_DONE;
    return usage_error(command, "--%s needs a value: %s", flag->name, flag->operand);
}

/* As in -Aw. A switch's letter may also be followed by its value. */
static bool is_bundle(const struct flag *flag, const char *argument, const char *rest)
{
    bool unused;
    return !flag->operand && rest && argument[1] != '-' && argument[2] != '=' && *rest != '-' &&
           !text_to_bool(rest, &unused);
}

static enum exit_status parse_flag(struct parser *parser, const char *argument)
{
    const char *value;
    const struct flag *flag = find_flag(parser->command, argument, &value);
    while (flag && is_bundle(flag, argument, value)) {
        store(parser, flag, "true");
        argument = arena_printf(parser->arena, "-%s", value);
        flag = find_flag(parser->command, argument, &value);
    }
    if (!flag)
        return usage_error(parser->command->name, "there is no flag %s",
                           text_excerpt(argument).text);
    if (flag->operand && !value && parser->next < parser->arguments.count)
        value = parser->arguments.items[parser->next++];
    return take_value(parser, flag, value);
}

bool flags_parse(const struct command *command, struct strings arguments, struct arena *arena,
                 struct strings *operands, enum exit_status *status)
{
    struct parser parser = {command, arguments, .arena = arena};
    bool flags_ended = false;
    *status = EXIT_DONE;
    while (*status == EXIT_DONE && parser.next < arguments.count) {
        const char *argument = arguments.items[parser.next++];
        if (flags_ended || argument[0] != '-' || !argument[1]) {
            append(&parser, operands, argument);
        } else if (text_equal(argument, "--")) {
            flags_ended = true;
        } else if (text_equal(argument, "--help") || text_equal(argument, "-h")) {
            print_help(command);
            return false;
        } else {
            *status = parse_flag(&parser, argument);
        }
    }
    return *status == EXIT_DONE;
}
