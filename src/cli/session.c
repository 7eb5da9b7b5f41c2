#include "cli/session.h"

#include <ctype.h>
#include <stdio.h>

#define TIMEOUT_DEFAULT_MS (30 * SECOND_MS)
#define DEFAULT_NAMESPACE "default"
#define COMMAND_API "bus.volcano.sh/v1alpha1"

static void print_help(const struct noun *noun, FILE *stream)
{
    fprintf(stream, "Usage: allot %s COMMAND [FLAG]...\n\nCommands:\n", noun->name);
    for (const struct verb *verb = noun->verbs; verb->name; verb++)
        fprintf(stream, "  %-10s%s\n", verb->name, verb->summary);
    fprintf(stream, "\nEach has its own --help.\n\nExamples:\n%s", noun->verbs[0].examples);
}

enum exit_status noun_run(const struct noun *noun, enum persona persona, struct strings arguments,
                          struct arena *arena)
{
    static const char *help[] = {"--help", "-h", "help"};
    if (!arguments.count) {
        print_help(noun, stderr);
        return EXIT_USAGE;
    }
    const char *name = arguments.items[0];
    struct strings rest = {arguments.items + 1, arguments.count - 1};
    for (const struct verb *verb = noun->verbs; verb->name; verb++) {
        if (text_equal(name, verb->name))
            return session_run(&(struct session){persona, noun, verb, rest, .arena = arena});
    }
    if (!strings_contain(STRINGS_OF(help), name))
        return usage_error(noun->name, "there is no command %s", text_excerpt(name).text);
    print_help(noun, stdout);
    return EXIT_DONE;
}

enum exit_status session_run(struct session *session)
{
    const struct verb *verb = session->verb;
    session->title = arena_printf(session->arena, "%s %s", session->noun->name, verb->name);
    if (!verb->run(session) && *session->err.text)
        session_complain(session);
    client_close(&session->client);
    fputs(buf_text(&session->out), stdout);
    buf_free(&session->out);
    table_free(&session->table);
    return session->status;
}

static bool takes_name(enum scope scope)
{
    return scope != ON_FILE && scope != ON_ALL;
}

static struct flags naming_flags(struct session *session)
{
    enum scope scope = session->verb->scope;
    bool namespaced = session->noun->namespaced;
    bool n_is_name = !namespaced || session->persona == AS_SHORT_FORM;
    const struct flag name = {"name", "NAME", "The same as the operand.", n_is_name ? 'n' : 'N',
                              .text = &session->name};
    const struct flag ns = {"namespace", "NAME", "Default: the context's; as vcctl, default.",
                            n_is_name ? 'N' : 'n', .text = &session->ns_flag};
    const struct flag all = {"all-namespaces", NULL, "Look in every namespace.", 'A',
                             .on = &session->all_namespaces};
    const struct flag *wanted[] = {
        takes_name(scope) ? &name : NULL,
        namespaced ? &ns : NULL,
        namespaced && (scope == ON_ALL || scope == ON_ONE_OR_ALL) ? &all : NULL,
    };
    struct flag *items = arena_alloc(session->arena, COUNT_OF(wanted), sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (wanted[i])
            items[count++] = *wanted[i];
    }
    return (struct flags){items, count};
}

struct flags connection_flags(struct kube_config_sources *sources, int64_t *timeout_ms,
                              struct arena *arena)
{
    sources->service_account_dir = SERVICE_ACCOUNT_DIR;
    sources->prefers_home = true;
    *timeout_ms = TIMEOUT_DEFAULT_MS;
    const struct flag flags[] = {
        {"kubeconfig", "FILE", "Default: $KUBECONFIG, ~/.kube/config, or the\npod's own settings.",
         'k', .text = &sources->kubeconfig, .may_be_empty = true},
        {"context", "NAME", "Default: the kubeconfig's current context.",
         .text = &sources->context},
        {"master", "URL", "The API server, in place of the kubeconfig's.", 's',
         .text = &sources->server, .may_be_empty = true},
        {"request-timeout", "DURATION", "How long to wait for each answer. Default: 30s.",
         .duration_ms = timeout_ms, .least = SECOND_MS},
    };
    return FLAGS_COPY(arena, flags);
}

static bool take_name(struct session *session, struct strings operands)
{
    enum scope scope = session->verb->scope;
    size_t allowed = takes_name(scope) && !session->name;
    if (operands.count > allowed)
        return session_misused(session, "%s is one argument too many",
                               text_excerpt(operands.items[allowed]).text);
    if (operands.count)
        session->name = operands.items[0];
    if (scope == ON_ONE && !session->name)
        return session_misused(session, "name a %s", session->noun->kind);
    return true;
}

