/* A tensor that is found must lie wholly in the file. Odd sizes try the bytes as they are, and even ones as the
 * offsets and type of a tensor whose header is otherwise sound, which a fuzzer would seldom reach. */
#include <stdio.h>
#include <stdlib.h>

#include "lab/safetensors.h"

static void read_tensor(byte_buffer file) {
    safetensors tensors;
    stored_numbers numbers;
    if (safetensors_parse(file, &tensors) != LIMBUS_OK)
        return;
    if (safetensors_find(&tensors, "w", (int[]){2, 3}, 2, &numbers) == LIMBUS_OK) {
        if (numbers.bytes < file.data || numbers.bytes + 6 * numbers.width > file.data + file.size)
            abort();
        volatile float last = stored_number(numbers, 5);
        (void)last;
    }
    json_decref(tensors.header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size % 2 || size < 12) {
        read_tensor((byte_buffer){(uint8_t *)data, size});
        return 0;
    }
    int64_t begin;
    memcpy(&begin, data, sizeof begin);
    begin >>= data[8] % 64;
    char file[512] = {0};
    const uint64_t length = (uint64_t)snprintf(
        file + 8, 256, "{\"w\": {\"dtype\": \"F%d\", \"shape\": [2, 3], \"data_offsets\": [%lld, %lld]}}",
        16 << data[9] % 3, (long long)begin, (long long)((uint64_t)begin + 12 * (uint64_t)(data[10] % 3)));
    memcpy(file, &length, sizeof length);
    read_tensor((byte_buffer){(uint8_t *)file, sizeof length + length + data[11] % 64});
    return 0;
}
