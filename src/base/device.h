/* Choosing between the CPU and a GPU, whose code is in modules that are loaded when asked for. */
#pragma once

#include "limbus/limbus.h"

/* What a GPU module's calls return: NULL, or a message that lasts until the thread's next failed call. */
typedef const char *gpu_error;

/* A module exports one table of calls, `limbus_module`, which starts with this one. */
typedef gpu_error gpu_finder(void);

/* For "cuda", loads the module `file` for good, and checks that there is a GPU. For "cpu" or NULL, gives NULL. */
limbus_status device_module(const char *device, const char *file, const void **module);

limbus_status gpu_status(gpu_error error);
