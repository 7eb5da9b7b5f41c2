/* `allot jobflow` and `allot jobtemplate`, which differ only in two columns. */

#include "base/yaml_writer.h"
#include "cli/commands.h"
#include "cli/manifests.h"
#include "cli/nouns.h"
#include "view/age.h"

#define API_VERSION "flow.volcano.sh/v1alpha1"
#define JSON_STYLE (JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY)

static const char *headings[] = {"Name", "Namespace"};
static const char *flow_headings[] = {"Phase", "Age"};

static struct flag file_flag(const char **path)
{
    return (struct flag){"file", "FILE", "YAML or JSON, or - for standard input.", 'f',
                         .text = path};
}

static void print_created(struct session *session, const char *ns, const char *name)
{
    buf_printf(&session->out, "Created %s: %s/%s\n", session->noun->kind, ns, name);
}

static void print_deleted(struct session *session, const char *ns, const char *name)
{
    buf_printf(&session->out, "Deleted %s: %s/%s\n", session->noun->kind, ns, name);
}

static bool create(struct session *session)
{
    const char *path = NULL;
    bool strict;
    const struct flag flags[] = {file_flag(&path), manifests_validate_flag(&strict)};
    if (!session_parse(session, FLAGS_COPY(session->arena, flags)))
        return false;
    if (!path)
        return session_misused(session, "name a file with --file");
    return manifests_create(session, path, strict, print_created);
}

static bool delete_objects(struct session *session)
{
    const char *path = NULL;
    const struct flag flags[] = {file_flag(&path)};
    if (!session_parse(session, FLAGS_COPY(session->arena, flags)))
        return false;
    if (!path == !session->name)
        return session_misused(session, "name either a %s, or a file with --file",
                               session->noun->kind);
    if (path)
        return manifests_delete(session, path, print_deleted);
    if (!session_connect(session) || !session_delete(session))
        return false;
    print_deleted(session, session_target(session, session->name).ns, session->name);
    return true;
}

static void add_row(void *context, const struct value *object)
{
    struct session *session = context;
    struct table *table = &session->table;
    const struct value *metadata = value_get(object, "metadata");
    table_add(table, value_get_text(metadata, "name"));
    table_add(table, value_get_text(metadata, "namespace"));
    if (session->noun == &jobflow_noun) {
        const struct value *state = value_get(value_get(object, "status"), "state");
        struct age age = age_of(value_get_text(metadata, "creationTimestamp"), loop_unix_ms());
        table_add(table, value_get_text(state, "phase"));
        table_add(table, age.text);
    }
    table_end_row(table);
}

static bool show(struct session *session)
{
    if (!session_start(session))
        return false;
    table_add_all(&session->table, STRINGS_OF(headings));
    if (session->noun == &jobflow_noun)
        table_add_all(&session->table, STRINGS_OF(flow_headings));
    table_end_row(&session->table);
    if (!session_visit(session, add_row, session))
        return false;
    session_show_table(session);
    return true;
}

static json_t *without_bookkeeping(const struct value *object)
{
    json_t *copy = json_from_value(object);
    json_object_del(json_object_get(copy, "metadata"), "managedFields");
    return copy;
}

static void write_yaml(void *context, const struct value *object)
{
    struct buf *out = context;
    buf_separate(out, "---\n");
    yaml_append_new(out, without_bookkeeping(object));
}

static void write_json(void *out, const struct value *object)
{
    json_t *tree = without_bookkeeping(object);
    char *text = json_dumps(tree, JSON_STYLE);
    CHECK(text);
    buf_printf(out, "%s\n", text);
    free(text);
    json_decref(tree);
}

static bool describe(struct session *session)
{
    const char *format = "yaml";
    const struct flag flags[] = {
        {"format", "FORMAT", "yaml (default) or json.", 'o', .text = &format},
    };
    if (!session_parse(session, FLAGS_COPY(session->arena, flags)))
        return false;
    bool as_yaml = text_equal(format, "yaml");
    if (!as_yaml && !text_equal(format, "json"))
        return session_misused(session, "--format: %s is neither yaml nor json",
                               text_excerpt(format).text);
    return session_connect(session) &&
           session_visit(session, as_yaml ? write_yaml : write_json, &session->out);
}

static const struct verb flow_verbs[] = {
    {"create", "Create the JobFlows of a file.", "  allot jobflow create -f nightly.yaml\n",
     ON_FILE, create},
    {"list", "List JobFlows.", "  allot jobflow list --all-namespaces\n", ON_ALL, show},
    {"get", "Show a JobFlow's phase.", "  allot jobflow get nightly\n", ON_ONE, show},
    {"describe", "Print all of a JobFlow, or of each in the namespace.",
     "  allot jobflow describe nightly -o json\n", ON_ONE_OR_MORE, describe},
    {"delete", "Delete a JobFlow, or those of a file.",
     "  allot jobflow delete nightly\n"
     "  allot jobflow delete -f nightly.yaml\n",
     ON_ONE_OR_MORE, delete_objects},
    {0},
};

static const struct verb template_verbs[] = {
    {"create", "Create the JobTemplates of a file.", "  allot jobtemplate create -f steps.yaml\n",
     ON_FILE, create},
    {"list", "List JobTemplates.", "  allot jobtemplate list -n ml\n", ON_ALL, show},
    {"get", "List one JobTemplate.", "  allot jobtemplate get train\n", ON_ONE, show},
    {"describe", "Print all of a JobTemplate, or of each in the namespace.",
     "  allot jobtemplate describe > steps.yaml\n", ON_ONE_OR_MORE, describe},
    {"delete", "Delete a JobTemplate, or those of a file.",
     "  allot jobtemplate delete train\n"
     "  allot jobtemplate delete -f steps.yaml\n",
     ON_ONE_OR_MORE, delete_objects},
    {0},
};

const struct noun jobflow_noun = {"jobflow", "JobFlow", API_VERSION, "jobflows", true, flow_verbs};
const struct noun jobtemplate_noun = {
    "jobtemplate", "JobTemplate", API_VERSION, "jobtemplates", true, template_verbs,
};

enum exit_status jobflow_command(struct strings arguments, struct arena *arena)
{
    return noun_run(&jobflow_noun, AS_ALLOT, arguments, arena);
}

enum exit_status jobtemplate_command(struct strings arguments, struct arena *arena)
{
    return noun_run(&jobtemplate_noun, AS_ALLOT, arguments, arena);
}
