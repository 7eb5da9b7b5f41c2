/* Runs the agent as a process, until a signal. */
#pragma once

#include "daemon/agent.h"
#include "daemon/process.h"

/* Fails only at the start. */
bool serve_agent(const struct process_options *process_options, const struct agent_options *options,
                 struct err *err);
