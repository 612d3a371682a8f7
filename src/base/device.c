#include "base/device.h"

#include <dlfcn.h>
#include <string.h>

#include "base/file.h"
#include "base/status.h"

limbus_status gpu_status(gpu_error error) {
    return error ? FAIL(LIMBUS_NO_DEVICE, "%s", error) : LIMBUS_OK;
}

limbus_status device_module(const char *device, const char *file, const void **module) {
    *module = NULL;
    if (!device || strcmp(device, "cpu") == 0)
        return LIMBUS_OK;
    if (strcmp(device, "cuda") != 0)
        return FAIL(LIMBUS_BAD_ARGUMENT, "there is no device '%s'; choose cpu or cuda", device);
    char path[PATH_MAX];
    TRY(path_beside_code(file, path));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    gpu_finder *const *table = library ? dlsym(library, "limbus_module") : NULL;
    if (!table)
        return FAIL(LIMBUS_NO_DEVICE, "no GPU found: the CUDA module (package limbus-cuda) does not load: %s",
                    dlerror());
    TRY(gpu_status((*table)()));
    *module = table;
    return LIMBUS_OK;
}
