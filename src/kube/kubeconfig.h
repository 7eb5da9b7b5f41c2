/* Reads kubeconfig files as kubectl does. */
#pragma once

#include "kube/config.h"

/* The first file to define a name wins. With no `context`, the current one is used. */
bool kubeconfig_load(struct kube_config *config, struct strings paths, const char *context,
                     struct err *err);
