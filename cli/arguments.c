/* cli/arguments.c: turns the ARGs of the command line into values. */
#include "cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void print_shape(FILE *out, const weft_value *buffer) {
    for (int axis = 0; axis < buffer->rank; axis++)
        fprintf(out, "%" PRId64 "x", buffer->shape[axis]);
    fputs(weft_type_name(buffer->type), out);
}

/* SplitMix64 */
static uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static float random_float(uint64_t bits) { return (float)(bits >> 40) * 0x1p-23F - 1; }

/* Floats lie in [-1, 1); integers in [0, 16), so that they can serve as subscripts. */
static weft_value random_scalar(weft_type type, uint64_t *state) {
    uint64_t bits = next_random(state);
    if (type < WEFT_F16)
        return weft_int((int64_t)(bits >> (type == WEFT_BOOL ? 63 : 60)));
    weft_value scalar = weft_float(random_float(bits));
    scalar.type = WEFT_COMPLEX_F64;
    scalar.imaginary = random_float(bits << 24);
    return scalar;
}

static void fill_randomly(const weft_value *buffer, uint64_t seed) {
    uint64_t state = next_random(&seed);
    int64_t count = weft_element_count(buffer);
    for (int64_t i = 0; i < count; i++)
        if (buffer->type == WEFT_F32) /* the usual type, and worth not converting */
            ((float *)buffer->data)[i] = random_float(next_random(&state));
        else
            weft_set_element(buffer, i, random_scalar(buffer->type, &state));
}

/* Sets one element, and doubles what is done. */
static void fill_evenly(const weft_value *buffer, weft_value scalar) {
    size_t done = weft_type_size(buffer->type), size = done * (size_t)weft_element_count(buffer);
    weft_set_element(buffer, 0, scalar);
    for (; done < size; done *= 2)
        memcpy((char *)buffer->data + done, buffer->data, done < size - done ? done : size - done);
}

/* An integer may be given as signed or as unsigned. */
static bool holds(weft_type type, weft_value scalar) {
    if (type >= WEFT_F16)
        return type >= WEFT_COMPLEX_F32 || scalar.type < WEFT_COMPLEX_F32;
    int bits = type == WEFT_BOOL ? 1 : 8 * (int)weft_type_size(type);
    if (scalar.type < WEFT_F16 && (bits == 64 || scalar.type == WEFT_U64))
        return bits == 64;
    double number = scalar.type < WEFT_F16 ? (double)scalar.integer : scalar.real;
    return scalar.type < WEFT_COMPLEX_F32 && number == floor(number) &&
           number >= -ldexp(1, bits - 1) && number < fmin(ldexp(1, bits), 0x1p63);
}

static int fill(const weft_value *buffer, const char *with, uint64_t seed) {
    bool is_random = !strcmp(with, "random");
    weft_value scalar = {0};
    if (!is_random && (weft_parse_scalar(with, &scalar, NULL) || !holds(buffer->type, scalar)))
        return complain(EXIT_USAGE, "a buffer of %s cannot be filled with '%s'",
                        weft_type_name(buffer->type), with);
    if (is_random)
        fill_randomly(buffer, seed);
    else if (weft_element_count(buffer))
        fill_evenly(buffer, scalar);
    return 0;
}

static bool names_type(const char *text, const char *name) {
    return strcspn(text, "=") == strlen(name) && !strncmp(text, name, strlen(name));
}

static weft_type read_type(const char *text) {
    text += !strncmp(text, "si", 2);
    for (weft_type type = WEFT_BOOL; weft_type_name(type); type++)
        if (names_type(text, weft_type_name(type)))
            return type;
    return names_type(text, "index") ? WEFT_I64 : WEFT_UNSUPPORTED;
}

static bool is_static(const weft_parameter *parameter) {
    for (int axis = 0; axis < parameter->rank; axis++)
        if (parameter->shape[axis] == WEFT_DYNAMIC)
            return false;
    return parameter->rank >= 0 && parameter->type;
}

/* SHAPE=FILL, where a parameter of static shape needs no SHAPE. */
static int make_filled(const char *word, const weft_parameter *parameter, int position,
                       weft_value *buffer) {
    int64_t shape[WEFT_MAX_RANK] = {0};
    weft_value wanted = weft_buffer(NULL, WEFT_UNSUPPORTED, 0, shape);
    const char *at = word;
    while (*at >= '0' && *at <= '9' && wanted.rank < WEFT_MAX_RANK) {
        char *end;
        shape[wanted.rank++] = strtoll(at, &end, 10);
        at = *end == 'x' ? end + 1 : "";
    }
    wanted.type = read_type(at);
    if (*word == '=' && parameter && is_static(parameter))
        wanted = weft_buffer(NULL, parameter->type, parameter->rank, parameter->shape);
    if (!wanted.type)
        return complain(EXIT_USAGE, "'%s' does not start with a shape such as 56x64xf32", word);
    weft_error *error = NULL;
    int failure = exit_status_of(
        weft_allocate(wanted.type, wanted.rank, wanted.shape, buffer, &error), &error);
    return failure ? failure : fill(buffer, strchr(word, '=') + 1, (uint64_t)position);
}

static int load_npy(const char *path, const weft_parameter *parameter, weft_value *value) {
    weft_error *error = NULL;
    int failure = exit_status_of(weft_npy_load(path, value, &error), &error);
    if (!failure && value->rank == 0 && parameter && parameter->rank == WEFT_SCALAR) {
        weft_value scalar = weft_element(value, 0);
        weft_value_free(value);
        *value = scalar;
    }
    return failure;
}

/* `parameter` is NULL if there are too many ARGs; the call reports that. */
static int make_value(const char *word, const weft_parameter *parameter, int position,
                      weft_value *value) {
    size_t length = strlen(word);
    if (length > 4 && !strcmp(word + length - 4, ".npy"))
        return load_npy(word, parameter, value);
    if (strchr(word, '='))
        return make_filled(word, parameter, position, value);
    if (weft_parse_scalar(word, value, NULL))
        return complain(
            EXIT_USAGE,
            "'%s' is not a number, a .npy file, or a shape and a fill such as 8x8xf32=0", word);
    return 0;
}

int prepare_call(const Request *request, Invocation *call) {
    weft_error *error = NULL;
    int failure =
        exit_status_of(weft_find(call->module, request->entry, &call->function, &error), &error);
    if (failure)
        return failure;
    const weft_signature *signature = call->signature = weft_function_signature(call->function);
    call->arguments = allocate((size_t)request->word_count, sizeof(weft_value));
    call->positions = allocate((size_t)request->word_count, sizeof(int));
    int total = signature->argument_count;
    for (int at = 0; !failure && call->count < request->word_count; at++, call->count++) {
        while (request->word_count < total && at < total &&
               signature->arguments[at].flags & WEFT_BOUND)
            at++;
        call->positions[call->count] = at;
        failure =
            make_value(request->words[call->count], at < total ? &signature->arguments[at] : NULL,
                       at, &call->arguments[call->count]);
    }
    return failure;
}

void release_call(Invocation *call) {
    for (int i = 0; i < call->count; i++)
        weft_value_free(&call->arguments[i]);
    free(call->arguments);
    free(call->positions);
    weft_module_free(call->module);
}
