#include "gallery/key_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/status.h"
#include "gallery/store.h"

static const char MARK[] = "limbus-key-1:";
enum { MARK_SIZE = sizeof MARK - 1, HEX_SIZE = 2 * KEY_BYTES };

/* A folder's entries reach the disk only when the folder itself is synchronised. */
static void sync_folder_of(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

/* Makes the folders of `path` that lie below its first `kept` bytes. Returns whether a file can be made there. */
static bool prepare_folders(char *path, size_t kept) {
    bool writable = false;
    for (char *slash = strchr(path + kept, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(path, 0700) == 0)
            sync_folder_of(path);
        writable = access(path, W_OK | X_OK) == 0;
        *slash = '/';
    }
    return writable;
}

static bool try_folder(const char *base, const char *below, const char *id, bool to_make, char path[PATH_MAX]) {
    if (!base || base[0] != '/' || snprintf(path, PATH_MAX, "%s%s/limbus/keys/%s.key", base, below, id) >= PATH_MAX)
        return false;
    return to_make ? prepare_folders(path, strlen(base) + (below[0] ? 1 : 0)) : access(path, F_OK) == 0;
}

/* A service or a cron job may lack the HOME under which its user made the key. */
static bool try_account(const char *id, bool to_make, char path[PATH_MAX]) {
    struct passwd entry, *found = NULL;
    char text[4096];
    getpwuid_r(geteuid(), &entry, text, sizeof text, &found);
    return found && try_folder(found->pw_dir, "/.config", id, to_make, path);
}

/* The file is read again after a change of key, when the program may be in another folder. */
static limbus_status make_absolute(const char *given, char path[PATH_MAX]) {
    char folder[PATH_MAX];
    const bool relative = given[0] != '/' && getcwd(folder, sizeof folder);
    return snprintf(path, PATH_MAX, "%s%s%s", relative ? folder : "", relative ? "/" : "", given) < PATH_MAX
               ? LIMBUS_OK
               : FAIL(LIMBUS_BAD_ARGUMENT, "the key file's path is too long");
}

limbus_status key_file_locate(const char *chosen, const char *location, const char *id, bool to_make,
                              char path[PATH_MAX]) {
    const char *named = chosen && chosen[0] ? chosen : getenv("LIMBUS_KEY_FILE");
    if (named && named[0])
        return make_absolute(named, path);
    if (try_folder(getenv("XDG_CONFIG_HOME"), "", id, to_make, path) ||
        try_folder(getenv("HOME"), "/.config", id, to_make, path))
        return LIMBUS_OK;
    char file[PATH_MAX];
    if (!is_database_address(location) && realpath(location, file) &&
        snprintf(path, PATH_MAX, "%s.key", file) < PATH_MAX && (to_make || access(path, F_OK) == 0))
        return LIMBUS_OK;
    if (try_account(id, to_make, path))
        return LIMBUS_OK;
    if (to_make)
        return FAIL(LIMBUS_FILE_ERROR, "there is no folder for the new gallery's key: name a key file");
    return FAIL(LIMBUS_WRONG_KEY,
                "the gallery's key is missing: put it at ~/.config/limbus/keys/%s.key, or name it with --key or "
                "LIMBUS_KEY_FILE",
                id);
}

limbus_status key_file_parse(byte_buffer text, key_ring *ring) {
    *ring = (key_ring){calloc(text.size / (MARK_SIZE + HEX_SIZE) + 1, sizeof *ring->secrets), 0};
    if (!ring->secrets)
        return FAIL_PLAIN(LIMBUS_NO_MEMORY);
    const char *end = (const char *)text.data + text.size;
    for (const char *at = (const char *)text.data; (at = memmem(at, (size_t)(end - at), MARK, MARK_SIZE));) {
        at += MARK_SIZE; /* a line that a crash cut short was never used, and is passed over */
        ring->count += end - at >= HEX_SIZE &&
                       sodium_hex2bin(ring->secrets[ring->count].bytes, KEY_BYTES, at, HEX_SIZE, NULL, NULL, NULL) == 0;
    }
    if (ring->count)
        return LIMBUS_OK;
    key_ring_free(ring);
    return FAIL(LIMBUS_WRONG_KEY, "it holds no Limbus key");
}

limbus_status key_file_read(const char *path, key_ring *ring) {
    *ring = (key_ring){0};
    byte_buffer text;
    limbus_status status = file_read(path, MAX_KEY_FILE_BYTES, &text);
    if (!status) {
        status = key_file_parse(text, ring);
        sodium_memzero(text.data, text.size);
        free(text.data);
    }
    struct stat about;
    if (!status && stat(path, &about) == 0 && about.st_mode & (S_IROTH | S_IWOTH)) {
        key_ring_free(ring);
        status = FAIL(LIMBUS_WRONG_KEY, "every user may read it: make it private with chmod 600");
    }
    return status ? FAIL(LIMBUS_WRONG_KEY, "cannot use the key file %s: %s", path, limbus_last_error()) : LIMBUS_OK;
}

void key_ring_free(key_ring *ring) {
    if (ring->secrets)
        sodium_memzero(ring->secrets, (size_t)ring->count * sizeof *ring->secrets);
    free(ring->secrets);
    *ring = (key_ring){0};
}

/* Takes the descriptor, which may be -1. */
static bool write_secret(int file, const char *lead, const secret_key *secret) {
    if (file < 0)
        return false;
    char hex[HEX_SIZE + 1];
    sodium_bin2hex(hex, sizeof hex, secret->bytes, KEY_BYTES);
    const bool written = dprintf(file, "%s\n%s%s\n", lead, MARK, hex) > 0 && fsync(file) == 0;
    sodium_memzero(hex, sizeof hex);
    return close(file) == 0 && written;
}

limbus_status key_file_create(const char *path, const secret_key *secret) {
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const bool made = write_secret(mkostemp(draft, O_CLOEXEC),
                                   "# The key to a Limbus gallery. Keep it secret, and keep a copy.", secret) &&
                      (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
                       (errno == EINVAL && link(draft, path) == 0)); /* NFS has only the second */
    const int cause = errno;
    unlink(draft);
    if (!made)
        return FAIL(cause == EEXIST ? LIMBUS_NAME_TAKEN : LIMBUS_FILE_ERROR, "cannot make the key file %s: %s", path,
                    strerror(cause));
    sync_folder_of(path);
    return LIMBUS_OK;
}

limbus_status key_file_append(const char *path, const secret_key *secret) {
    return write_secret(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), "", secret)
               ? LIMBUS_OK
               : FAIL(LIMBUS_FILE_ERROR, "cannot add to the key file %s: %s", path, strerror(errno));
}
