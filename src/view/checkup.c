#include "view/checkup.h"

#include <string.h>

#include "base/text.h"

#define STATE_WIDTH strlen("FAIL  ")
#define NAME_WIDTH strlen("controller  ")
#define INDENT ((size_t)2)
#define COMMAND_INDENT (2 * INDENT + strlen("Fix: "))
#define SYMPTOMS_SHOWN_MAX 5

static const char *const check_names[CHECK_COUNT] = {
    [CHECK_ACCESS] = "access",         [CHECK_CRDS] = "crds",       [CHECK_SCHEDULER] = "scheduler",
    [CHECK_CONTROLLER] = "controller", [CHECK_RIVALS] = "rivals",   [CHECK_SHARING] = "sharing",
    [CHECK_AGENTS] = "agents",         [CHECK_RECORDS] = "records", [CHECK_BOOKINGS] = "bookings",
    [CHECK_HEALTH] = "health",
};

static struct finding *open_finding(struct checkup *checkup, const struct ailment *ailment)
{
    for (size_t i = 0; i < checkup->findings.count; i++) {
        if (checkup->findings.items[i].ailment == ailment)
            return &checkup->findings.items[i];
    }
    VEC_PUSH(&checkup->findings, (struct finding){.ailment = ailment});
    return &checkup->findings.items[checkup->findings.count - 1];
}

void checkup_add(struct checkup *checkup, const struct ailment *ailment, const char *command,
                 const char *format, ...)
{
    if (strings_contain(checkup->ignored, ailment->code)) {
        checkup->skipped[ailment->check] =
            arena_printf(checkup->arena, "%s is ignored", ailment->code);
        return;
    }
    struct buf words = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&words, format, arguments);
    va_end(arguments);
    struct finding *finding = open_finding(checkup, ailment);
    VEC_PUSH(&finding->symptoms,
             (struct symptom){arena_strdup(checkup->arena, buf_text(&words)), command});
    buf_free(&words);
}

void checkup_free(struct checkup *checkup)
{
    for (size_t i = 0; i < checkup->findings.count; i++)
        VEC_FREE(&checkup->findings.items[i].symptoms);
    VEC_FREE(&checkup->findings);
}

struct state {
    const char *key, *mark, *words;
    enum tone tone;
};

static struct state state_of(const struct checkup *checkup, enum check check)
{
    for (size_t i = 0; i < checkup->findings.count; i++) {
        const struct ailment *ailment = checkup->findings.items[i].ailment;
        if (ailment->check == check)
            return (struct state){"failed", "FAIL", ailment->problem, TONE_BAD};
    }
    if (checkup->skipped[check])
        return (struct state){"skipped", "skip", checkup->skipped[check], TONE_WARNING};
    return (struct state){"ok", "ok", checkup->passed[check], TONE_GOOD};
}

static void put_check(const struct checkup *checkup, enum check check, struct screen *screen)
{
    struct state state = state_of(checkup, check);
    screen_cell(screen, state.tone, STATE_WIDTH, state.mark);
    screen_cell(screen, TONE_PLAIN, NAME_WIDTH, check_names[check]);
    screen_wrap(screen, state.tone == TONE_BAD ? TONE_PLAIN : TONE_FAINT, "%s", state.words);
    screen_end_line(screen);
}

static void put_entry(struct screen *screen, const char *label, enum tone tone, const char *text)
{
    screen_move_to(screen, INDENT);
    screen_put(screen, tone, "%s", label);
    screen_skip(screen, 1);
    screen_wrap(screen, TONE_PLAIN, "%s", text);
    screen_end_line(screen);
}

static void put_finding(const struct finding *finding, bool is_wide, struct screen *screen)
{
    const struct symptom *symptoms = finding->symptoms.items;
    size_t count = finding->symptoms.count;
    size_t shown = is_wide || count <= SYMPTOMS_SHOWN_MAX ? count : SYMPTOMS_SHOWN_MAX;
    screen_end_line(screen);
    screen_wrap(screen, TONE_STRONG, "%s: %s", finding->ailment->code, finding->ailment->problem);
    screen_end_line(screen);
    for (size_t i = 0; i < shown; i++)
        put_entry(screen, "-", TONE_FAINT, symptoms[i].words);
    if (shown < count) {
        char *rest = text_printf("and %zu more; -o wide lists them all", count - shown);
        put_entry(screen, " ", TONE_FAINT, rest);
        free(rest);
    }
    put_entry(screen, "Fix:", TONE_GOOD, finding->ailment->fix);
    for (size_t i = 0; i < shown; i++) {
        if (!symptoms[i].command || (i && text_equal(symptoms[i].command, symptoms[i - 1].command)))
            continue;
        screen_move_to(screen, COMMAND_INDENT);
        screen_command(screen, symptoms[i].command);
        screen_end_line(screen);
    }
}

void checkup_text(const struct checkup *checkup, bool is_wide, struct screen *screen)
{
    size_t count = checkup->findings.count;
    for (enum check check = 0; check < CHECK_COUNT; check++)
        put_check(checkup, check, screen);
    for (size_t i = 0; i < count; i++)
        put_finding(&checkup->findings.items[i], is_wide, screen);
    screen_end_line(screen);
    if (count)
        screen_put(screen, TONE_BAD, "%zu finding%s.", count, count == 1 ? "" : "s");
    else
        screen_put(screen, TONE_GOOD, "No findings.");
    screen_end_line(screen);
}

static json_t *finding_json(const struct finding *finding)
{
    const struct ailment *ailment = finding->ailment;
    json_t *symptoms = json_array();
    for (size_t i = 0; i < finding->symptoms.count; i++) {
        const struct symptom *symptom = &finding->symptoms.items[i];
        json_array_append_new(symptoms,
                              json_pack("{s:o, s:o}", "message", json_printable(symptom->words),
                                        "command", json_printable(symptom->command)));
    }
    return json_pack("{s:s, s:s, s:s, s:o, s:s}", "check", check_names[ailment->check], "code",
                     ailment->code, "problem", ailment->problem, "items", symptoms, "fix",
                     ailment->fix);
}

json_t *checkup_json(const struct checkup *checkup)
{
    json_t *checks = json_array();
    json_t *findings = json_array();
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        struct state state = state_of(checkup, check);
        json_array_append_new(checks,
                              json_pack("{s:s, s:s, s:o}", "name", check_names[check], "state",
                                        state.key, "message", json_printable(state.words)));
    }
    for (size_t i = 0; i < checkup->findings.count; i++)
        json_array_append_new(findings, finding_json(&checkup->findings.items[i]));
    return json_pack("{s:o, s:o}", "checks", checks, "findings", findings);
}
