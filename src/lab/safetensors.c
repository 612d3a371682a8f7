#include "lab/safetensors.h"

#include "base/status.h"

limbus_status safetensors_parse(byte_buffer file, safetensors *tensors) {
    *tensors = (safetensors){0};
    uint64_t length = UINT64_MAX;
    if (file.size >= sizeof length)
        memcpy(&length, file.data, sizeof length);
    if (length <= SAFETENSORS_MAX_HEADER && length <= file.size - sizeof length)
        tensors->header = json_loadb((const char *)file.data + sizeof length, length, 0, NULL);
    if (!tensors->header)
        return FAIL(LIMBUS_BAD_MODEL, "it is not a safetensors file");
    tensors->numbers = (byte_buffer){file.data + sizeof length + length, file.size - sizeof length - length};
    return LIMBUS_OK;
}

limbus_status safetensors_find(const safetensors *tensors, const char *name, const int *dimensions, int count,
                               stored_numbers *found) {
    const char *type;
    json_t *shape;
    json_int_t begin, end;
    if (json_unpack(json_object_get(tensors->header, name), "{s:s, s:o, s:[II]}", "dtype", &type, "shape", &shape,
                    "data_offsets", &begin, &end))
        return FAIL(LIMBUS_BAD_MODEL, "it has no tensor %s", name);
    if (strcmp(type, "F32") != 0 && strcmp(type, "F16") != 0)
        return FAIL(LIMBUS_BAD_MODEL, "its tensor %s is %.16s, not F32 or F16", name, type);
    const size_t width = strcmp(type, "F32") == 0 ? 4 : 2;
    json_int_t size = (json_int_t)width;
    bool same_shape = json_array_size(shape) == (size_t)count;
    for (int i = 0; i < count; i++) {
        same_shape &= json_integer_value(json_array_get(shape, i)) == dimensions[i];
        size *= dimensions[i];
    }
    if (!same_shape)
        return FAIL(LIMBUS_BAD_MODEL, "its tensor %s has the wrong shape", name);
    if (begin < 0 || end < begin || end - begin != size || (uint64_t)end > tensors->numbers.size)
        return FAIL(LIMBUS_BAD_MODEL, "it is damaged or cut short at the tensor %s", name);
    *found = (stored_numbers){tensors->numbers.data + begin, width};
    return LIMBUS_OK;
}
