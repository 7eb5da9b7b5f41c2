#include "control/plugin_ssh.h"

#include <inttypes.h>

#include "control/draft.h"
#include "control/plugin_svc.h"

#define FOLDER ".ssh"
#define MODE_FOR_ROOT 0600
#define MODE_FOR_ANYONE 0644 /* The files are root's, and another path means another user. */

static const char *secret_name(const struct job *job, struct arena *arena)
{
    return arena_printf(arena, "%s-ssh", job->identity->name);
}

void ssh_fit_out(struct draft *draft)
{
    static const char *const files[] = {"id_rsa", "id_rsa.pub", "authorized_keys", "config"};
    const char *name = secret_name(draft->job, draft->arena);
    const char *path = draft->job->plugins.ssh.path;
    json_t *items = json_array();
    for (size_t i = 0; i < COUNT_OF(files); i++)
        json_array_append_new(
            items, json_pack("{s:s, s:s+}", "key", files[i], "path", FOLDER "/", files[i]));
    json_t *secret = json_pack("{s:s, s:o, s:i}", "secretName", name, "items", items, "defaultMode",
                               text_equal(path, SSH_USUAL_PATH) ? MODE_FOR_ROOT : MODE_FOR_ANYONE);
    draft_add_volume(draft, ALL_CONTAINERS, json_pack("{s:s, s:o}", "name", name, "secret", secret),
                     json_pack("{s:s, s:s}", "mountPath", path, "subPath", FOLDER));
}

static json_t *make_config(const struct job *job)
{
    struct arena arena = {0};
    struct buf text = {0};
    buf_append_text(&text, "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n");
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        for (int64_t index = 0; index < task_host_count(task); index++)
            buf_printf(&text, "Host %s\n  HostName %s\n  Port %" PRId64 "\n",
                       job_host_name(job, task, index, &arena),
                       job_address(job, task, index, &arena), job->plugins.ssh.port);
    }
    json_t *config = json_string(text.bytes);
    buf_free(&text);
    arena_free(&arena);
    return config;
}

/* A Secret that exists keeps its keys, and gets only the new list of hosts. */
bool ssh_set_up(struct round *round, const struct job *job)
{
    const char *private_key = job->plugins.ssh.private_key;
    const char *public_key = text_or(job->plugins.ssh.public_key, "");
    if (text_empty(private_key)) {
        round->wants_key = true;
        if (!round->spare_key)
            return false;
        private_key = round->spare_key->private_pem;
        public_key = round->spare_key->public_line;
    }
    json_t *config = make_config(job);
    json_t *data = json_pack("{s:s, s:s, s:s, s:O}", "id_rsa", private_key, "id_rsa.pub",
                             public_key, "authorized_keys", public_key, "config", config);
    json_t *secret =
        json_with(owned_object(job->identity, API_SECRET, secret_name(job, &round->arena)),
                  "stringData", data);
    round_ensure(round, API_SECRET, secret, json_pack("{s:{s:o}}", "stringData", "config", config),
                 PLUGIN_FAILURE);
    return true;
}

void ssh_tear_down(struct round *round, const struct job *job)
{
    round_disown(round, API_SECRET, secret_name(job, &round->arena));
}
