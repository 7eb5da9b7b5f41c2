/* Runs a program and collects what it prints, without ever blocking. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/text.h"

/* All zero is one that has not started. */
struct subprocess {
    pid_t pid; /* 0 unless it runs. */
    int pipes[2];
    struct buf output, errors;
    bool succeeded; /* Once it has ended. */
};

/* The command is looked up in PATH and sees no shell. `env` has NAME=value overrides. */
bool subprocess_start(struct subprocess *process, const char *command, struct strings arguments,
                      struct strings env, struct err *err);

/* Returns true once it has ended. */
bool subprocess_poll(struct subprocess *process);

/* Kills it if it still runs. */
void subprocess_free(struct subprocess *process);
