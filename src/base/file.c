#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/status.h"

static limbus_status read_all(FILE *file, size_t limit, byte_buffer *content) {
    struct stat about;
    size_t known_size = fstat(fileno(file), &about) == 0 ? (size_t)about.st_size : 0;
    while (known_size <= limit) {
        const size_t capacity = known_size + content->size + 1; /* doubles for a pipe, whose size is unknown */
        uint8_t *grown = realloc(content->data, capacity);
        if (!grown)
            return FAIL_PLAIN(LIMBUS_NO_MEMORY);
        content->data = grown;
        content->size += fread(grown + content->size, 1, capacity - content->size, file);
        if (ferror(file))
            return FAIL(LIMBUS_FILE_ERROR, "cannot read the file: %s", strerror(errno));
        known_size = content->size;
        if (feof(file) && known_size <= limit)
            return LIMBUS_OK;
    }
    return FAIL(LIMBUS_TOO_LARGE, "the file is over the limit of %zu MiB", limit >> 20);
}

limbus_status file_read(const char *path, size_t limit, byte_buffer *content) {
    *content = (byte_buffer){0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(LIMBUS_FILE_ERROR, "cannot open the file: %s", strerror(errno));
    const limbus_status status = read_all(file, limit, content);
    fclose(file);
    if (status) {
        free(content->data);
        *content = (byte_buffer){0};
    }
    return status;
}

limbus_status file_write(const char *path, const void *data, size_t size) {
    struct stat about;
    const bool in_place = lstat(path, &about) == 0 && !S_ISREG(about.st_mode); /* /dev/stdout, a pipe, a link */
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%d.part", path, (int)getpid());
    FILE *file = fopen(in_place ? path : draft, "wbe");
    if (file) {
        const bool written = fwrite(data, 1, size, file) == size;
        if (fclose(file) == 0 && written && (in_place || rename(draft, path) == 0))
            return LIMBUS_OK;
    }
    set_last_error("cannot write %s: %s", path, strerror(errno));
    remove(draft);
    return LIMBUS_FILE_ERROR;
}

limbus_status path_beside_code(const char *name, char path[PATH_MAX]) {
    static const char OWN_DATA = 0;
    Dl_info about;
    struct link_map *holder = NULL;
    dladdr1(&OWN_DATA, &about, (void **)&holder, RTLD_DL_LINKMAP);
    if (!realpath(holder && holder->l_name[0] ? holder->l_name : "/proc/self/exe", path))
        return FAIL(LIMBUS_FILE_ERROR, "cannot find the folder of Limbus: %s", strerror(errno));
    char *file = strrchr(path, '/') + 1;
    snprintf(file, (size_t)(path + PATH_MAX - file), "%s", name);
    return LIMBUS_OK;
}
