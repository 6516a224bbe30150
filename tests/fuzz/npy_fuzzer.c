/* tests/fuzz/npy_fuzzer.c: any bytes get an array or an error. */
#include "runtime/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FILE *file = fmemopen((void *)data, size, "r");
    weft_value array;
    if (file && npy_read(file, "fuzz.npy", &array, NULL) == WEFT_OK)
        weft_value_free(&array);
    return file ? fclose(file) : 0;
}
