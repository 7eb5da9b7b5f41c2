#include "control/plugin_svc.h"

#include <ctype.h>

#include "control/draft.h"

#define MOUNT_PATH "/etc/volcano"

struct host_keys {
    const char *file, *hosts, *count;
};

static const char *config_map_name(const struct job *job, struct arena *arena)
{
    return arena_printf(arena, "%s-svc", job->identity->name);
}

static struct host_keys keys_of(const struct task *task, struct arena *arena)
{
    char *lower = arena_strdup(arena, task->name);
    char *upper = arena_strdup(arena, task->name);
    for (size_t i = 0; lower[i]; i++) {
        if (lower[i] == '-')
            lower[i] = '_';
        upper[i] = (char)toupper((unsigned char)lower[i]);
    }
    return (struct host_keys){arena_printf(arena, "%s.host", lower),
                              arena_printf(arena, "VC_%s_HOSTS", upper),
                              arena_printf(arena, "VC_%s_NUM", upper)};
}

static void add_env_from(struct draft *draft, const char *config_map, const char *key)
{
    draft_add_to_containers(draft, ALL_CONTAINERS, "env",
                            json_pack("{s:s, s:{s:{s:s, s:s}}}", "name", key, "valueFrom",
                                      "configMapKeyRef", "name", config_map, "key", key));
}

void svc_fit_out(struct draft *draft)
{
    const struct job *job = draft->job;
    const char *config_map = config_map_name(job, draft->arena);
    json_default_text(draft->spec, "hostname",
                      job_pod_name(job, draft->task, draft->index, draft->arena));
    json_default_text(draft->spec, "subdomain", job->identity->name);
    for (size_t i = 0; job->plugins.svc.injects_hosts && i < job->task_count; i++) {
        struct host_keys keys = keys_of(&job->tasks[i], draft->arena);
        add_env_from(draft, config_map, keys.hosts);
        add_env_from(draft, config_map, keys.count);
    }
    draft_add_volume(
        draft, ALL_CONTAINERS,
        json_pack("{s:s, s:{s:s}}", "name", config_map, "configMap", "name", config_map),
        json_pack("{s:s}", "mountPath", MOUNT_PATH));
}

static json_t *host_lists(const struct job *job, struct arena *arena)
{
    json_t *data = json_object();
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        struct host_keys keys = keys_of(task, arena);
        json_object_set_new(data, keys.file, json_string(job_addresses(job, task, "\n", arena)));
        json_object_set_new(data, keys.hosts, json_string(job_addresses(job, task, ",", arena)));
        json_object_set_new(data, keys.count, json_decimal(task_host_count(task)));
    }
    return data;
}

static json_t *make_service(const struct job *job)
{
    json_t *spec = json_pack("{s:s, s:o, s:b}", "clusterIP", "None", "selector", job_selector(job),
                             "publishNotReadyAddresses", job->plugins.svc.publishes_unready);
    return json_with(owned_object(job->identity, API_SERVICE, job->identity->name), "spec", spec);
}

static json_t *make_network_policy(const struct job *job)
{
    json_t *own_pods = json_pack("{s:o}", "matchLabels", job_selector(job));
    json_t *spec = json_pack("{s:O, s:[{s:[{s:o}]}], s:[s]}", "podSelector", own_pods, "ingress",
                             "from", "podSelector", own_pods, "policyTypes", "Ingress");
    return json_with(owned_object(job->identity, API_NETWORK_POLICY, job->identity->name), "spec",
                     spec);
}

bool svc_set_up(struct round *round, const struct job *job)
{
    json_t *data = host_lists(job, &round->arena);
    json_t *config_map =
        owned_object(job->identity, API_CONFIG_MAP, config_map_name(job, &round->arena));
    json_object_set(config_map, "data", data);
    round_ensure(round, API_CONFIG_MAP, config_map, json_pack("{s:o}", "data", data),
                 PLUGIN_FAILURE);
    round_ensure(round, API_SERVICE, make_service(job), NULL, PLUGIN_FAILURE);
    if (!job->plugins.svc.lacks_network_policy)
        round_ensure(round, API_NETWORK_POLICY, make_network_policy(job), NULL, PLUGIN_FAILURE);
    return true;
}

void svc_tear_down(struct round *round, const struct job *job)
{
    round_disown(round, API_CONFIG_MAP, config_map_name(job, &round->arena));
    round_disown(round, API_SERVICE, job->identity->name);
    round_disown(round, API_NETWORK_POLICY, job->identity->name);
}
