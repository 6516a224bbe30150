/* tests/fuzz/npy_fuzzer.c: any bytes get an array or an error. */
#include "runtime/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    weft_value array;
    if (npy_decode("fuzz.npy", data, size, &array, NULL) == WEFT_OK)
        weft_value_free(&array);
    return 0;
}
