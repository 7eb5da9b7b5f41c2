/* How to reach the API server and who to be there, from a kubeconfig or from inside a pod. */
#pragma once

#include "base/text.h"
#include "net/endpoint.h"

/* A program that prints credentials, as EKS and GKE use. */
struct exec_plugin {
    const char *command; /* NULL for none. */
    struct strings arguments, env;
    const char *api_version, *install_hint;
    bool wants_cluster_info;
};

/* Any string may be NULL. Where there is both a file and a value, the file wins. */
struct user {
    const char *token, *token_file;
    const char *certificate_pem, *certificate_file;
    const char *key_pem, *key_file;
    const char *basic_auth;       /* Base64 of name:password. */
    struct strings impersonation; /* Whole headers. */
    struct exec_plugin exec;
};

struct kube_config {
    struct arena arena; /* Owns every string. */
    struct endpoint_settings endpoint;
    const char *exec_extension; /* The cluster's settings for the plugin, as JSON; or NULL. */
    struct user user;
    const char *ns;
};

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

struct kube_config_sources {
    const char *kubeconfig, *context; /* From flags, or NULL. */
    const char *service_account_dir;
    const char *server; /* Replaces the address, and is enough by itself; or NULL. */
    bool prefers_home;  /* Take ~/.kube/config before the pod's own settings, as kubectl does. */
};

/* Tries the flag, KUBECONFIG, the pod's own settings, then ~/.kube/config. Free it either way. */
bool kube_config_load(struct kube_config *config, const struct kube_config_sources *sources,
                      struct err *err);
void kube_config_free(struct kube_config *config);
