/* Whole files in and out of memory. */
#pragma once

#include <limits.h>

#include "limbus/limbus.h"

typedef struct {
    uint8_t *data; /* release with free */
    size_t size;
} byte_buffer;

/* Reads a file or pipe of at most `limit` bytes. The message gives the cause, and the caller adds the path. */
limbus_status file_read(const char *path, size_t limit, byte_buffer *content);
/* Replaces `path` in one step, so that a crash leaves the old content or the new. The message names the path. */
limbus_status file_write(const char *path, const void *data, size_t size);

/* The path of `name` in the folder of the program or library that holds this code, where modules and sister programs
 * lie. Links are followed first. */
limbus_status path_beside_code(const char *name, char path[PATH_MAX]);

/* 3 if the text starts with the mark that Windows programs put before UTF-8; else 0. */
static inline size_t byte_order_mark_size(byte_buffer text) {
    return text.size >= 3 && text.data[0] == 0xef && text.data[1] == 0xbb && text.data[2] == 0xbf ? 3 : 0;
}