static const char *synopsis(enum scope scope)
{
    if (!takes_name(scope))
        return "[FLAG]...";
    return scope == ON_ONE ? "[FLAG]... NAME" : "[FLAG]... [NAME]";
}

bool session_parse(struct session *session, struct flags own)
{
    const struct verb *verb = session->verb;
    struct arena *arena = session->arena;
    struct flags connection = connection_flags(&session->sources, &session->timeout_ms, arena);
    struct flags flags = flags_join(naming_flags(session), connection, arena);
    const struct command command = {session->title, synopsis(verb->scope),
                                    arena_printf(arena, "%s\n", verb->summary), verb->examples,
                                    own.count ? flags_join(own, flags, arena) : flags};
    struct strings operands = {0};
    return flags_parse(&command, session->arguments, arena, &operands, &session->status) &&
           take_name(session, operands);
}

bool session_connect(struct session *session)
{
    if (!client_open(&session->client, &session->sources, session->timeout_ms, &session->err))
        return false;
    const char *usual =
        session->persona == AS_ALLOT ? session->client.config.ns : DEFAULT_NAMESPACE;
    session->usual_ns = text_or(session->usual_ns, usual);
    return true;
}

bool session_start(struct session *session)
{
    return session_parse(session, (struct flags){0}) && session_connect(session);
}

bool session_misused(struct session *session, const char *format, ...)
{
    struct buf complaint = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&complaint, format, arguments);
    va_end(arguments);
    session->status = usage_error(session->title, "%s", buf_text(&complaint));
    buf_free(&complaint);
    return false;
}

void session_complain(struct session *session)
{
    fprintf(stderr, "allot %s: %s\n", session->title, session->err.text);
    session->err = (struct err){0};
    session->status = EXIT_FAILED;
}

static const char *namespace_of(const struct session *session)
{
    return session->noun->namespaced ? text_or(session->ns_flag, session->usual_ns) : NULL;
}

struct api_target session_target(const struct session *session, const char *name)
{
    const struct noun *noun = session->noun;
    const char *ns = session->all_namespaces && !name ? NULL : namespace_of(session);
    return (struct api_target){noun->api_version, noun->resource, ns, .name = name};
}

bool session_blame(struct session *session, const char *ns, const char *name)
{
    return err_prefix(&session->err, "%s %s%s%s", session->noun->kind, text_or(ns, ""),
                      ns ? "/" : "", name);
}

const struct value *session_get(struct session *session)
{
    struct api_target target = session_target(session, session->name);
    const struct value *object = client_get(&session->client, target, &session->err);
    if (!object)
        session_blame(session, target.ns, target.name);
    return object;
}

bool session_delete(struct session *session)
{
    struct api_target target = session_target(session, session->name);
    return client_delete(&session->client, target, &session->err) ||
           session_blame(session, target.ns, target.name);
}

/* The target owns it, so that a Command which nobody takes is deleted along with that. */
static json_t *make_command(const struct session *session, const char *uid, const char *action)
{
    const struct noun *noun = session->noun;
    char *prefix = arena_printf(session->arena, "%s-%s-", session->name, action);
    for (char *at = prefix; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    json_t *target = json_pack("{s:s, s:s, s:o, s:o, s:b, s:b}", "apiVersion", noun->api_version,
                               "kind", noun->kind, "name", json_printable(session->name), "uid",
                               json_printable(uid), "controller", true, "blockOwnerDeletion", true);
    json_t *metadata = json_pack("{s:o, s:[O]}", "generateName", json_printable(prefix),
                                 "ownerReferences", target);
    return json_pack("{s:s, s:s, s:o, s:s, s:o}", "apiVersion", COMMAND_API, "kind", "Command",
                     "metadata", metadata, "action", action, "target", target);
}

bool session_send_command(struct session *session, const char *action)
{
    const struct value *object = session_get(session);
    if (!object)
        return false;
    const char *uid = value_get_text(value_get(object, "metadata"), "uid");
    const char *ns = namespace_of(session);
    struct api_target commands = {COMMAND_API, "commands", .ns = text_or(ns, DEFAULT_NAMESPACE)};
    json_t *command = make_command(session, uid, action);
    return client_create(&session->client, commands, command, true, &session->err) ||
           session_blame(session, ns, session->name);
}

bool session_visit(struct session *session, client_sink *sink, void *context)
{
    if (!session->name) {
        const struct list_query query = {.target = session_target(session, NULL)};
        return client_list(&session->client, &query, sink, context, &session->err);
    }
    const struct value *object = session_get(session);
    if (object)
        sink(context, object);
    return object != NULL;
}

void session_show_table(struct session *session)
{
    if (session->table.row_count > 1)
        table_write(&session->table, "", &session->out);
    else
        buf_append_text(&session->out, "No resources found\n");
}
